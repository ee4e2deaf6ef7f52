"""Internal: placeholders that feed themselves. `deepq.utils` is their public path, and `tf_util` their earlier one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space, spaces
from tensorflow import Tensor

from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import leaves, map_nest
from baselines_repro.core.networks.inputs import TensorNest, encode_observation, observation_placeholder
from baselines_repro.core.spaces import as_gymnasium


def adjust_shape(placeholder: Tensor, data: Any) -> Any:
    """Add or drop axes of length 1, so that an array fits a placeholder."""
    if not isinstance(data, np.ndarray | list) or placeholder.shape.rank in (None, np.ndim(data)):
        return data
    return np.reshape(data, [-1 if size is None else size for size in placeholder.shape.as_list()])


class TfInput:
    def __init__(self, name: str = "(unnamed)") -> None:
        self.name = name

    def get(self) -> TensorNest:
        """What a network takes."""
        raise NotImplementedError

    def make_feed_dict(self, data: Any) -> dict[Tensor, Any]:
        raise NotImplementedError


class PlaceholderTfInput(TfInput):
    def __init__(self, placeholder: TensorNest) -> None:
        super().__init__(leaves(placeholder)[0].name)
        self.placeholder: Any = placeholder
        self._placeholder = placeholder

    @property
    def space(self) -> Any:
        """The observations that fit, as far as the placeholder tells. None if it does not."""
        shape, dtype = self.placeholder.shape[1:], np.dtype(self.placeholder.dtype.as_numpy_dtype)
        if not shape.is_fully_defined() or dtype.kind not in "uif":
            return None
        low, high = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return spaces.Box(low, high, shape.as_list(), dtype.type)

    def get(self) -> TensorNest:
        return self.placeholder

    def make_feed_dict(self, data: Any) -> dict[Tensor, Any]:
        if not isinstance(self.placeholder, dict | tuple):
            return {self.placeholder: adjust_shape(self.placeholder, data)}
        feed: dict[Tensor, Any] = {}
        map_nest(lambda part, values: feed.update({part: adjust_shape(part, values)}), self.placeholder, data)
        return feed


class BatchInput(PlaceholderTfInput):
    """A batch of arrays of this shape."""

    def __init__(self, shape: Sequence[int], dtype: tf.DType = tf.float32, name: str | None = None) -> None:
        super().__init__(tf.placeholder(dtype, [None, *shape], name))


class Uint8Input(BatchInput):
    """Images that are fed as bytes, and that the network sees from 0 to 1."""

    def __init__(self, shape: Sequence[int], name: str | None = None) -> None:
        super().__init__(shape, tf.uint8, name)

    def get(self) -> Tensor:
        return tf.cast(self.placeholder, tf.float32) / 255.0


class ObservationInput(PlaceholderTfInput):
    """A batch of observations, which the network sees as floats: discrete ones become one-hot."""

    space: Any = None

    def __init__(self, observation_space: Space, name: str | None = None) -> None:
        self.space = as_gymnasium(observation_space)
        super().__init__(observation_placeholder(self.space, name=name or "Ob"))
        self.processed_inpt = encode_observation(self.space, self.placeholder)

    def get(self) -> TensorNest:
        return self.processed_inpt


def ensure_tf_input(thing: Any) -> Any:
    """An input as it is, and a placeholder as an input."""
    if hasattr(thing, "make_feed_dict"):
        return thing
    if not tf.is_tensor(thing):
        raise UsageError(f"make_obs_ph must return a placeholder or an input such as ObservationInput, not {thing!r}.")
    return PlaceholderTfInput(thing)
