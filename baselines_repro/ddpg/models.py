"""The actor and the critic: a network from `common.models`, and a linear layer that starts small."""

import inspect
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor, Variable

from baselines_repro.common import models
from baselines_repro.core import settings as check
from baselines_repro.core.algorithms.ddpg.explorer import is_perturbable
from baselines_repro.core.algorithms.ddpg.model import output_layer
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.layers import flatten
from baselines_repro.core.runtime.session import in_graph_mode

__all__ = ["Actor", "Critic", "Model"]

Network = str | Callable[..., Any]


def _settings_of(network: Network) -> dict[str, Any] | None:
    """What `network_kwargs` can be, with their defaults; None if anything."""
    builder = models.get_network_builder(network)
    if builder is not models.mlp and builder in models.mapping.values() and builder.__module__ == models.__name__:
        raise UsageError(
            f"ddpg's critic joins the action to the observation, so it takes mlp or a dense network of yours, not "
            f"{network}. For images, use --alg td3 or the class DDPG with CnnPolicy; for memory, use --alg ppo2."
        )
    return models._settings_of(network) if isinstance(network, str) else None


class Model:
    """`network` is a name or a builder, which take `network_kwargs`; or a function from inputs to features."""

    _outer_scope = ""

    def __init__(self, name: str, network: Network = "mlp", **network_kwargs: Any) -> None:
        self.name = name
        self.network_builder = _network_fn(network, network_kwargs)

    @property
    def vars(self) -> list[Variable]:
        with in_graph_mode():
            prefix = f"{self._outer_scope}/{self.name}/".lstrip("/")
            return [variable for variable in tf.global_variables() if variable.name.startswith(prefix)]

    @property
    def trainable_vars(self) -> list[Variable]:
        return [variable for variable in self.vars if variable.trainable]

    @property
    def perturbable_vars(self) -> list[Variable]:
        return list(filter(is_perturbable, self.vars))

    def _head(self, inputs: Tensor, name: str, units: int) -> Tensor:
        self._outer_scope = tf.get_variable_scope().name
        with tf.variable_scope(self.name, reuse=tf.AUTO_REUSE):
            features = self.network_builder(inputs)
            if isinstance(features, tuple) and features[1] is not None:
                raise UsageError("ddpg learns from single steps, so it takes no recurrent network. Use --alg ppo2.")
            return output_layer(flatten(features[0] if isinstance(features, tuple) else features), name, units)


def _network_fn(network: Network, settings: dict[str, Any]) -> Callable[..., Any]:
    builder = models.get_network_builder(network)
    parameters = inspect.signature(builder).parameters.values()
    required = {each.name for each in parameters if each.default is each.empty and "VAR" not in each.kind.name}
    if callable(network) and required - settings.keys():  # It takes the inputs, so it is the network itself.
        if settings:
            raise UsageError(f"A network that is given as a function takes no settings, such as {min(settings)}.")
        return network
    if (known := _settings_of(network)) is not None:
        check.refuse_unknown(settings, known, f"the network {network}")
    return builder(**settings)


class Actor(Model):
    def __init__(self, nb_actions: int, name: str = "actor", network: Network = "mlp", **network_kwargs: Any) -> None:
        super().__init__(name, network, **network_kwargs)
        self.nb_actions = nb_actions

    def __call__(self, obs: Tensor, reuse: bool = False) -> Tensor:
        """Actions from -1 to 1. A second call always reuses the variables."""
        return tf.tanh(self._head(obs, "dense", self.nb_actions))


class Critic(Model):
    def __init__(self, name: str = "critic", network: Network = "mlp", **network_kwargs: Any) -> None:
        super().__init__(name, network, **network_kwargs)

    def __call__(self, obs: Tensor, action: Tensor, reuse: bool = False) -> Tensor:
        """Q, as a column. A second call always reuses the variables."""
        return self._head(tf.concat([flatten(obs), flatten(action)], axis=-1), "output", 1)

    @property
    def output_vars(self) -> list[Variable]:
        return [variable for variable in self.trainable_vars if "output" in variable.name]
