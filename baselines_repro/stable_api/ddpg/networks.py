"""Internal: a DDPGPolicy as the core takes it, with the original's scopes."""

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.algorithms.ddpg.explorer import PerturbedActor
from baselines_repro.core.algorithms.ddpg.model import DdpgGraph, Networks
from baselines_repro.core.algorithms.ddpg.return_scale import Range, normalize, within
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.weights import variables_under

NOISE_SCOPES = ("noise", "noise_adapt")


def decays(variable: Any) -> bool:
    """The original told biases and layer norms' shifts by the letter b."""
    return "b" not in variable.name and "qf_output" not in variable.name


class Side:
    """A policy under a scope, on observations that are normalised and clipped."""

    def __init__(self, policy: Any, scope: str, statistics: RunningMeanStd | None, bounds: Range) -> None:
        self._policy, self._scope, self._has_critic = policy, scope, False
        self._inputs = map_nest(lambda part: within(normalize(part, statistics), bounds), policy.processed_obs)
        self.networks = Networks(policy.obs_ph, self._actor, self._critics, f"{scope}/pi", f"{scope}/qf")

    def _actor(self, _: Nest) -> Tensor:
        with tf.variable_scope(self._scope):
            return self._policy.make_actor(self._inputs)

    def _critics(self, _: Nest, actions: Tensor) -> list[Tensor]:
        again, self._has_critic = {"reuse": True} if self._has_critic else {}, True
        with tf.variable_scope(self._scope):
            return [tf.reshape(self._policy.make_critic(self._inputs, actions, **again), [-1, 1])]

    def attach_value(self) -> None:
        """Leave the policy with the critic of its own `action_ph`, which its `value` feeds."""
        self._critics(None, self._policy.action_ph)

    def perturbed(self, graph: DdpgGraph, policy: Any, scope: str) -> PerturbedActor:
        with tf.variable_scope(scope):
            actions = policy.make_actor(self._inputs)
        return PerturbedActor(graph, actions, variables_under(f"{scope}/pi"))
