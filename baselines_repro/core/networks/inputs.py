"""Observations and actions on their way into a graph."""

from typing import TypeAlias

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space, spaces
from tensorflow import Tensor

from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import without_mask
from baselines_repro.core.nests import NestOf, leaves, map_nest
from baselines_repro.core.networks.layers import flatten, known_shape
from baselines_repro.core.spaces import as_gymnasium, space_nest

# An observation in a graph: one tensor, or the parts of a Dict or Tuple, nested to any depth.
TensorNest: TypeAlias = NestOf[Tensor]

# Wider bounds than those of 16 bits stand for none.
_WIDEST_PIXELS = 2**16


def observation_placeholder(ob_space: Space, batch_size: int | None = None, name: str = "Ob") -> TensorNest:
    """Bytes stay bytes, so that images are small until they are in the graph."""

    def placeholder(part: Space) -> Tensor:
        if not isinstance(part, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
            raise UsageError(f"A network cannot take observations of {part}. Wrap the task so that it gives a Box.")
        dtype = np.float32 if part.dtype.kind == "f" else part.dtype
        return tf.placeholder(dtype, (batch_size, *(part.shape or ())), name)

    return map_nest(placeholder, space_nest(as_gymnasium(ob_space)))


def encode_observation(ob_space: Space, placeholder: TensorNest) -> TensorNest:
    """Floats for a network: discrete observations become one-hot, and an action mask is left out."""

    def encode(part: Space, values: Tensor) -> Tensor:
        if not isinstance(part, spaces.Discrete | spaces.MultiDiscrete):
            return _in_space(tf.cast(values, tf.float32), part)
        columns = tf.unstack(flatten(tf.cast(values, tf.int32) - part.start), axis=1)
        sizes = np.ravel(part.n if isinstance(part, spaces.Discrete) else part.nvec)
        return tf.concat([tf.one_hot(column, size) for column, size in zip(columns, sizes, strict=True)], axis=1)

    return map_nest(encode, without_mask(space_nest(as_gymnasium(ob_space))), without_mask(placeholder))


def _in_space(tensor: Tensor, space: Space) -> Tensor:
    """A network is a function of tensors alone, so each carries the space from which its encoder is chosen."""
    tensor.observed_space = space  # type: ignore[attr-defined]
    return tensor


def space_of(part: Tensor) -> Space:
    """The space of an encoded part. Any other tensor gets a Box without bounds."""
    known = getattr(part, "observed_space", None)
    return spaces.Box(-np.inf, np.inf, known_shape(part)[1:]) if known is None else known


def unit_range(images: Tensor) -> Tensor:
    """An encoded part from 0 to 1, if its space has bounds."""
    space = space_of(images)
    low, high = (float(space.low.min()), float(space.high.max())) if isinstance(space, spaces.Box) else (0, 1)
    if (low, high) == (0, 1) or not 0 < high - low <= _WIDEST_PIXELS:
        return images
    scaled = (images - low if low else images) / (high - low)
    return _in_space(scaled, spaces.Box(0, 1, space.shape, np.dtype(space.dtype).type))  # Bytes mark it as an image.


def as_vector(encoded: TensorNest) -> Tensor:
    """All parts of an observation side by side. Nest of [B, ...] -> [B, D]."""
    parts = [flatten(part) for part in leaves(encoded)]
    return parts[0] if len(parts) == 1 else tf.concat(parts, axis=1)


def action_placeholder(space: Space) -> tuple[Tensor, Tensor]:
    """A placeholder for actions as the task takes them, and those actions as distributions do: flat, and from 0."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        actions = tf.placeholder(tf.float32, (None, *space.shape), "actions")
        return actions, flatten(actions)
    actions = tf.placeholder(tf.int32, (None, *(space.shape or ())), "actions")
    from_zero = actions - space.start  # type: ignore[attr-defined]
    return actions, flatten(from_zero) if space.shape else from_zero
