"""Tasks whose observations have parts."""

import gymnasium
import numpy as np
from gymnasium import spaces


def sensors_space():
    return spaces.Dict(
        {
            "front camera": spaces.Box(0, 255, (3, 6, 8), np.uint8),
            "body": spaces.Dict(speed=spaces.Box(-1, 1, ()), joints=spaces.Box(-9, 9, (3,), np.float64)),
            "extras": spaces.Tuple(
                [spaces.Discrete(3, start=1), spaces.MultiBinary(2), spaces.Box(0, 9, (5, 5), np.uint8)]
            ),
        }
    )


class Sensors(gymnasium.Env):
    """Five steps of random observations, each worth its action."""

    saved_attributes = ("steps",)

    def __init__(self, space=None, continuous=False):
        self.observation_space = space or sensors_space()
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def observe(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample()

    def step(self, action):
        self.steps += 1
        return self.observe(), float(np.sum(action)), self.steps == 5, False, {}


class Forbidding(gymnasium.Env):
    """Two of four actions are legal, and none after the third step, which is the last. Another is an error."""

    observation_space = spaces.Dict(steps=spaces.Box(0, 3, (1,)), action_mask=spaces.MultiBinary(4))
    action_space = spaces.Discrete(4, start=1)
    saved_attributes = ("steps", "legal")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def observe(self):
        self.legal = self.np_random.permutation(np.int8([1, 1, 0, 0])) * np.int8(self.steps < 3)
        return {"steps": np.float32([self.steps]), "action_mask": self.legal}

    def step(self, action):
        assert self.legal[action - 1], "an illegal action"
        self.steps += 1
        return self.observe(), float(action), self.steps == 3, False, {}


class ForbiddingByMethod(Forbidding):
    observation_space = Forbidding.observation_space["steps"]

    def observe(self):
        return super().observe()["steps"]

    def action_masks(self):
        return self.legal.astype(bool)


if "Sensors-v0" not in gymnasium.registry:
    gymnasium.register("Sensors-v0", entry_point=Sensors)
    gymnasium.register("Forbidding-v0", entry_point=Forbidding)
