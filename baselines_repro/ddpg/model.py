"""What `ddpg.learn` returns."""

import functools
from typing import Any, cast

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from baselines_repro.core.acting.choices import Squashed
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.agents.continuous import action_box
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.saved.policy import EnvDescription, save_policy
from baselines_repro.core.saved.restoring import restoring
from baselines_repro.core.spaces import as_batch, as_gymnasium
from baselines_repro.ddpg.ddpg_learner import DDPG
from baselines_repro.ddpg.memory import Memory
from baselines_repro.ddpg.models import Actor, Critic

__all__ = ["Model"]

_DEVIATION = "param_noise_stddev:0"  # It is saved beside the variables.


class Model(DDPG):
    """A DDPG that knows its task, and so can be saved and can act in that task's units."""

    initial_state = None

    def __init__(
        self, actor: Actor, critic: Critic, memory: Memory, env: VecEnv, step_in_task_units: bool, **settings: Any
    ) -> None:
        self.observation_space, self.action_space = cast(Box, as_gymnasium(env.observation_space)), action_box(env)
        super().__init__(actor, critic, memory, self.observation_space.shape, self.action_space.shape, **settings)
        self.step_in_task_units, self._env_description = step_in_task_units, EnvDescription.of(env)

    def _stretched(self, actions: np.ndarray) -> np.ndarray:
        return Squashed(self.action_space).stretch(actions.reshape(len(actions), -1))

    def step(
        self, obs: ArrayLike, apply_noise: bool = True, compute_Q: bool = True, S: None = None, M: object = None
    ) -> tuple[np.ndarray, Any, None, None]:
        """Without `step_in_task_units` the actions are from -1 to 1, as in Baselines. It has no state `S` to use."""
        actions, values, _, _ = super().step(obs, apply_noise, compute_Q)
        return self._stretched(actions) if self.step_in_task_units else actions, values, None, None

    def predict(
        self, observation: np.ndarray, state: None = None, mask: object = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """`(actions, None)` for one observation or a batch, in the task's own units."""
        batch, single = as_batch(self.observation_space, observation)
        return for_env(self._stretched(self._explorer.act(batch, not deterministic)), self.action_space, single), None

    def _saved_variables(self) -> dict[str, np.ndarray]:
        deviation = {} if self.param_noise is None else {_DEVIATION: np.array(self.param_noise.current_stddev)}
        return self._weights.get() | deviation

    def save(self, save_path: Location) -> None:
        variables, acting = self._saved_variables(), self._explorer.describe(self._weights, self.action_space)
        both = self.observation_space, self.action_space
        save_policy(save_path, "ddpg", self._env_description, *both, variables=variables, acting=acting)

    def load(self, load_path: Location) -> None:
        """One of our files, or what `tf_util.save_variables` wrote. It must have the actor and the critic."""
        undo = functools.partial(self._set, self._saved_variables(), load_path)
        with restoring(load_path, [], self._env_description, self.save, undo) as variables:
            self._set(variables, load_path)

    def _set(self, variables: dict[str, np.ndarray], load_path: Location) -> None:
        own = self._weights.variables
        for scope, setting in (("obs_rms", "normalize_observations"), ("ret_rms", "normalize_returns")):
            if (saved := f"{scope}/runningsum:0" in variables) != (f"{scope}/runningsum:0" in own):
                raise UsageError(f"{load_path} was trained with {setting}={saved}. Give that again.")
        self._weights.refuse_leftovers(variables, load_path)
        required = [name for name in own if name.startswith(("actor/", "critic/"))]
        self._weights.set(variables, required, load_path)
        lacking = {name.split("/")[0] for name in own.keys() - variables.keys()}
        if lacking & {"target_actor", "target_critic"}:
            self.sess.run(self._model.copy_to_target)
        if self.param_noise is not None and _DEVIATION in variables:
            self.param_noise.current_stddev = float(variables[_DEVIATION])
        if "param_noise_actor" in lacking:
            self._explorer.perturb()
