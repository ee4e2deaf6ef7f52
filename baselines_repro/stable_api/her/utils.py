"""A goal task with vectors for observations, as Stable Baselines' off-policy models take it."""

from typing import Any

import numpy as np

from baselines_repro.core.envs.goals import KEYS, GoalLayout, JoinGoals, VecJoinGoals

__all__ = ["KEY_ORDER", "HERGoalEnvWrapper"]

KEY_ORDER = list(KEYS)


class _Converting:
    layout: GoalLayout

    @property
    def obs_dim(self) -> int:
        return self.layout.sizes[0]

    @property
    def goal_dim(self) -> int:
        return self.layout.sizes[1]

    def convert_dict_to_obs(self, obs_dict: dict[str, np.ndarray]) -> np.ndarray:
        return self.layout.join(obs_dict)

    def convert_obs_to_dict(self, observations: np.ndarray) -> dict[str, np.ndarray]:
        return self.layout.split(observations)


class _BatchWrapper(_Converting, VecJoinGoals):
    pass


class HERGoalEnvWrapper(_Converting, JoinGoals):
    """Joins the observation, the achieved goal and the desired goal. A batch of environments stays a batch."""

    def __new__(cls, env: Any = None) -> Any:
        return _BatchWrapper(env) if hasattr(env, "num_envs") else super().__new__(cls)
