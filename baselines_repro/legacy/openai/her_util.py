"""The helpers of Baselines' HER that other projects borrow."""

import functools
import inspect
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.mpi import Ranks
from baselines_repro.core.networks import layers
from baselines_repro.core.runtime.optimizer import flat

# The settings that `prepare_params` puts aside for the class DDPG.
OF_DDPG = (
    *("buffer_size", "hidden", "layers", "network_class", "polyak", "batch_size", "Q_lr", "pi_lr", "norm_eps"),
    *("norm_clip", "max_u", "action_l2", "clip_obs", "scope", "relative_goals"),
)


def prefixed(prefix: str, values: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The pairs of a `logs` method."""
    return [(f"{prefix.removesuffix('/')}/{key}" if prefix else key, value) for key, value in values.items()]


class WithStoredArgs:
    """Tells a type checker that `store_args` gives a class more attributes than it can see."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def store_args(method: Callable[..., Any]) -> Callable[..., Any]:
    """A decorator that makes a method's arguments attributes of its object."""
    signature = inspect.signature(method)
    more = [name for name, each in signature.parameters.items() if each.kind is each.VAR_KEYWORD]

    @functools.wraps(method)
    def storing(self: Any, *args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        vars(self).update([pair for pair in bound.arguments.items() if pair[0] not in more][1:], **kwargs)
        return method(self, *args, **kwargs)

    return storing


def import_function(spec: str) -> Any:
    """What "package.module:name" names."""
    return pkgutil.resolve_name(spec)


def flatten_grads(var_list: Sequence[Any], grads: Sequence[Tensor]) -> Tensor:
    return flat([tf.reshape(gradient, own.shape) for own, gradient in zip(var_list, grads, strict=True)])


def nn(input: Tensor, layers_sizes: Sequence[int], reuse: Any = None, flatten: bool = False, name: str = "") -> Tensor:
    """Dense layers with ReLU between them. `flatten` drops the axis of a last layer of one unit."""
    x = input
    with tf.variable_scope(tf.get_variable_scope(), reuse=reuse):
        for index, width in enumerate(layers_sizes):
            x = layers.glorot_dense(tf.nn.relu(x) if index else x, f"{name}_{index}", width, layers.LAYERS_NAMES)
    return tf.squeeze(x, 1) if flatten else x


def install_mpi_excepthook() -> None:
    """From now on an uncaught error ends every rank."""
    Ranks.join()


def convert_episode_to_batch_major(episode: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {key: np.array(steps).swapaxes(0, 1) for key, steps in episode.items()}


def transitions_in_episode_batch(episode_batch: Mapping[str, np.ndarray]) -> int:
    return int(np.prod(episode_batch["u"].shape[:2]))


def reshape_for_broadcasting(source: Tensor, target: Tensor) -> Tensor:
    """`source` along the last axis of `target`, and of its type."""
    return tf.reshape(tf.cast(source, target.dtype), [1] * (target.shape.rank - 1) + [-1])
