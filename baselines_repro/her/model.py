"""What `her.learn` returns."""

import functools
from typing import Any

import numpy as np

from baselines_repro.core.algorithms import her
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.nests import Nest
from baselines_repro.core.saved.policy import EnvDescription, save_policy
from baselines_repro.core.saved.restoring import restoring
from baselines_repro.core.spaces import as_batch, as_gymnasium

__all__ = ["Model"]


class Model:
    """Acts on the task's own dictionaries."""

    initial_state = None

    def __init__(self, learner: her.Model, env: VecEnv, noise: float) -> None:
        self.sess, self._learner, self._noise = learner.session, learner, noise
        self._env_description = EnvDescription.of(env)
        self.observation_space, self.action_space = map(as_gymnasium, (env.observation_space, env.action_space))

    def step(self, obs: Nest, **state: object) -> tuple[np.ndarray, None, None, None]:
        """A batch of the actor's own actions, for one observation or a batch."""
        return self._learner.for_task(self._learner.actions(as_batch(self.observation_space, obs)[0])), None, None, None

    @functools.cached_property
    def _acting(self) -> dict[str, Any]:
        return self._learner.describe_acting(self._noise)

    def save(self, save_path: Location) -> None:
        variables, acting = self._learner.saved_variables(), self._acting
        both = self.observation_space, self.action_space
        save_policy(save_path, "her", self._env_description, *both, variables=variables, acting=acting)

    def load(self, load_path: Location) -> None:
        """One of our files, or a checkpoint from Baselines' `save`."""
        undo = functools.partial(self._set, self._learner.saved_variables(), load_path)
        with restoring(load_path, [], self._env_description, self.save, undo) as variables:
            self._set(variables, load_path)

    def _set(self, variables: dict[str, np.ndarray], load_path: Location) -> None:
        weights = self._learner.weights
        self._learner.take_range(variables, load_path)
        vars(self).pop("_acting", None)  # It has the range in it.
        weights.refuse_leftovers(variables, load_path)
        weights.set(variables, self._learner.parameters, load_path)
