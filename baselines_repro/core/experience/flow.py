"""RealNVP's coupling layers (Dinh et al. 2017), given a context. They are written once, for arrays and for tensors."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

_LAYERS, _HIDDEN, _LEAST_CONTEXT, _LARGEST_LOG_SCALE = 5, 32, 16, 5.0


class Operations(NamedTuple):
    """What NumPy and TensorFlow call differently."""

    concat: Callable[..., Any] = np.concatenate
    reshape: Callable[..., Any] = np.reshape
    clip: Callable[..., Any] = np.clip
    relu: Callable[..., Any] = lambda x: np.maximum(x, 0)
    exp: Callable[..., Any] = np.exp
    sum: Callable[..., Any] = np.sum


_NUMPY = Operations()


class Flow:
    """Each layer scales and shifts one half of a point, by amounts that depend on the other half and on the context.

    The halves take turns, and are uneven if the dimensions are odd. A single dimension is moved by every layer.
    `weights` have the `shapes`: for each layer, a weight and a bias for its hidden units and then for its amounts.
    """

    def __init__(self, dimensions: int, operations: Operations = _NUMPY) -> None:
        self.context_width, self._half, self._ops = max(_LEAST_CONTEXT, 2 * dimensions), dimensions // 2, operations
        self._dimensions = dimensions
        self._moved = [layer % 2 if self._half else 1 for layer in range(_LAYERS)]
        self.shapes: list[tuple[int, ...]] = []
        for moved in self._moved:
            width = (self._half, dimensions - self._half)[moved]
            inputs = self.context_width + dimensions - width
            self.shapes += [(inputs, _HIDDEN), (_HIDDEN,), (_HIDDEN, 2 * width), (2 * width,)]

    def unpacked(self, flat: Any) -> list[Any]:
        """The weights, from a vector that has them end to end."""
        spans = itertools.pairwise(itertools.accumulate(map(math.prod, self.shapes), initial=0))
        return [self._ops.reshape(flat[slice(*span)], shape) for span, shape in zip(spans, self.shapes, strict=True)]

    def to_noise(self, points: Any, context: Any, weights: Sequence[Any]) -> tuple[Any, Any]:
        """The noise that gives these points, and the log of the determinant of that map. [B, n] -> [B, n], [B]."""
        return self._pass(points, context, weights, backwards=False)

    def from_noise(self, noise: Any, context: Any, weights: Sequence[Any]) -> tuple[Any, Any]:
        """The inverse of `to_noise`, with the same determinant as that gives."""
        return self._pass(noise, context, weights, backwards=True)

    def centre(self, context: Any, weights: Sequence[Any]) -> Any:
        """The point that no noise gives."""
        return self.from_noise(0 * context[:, : self._dimensions], context, weights)[0]

    def _pass(self, x: Any, context: Any, weights: Sequence[Any], backwards: bool) -> tuple[Any, Any]:
        ops, halves, log_slope = self._ops, [x[:, : self._half], x[:, self._half :]], 0.0
        for layer, moved in list(enumerate(self._moved))[:: -1 if backwards else 1]:
            inner, inner_bias, outer, outer_bias = weights[4 * layer : 4 * layer + 4]
            given = ops.concat([halves[1 - moved], context], 1) if self._half else context
            # The layers all learn at once. Divided so, they move the policy no faster than one would.
            amounts = (ops.relu(given @ inner + inner_bias) @ outer + outer_bias) / _LAYERS
            width = outer.shape[1] // 2
            log_scale, shift = ops.clip(amounts[:, :width], -_LARGEST_LOG_SCALE, _LARGEST_LOG_SCALE), amounts[:, width:]
            own = halves[moved]
            halves[moved] = (own - shift) * ops.exp(-log_scale) if backwards else own * ops.exp(log_scale) + shift
            log_slope += ops.sum(log_scale, 1)
        return ops.concat(halves, 1) if self._half else halves[1], log_slope
