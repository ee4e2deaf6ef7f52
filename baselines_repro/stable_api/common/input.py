"""Placeholders for observations."""

import numpy as np
from gymnasium import Space, spaces

from baselines_repro.core.masks import without_mask
from baselines_repro.core.nests import is_nested, map_nest
from baselines_repro.core.networks.inputs import (
    TensorNest,
    encode_observation,
    observation_placeholder,
    space_of,
    unit_range,
)
from baselines_repro.core.spaces import as_gymnasium, is_picture

__all__ = ["observation_input"]


def observation_input(
    ob_space: Space, batch_size: int | None = None, name: str = "Ob", scale: bool = False
) -> tuple[TensorNest, TensorNest]:
    """A placeholder, and its contents as floats. With `scale`, a bounded Box is mapped onto 0 to 1.

    So are the images among the parts of a Dict or Tuple.
    """
    placeholder = observation_placeholder(ob_space, batch_size, name)
    space, encoded = without_mask(as_gymnasium(ob_space)), encode_observation(ob_space, placeholder)
    if scale and is_nested(encoded):
        encoded = map_nest(lambda part: unit_range(part) if is_picture(space_of(part)) else part, encoded)
    if scale and isinstance(space, spaces.Box) and space.is_bounded():
        low, span = space.low.astype(np.float32), space.high.astype(np.float32) - space.low.astype(np.float32)
        span = np.where(span == 0, 1, span)
        encoded = (
            (encoded - _fewest_numbers(low)) / _fewest_numbers(span) if low.any() else encoded / _fewest_numbers(span)
        )
    return placeholder, encoded


def _fewest_numbers(array: np.ndarray) -> np.ndarray:
    return array.flat[0] if (array == array.flat[0]).all() else array
