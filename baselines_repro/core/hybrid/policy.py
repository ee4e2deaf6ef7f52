"""Acting by options, from a snapshot of the weights. Training and a saved file act through the same code."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from baselines_repro.core.acting.dense import DenseStack
from baselines_repro.core.acting.policy import Policy, Prediction, Starts, State, for_env, recurrent_inputs
from baselines_repro.core.hybrid.model import HybridModel
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import as_batch

NO_OPTION = -1
_ENDS_FROM = 0.5


class OptionPolicy(Policy):
    """Its state, [B, 1], is the option under way. Acting deterministically, it also chooses options greedily.

    `acting` has the layers of "means" and "values", the name of "logstd", "epsilon", and the described "model".
    """

    def __init__(
        self,
        acting: Mapping[str, Any],
        variables: Mapping[str, np.ndarray],
        observation_space: Box,
        action_space: Box,
        generator: np.random.Generator,
    ) -> None:
        super().__init__(self._forward, observation_space, action_space, generator)
        self.model, self.epsilon = HybridModel.from_description(acting["model"]), float(acting["epsilon"])
        self.means, self.values = (DenseStack(acting[name], variables) for name in ("means", "values"))
        self.logstd = variables[acting["logstd"]].reshape(len(self.model.switches), math.prod(action_space.shape))
        self._offered = {mode: np.flatnonzero(self.model.options[:, 0] == mode).tolist() for mode in self.model.modes}

    def next_option(self, observation: np.ndarray, option: int, epsilon: float) -> int:
        """The option under way, or a new one if that ends here."""
        point = self.model.points(observation[None])
        mode = self.model.current.scores(point).argmax(axis=1)
        offered = self._offered[mode.item()]
        if len(offered) == 1:
            return offered[0]
        if option in offered and self.model.leaving(point, mode).item() < _ENDS_FROM:
            return option
        if epsilon and self.generator.random() < epsilon:
            return offered[self.generator.integers(len(offered))]
        return max(offered, key=self.values(observation[None])[0].__getitem__)

    def gaussians(self, observations: np.ndarray, options: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and log-deviation of each row's action under that row's option."""
        means = self.means(observations).reshape(len(options), *self.logstd.shape)
        return means[np.arange(len(options)), options], self.logstd[options]

    def _forward(self, observations: Any, state: State, starts: Starts, deterministic: bool = False) -> Prediction:
        state, starts = recurrent_inputs(len(observations), state, starts, [[NO_OPTION]])
        under_way, epsilon = np.where(starts, NO_OPTION, state[:, 0]).astype(int), 0 if deterministic else self.epsilon
        rows = zip(observations, under_way.tolist(), strict=True)
        options = np.array([self.next_option(row, option, epsilon) for row, option in rows], int)
        values = self.values(observations)[np.arange(len(options)), options]
        return Prediction(*self.gaussians(observations, options), values, options[:, None])

    def step(
        self, observations: Nest, state: State = None, starts: Starts = None, deterministic: bool = False
    ) -> tuple:
        batch = as_batch(self.observation_space, observations)[0]
        return self.step_from(self._forward(batch, state, starts, deterministic), deterministic)

    def predict(
        self, observations: Nest, state: State = None, starts: Starts = None, deterministic: bool = True
    ) -> tuple[np.ndarray, Any]:
        batch, single = as_batch(self.observation_space, observations)
        prediction = self._forward(batch, state, starts, deterministic)
        return for_env(self._choose(prediction, deterministic), self.action_space, single), prediction.state
