"""Apart from the tests, so that worker processes import no TensorFlow."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Walk(gymnasium.Env):
    """Steps of 1 or 2 along a line, to a goal that is out of reach. `offset` depends on the goal."""

    saved_attributes = ("place",)

    def __init__(self):
        line = spaces.Box(-100, 100, (1,))
        self.observation_space = spaces.Dict(achieved_goal=line, desired_goal=line, offset=line)
        self.action_space, self.place = spaces.Discrete(2), 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self._observe(), {}

    def step(self, action):
        self.place += 1 + int(action)
        return self._observe(), -1.0, False, self.place >= 9, {}

    def _observe(self):
        observation = {"achieved_goal": np.float32([self.place]), "desired_goal": np.float32([-5])}
        return observation | self.relabel_observation(observation, observation["desired_goal"])

    def relabel_observation(self, observation, goal):
        return {"offset": goal - observation["achieved_goal"]}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return 3.0 if achieved_goal == desired_goal else -1.0


class MaskedWalk(Walk):
    def action_masks(self):
        return np.array([True, self.place % 2 == 0])


class Clock(gymnasium.Env):
    """It shows the time, earns `pay` for each step, and after three is cut short, or with `ends` is over too."""

    observation_space, action_space = spaces.Box(0, 3, (1,)), spaces.Discrete(2)

    def __init__(self, pay=1.0, ends=False):
        self.pay, self.ends = pay, ends

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.float32([0]), {}

    def step(self, action):
        self.time += 1
        return np.float32([self.time]), self.pay, self.ends and self.time == 3, self.time == 3, {}
