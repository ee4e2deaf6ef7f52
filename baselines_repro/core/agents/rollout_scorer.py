"""The values and log-probabilities of steps that the policy did not take as they stand, such as hindsight's."""

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space

from baselines_repro.core.experience.rollout import Rollout
from baselines_repro.core.nests import named_leaves
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.learner import minibatches
from baselines_repro.core.runtime.session import Call
from baselines_repro.core.runtime.value_scale import ValueScale


class RolloutScorer:
    def __init__(self, session: tf.Session, network: Network, action_space: Space, scale: ValueScale | None) -> None:
        with session.graph.as_default():
            actions, taken = action_placeholder(action_space)
            outputs = [
                network.values * scale.variable if scale else network.values,
                network.distribution.neglogp(taken),
            ]
        self._inputs = network.inputs | {"actions": actions}
        self._score = Call(session, list(self._inputs.values()), outputs)

    def score(self, rollout: Rollout) -> np.ndarray:
        """The values and negative log-probabilities of any rollout's steps, even for a graph of fixed size. [2, B]."""
        given = {"actions": rollout.actions, "episode_starts": rollout.episode_starts, "state": rollout.initial_state}
        given |= named_leaves(rollout.observations, "observations")
        batch, rows = {name: given[name] for name in self._inputs}, len(rollout.actions)
        units = len(batch.get("state", rollout.actions))
        size = (next(iter(self._inputs.values())).shape[0] or rows) * units // rows
        order = np.resize(np.arange(units), (-(-units // size), size))
        return np.hstack([self._score(*part.values()) for part in minibatches(batch, units, order)])[:, :rows]
