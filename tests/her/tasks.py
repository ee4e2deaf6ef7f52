"""Goal tasks as users write them."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Line(gymnasium.Env):
    """Walk to a point on a line. Its `compute_reward` takes one step only, and needs that step's info."""

    def __init__(self):
        parts = {"observation": 2, "achieved_goal": 1, "desired_goal": 1}
        self.observation_space = spaces.Dict({key: spaces.Box(-9, 9, (size,)) for key, size in parts.items()})
        self.action_space = spaces.Box(-1, 1, (1,))

    def _observe(self):
        place, goal = np.float32([self.place]), np.float32([self.goal])
        return {"observation": np.float32([self.place, 1]), "achieved_goal": place, "desired_goal": goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = self.np_random.uniform(-1, 1, 2)
        return self._observe(), {}

    def step(self, action):
        self.place += 0.3 * float(action[0])
        seen, info = self._observe(), {"cost": 1.0, "name": "line"}
        reward = self.compute_reward(seen["achieved_goal"], seen["desired_goal"], info)
        return seen, reward, False, False, info | {"is_success": reward == 0}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return 0.0 if abs(achieved_goal[0] - desired_goal[0]) < 0.1 else -info["cost"]


def limited_line():
    return gymnasium.wrappers.TimeLimit(Line(), 5)
