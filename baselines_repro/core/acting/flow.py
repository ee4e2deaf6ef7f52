"""RealNVP's coupling layers (Dinh et al. 2017), given a context. They are written once, for arrays and for tensors."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

_LAYERS, _HIDDEN, _LEAST_FEATURES, _LARGEST_LOG_SCALE = 5, 32, 16, 5.0
LOGSTD_RANGE = (-20.0, 2.0)
# Every hidden unit of every layer pushes all states the same way at once. Unscaled, that drowns what they learn apart.
_GAIN = 0.02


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
    The context begins with a mean and a log-deviation, by which a point is standardised first. So the layers have
    only the shape to learn, and a policy finds its place and spread as quickly as a Gaussian one does.
    `weights` have the `shapes`: for each layer, a weight and a bias for its hidden units and then for its amounts.
    """

    def __init__(self, dimensions: int, operations: Operations = _NUMPY) -> None:
        self._dimensions, self._half, self._ops = dimensions, dimensions // 2, operations
        self.features = max(_LEAST_FEATURES, 2 * dimensions)
        self.context_width = 2 * dimensions + self.features
        self._moved = [layer % 2 if self._half else 1 for layer in range(_LAYERS)]
        self.shapes: list[tuple[int, ...]] = []
        for moved in self._moved:
            width = (self._half, dimensions - self._half)[moved]
            inputs = self.features + dimensions - width
            self.shapes += [(inputs, _HIDDEN), (_HIDDEN,), (_HIDDEN, 2 * width), (2 * width,)]

    def unpacked(self, flat: Any) -> list[Any]:
        """The weights, from a vector that has them end to end."""
        spans = itertools.pairwise(itertools.accumulate(map(math.prod, self.shapes), initial=0))
        return [self._ops.reshape(flat[slice(*span)], shape) for span, shape in zip(spans, self.shapes, strict=True)]

    def to_noise(self, points: Any, context: Any, weights: Sequence[Any]) -> tuple[Any, Any]:
        """The noise that gives these points, and the log of the determinant of that map. [B, n] -> [B, n], [B]."""
        mean, logstd, features = self._parts(context)
        noise, log_slope = self._pass((points - mean) * self._ops.exp(-logstd), features, weights, backwards=False)
        return noise, log_slope - self._ops.sum(logstd, 1)

    def from_noise(self, noise: Any, context: Any, weights: Sequence[Any]) -> tuple[Any, Any]:
        """The inverse of `to_noise`, with the same determinant as that gives."""
        mean, logstd, features = self._parts(context)
        shaped, log_slope = self._pass(noise, features, weights, backwards=True)
        return mean + shaped * self._ops.exp(logstd), log_slope - self._ops.sum(logstd, 1)

    def centre(self, context: Any, weights: Sequence[Any]) -> Any:
        """The point that no noise gives."""
        return self.from_noise(0 * context[:, : self._dimensions], context, weights)[0]

    def _parts(self, context: Any) -> tuple[Any, Any, Any]:
        size = self._dimensions
        return context[:, :size], self._ops.clip(context[:, size : 2 * size], *LOGSTD_RANGE), context[:, 2 * size :]

    def _pass(self, x: Any, context: Any, weights: Sequence[Any], backwards: bool) -> tuple[Any, Any]:
        ops, halves, log_slope = self._ops, [x[:, : self._half], x[:, self._half :]], 0.0
        for layer, moved in list(enumerate(self._moved))[:: -1 if backwards else 1]:
            inner, inner_bias, outer, outer_bias = weights[4 * layer : 4 * layer + 4]
            given = ops.concat([halves[1 - moved], context], 1) if self._half else context
            amounts = _GAIN * (ops.relu(given @ inner + inner_bias) @ outer + outer_bias)
            width = outer.shape[1] // 2
            log_scale, shift = ops.clip(amounts[:, :width], -_LARGEST_LOG_SCALE, _LARGEST_LOG_SCALE), amounts[:, width:]
            own = halves[moved]
            halves[moved] = (own - shift) * ops.exp(-log_scale) if backwards else own * ops.exp(log_scale) + shift
            log_slope += ops.sum(log_scale, 1)
        return ops.concat(halves, 1) if self._half else halves[1], log_slope
