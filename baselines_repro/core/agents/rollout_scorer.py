"""What the settings in `Extras` add to a model's graph. With the defaults, nothing."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core.agents.extras import Extras
from baselines_repro.core.experience.rollout import Rollout
from baselines_repro.core.nests import named_leaves
from baselines_repro.core.networks.inputs import action_placeholder
from baselines_repro.core.networks.layers import Tensor
from baselines_repro.core.networks.network import Network
from baselines_repro.core.runtime.learner import minibatches
from baselines_repro.core.runtime.session import Call
from baselines_repro.core.runtime.value_scale import ValueScale


class RolloutScorer:
    """What is added to the training copy of a policy. Build it in the scope of the model's variables."""

    def __init__(self, session: Any, network: Network, action_space: Any, extras: Extras) -> None:
        self.value_scale = ValueScale(session) if extras.normalize_values else None
        self.read_scale = self.value_scale.get if self.value_scale else None
        if extras.num_virtual_goals:
            actions, taken = action_placeholder(action_space)
            self._inputs = network.inputs | {"actions": actions}
            values = network.values * self.value_scale.variable if self.value_scale else network.values
            outputs = [values, network.distribution.neglogp(taken)]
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


class StepMean:
    """A loss's mean over its steps. If it is `masked`, `rows` has a placeholder that is 0 for those to leave out."""

    def __init__(self, like: Tensor, masked: bool) -> None:
        self.rows = {"used": tf.placeholder_with_default(tf.ones_like(like), [None], "used")} if masked else {}

    def __call__(self, terms: Tensor) -> Tensor:
        if (used := self.rows.get("used")) is None:
            return tf.reduce_mean(terms)
        return tf.reduce_sum(terms * used) / tf.maximum(tf.reduce_sum(used), 1.0)
