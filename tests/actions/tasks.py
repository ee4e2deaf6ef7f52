"""Tasks that fail at once on an action that is illegal or out of bounds."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Doors(gymnasium.Env):
    """Some doors are open, at random. The reward is the number of the one chosen, so the best is usually shut."""

    def __init__(self, sizes=(5,), start=0):
        self.sizes, self.start = sizes, start
        self.observation_space = spaces.Box(0, 1, (2,))
        self.action_space = spaces.MultiDiscrete(sizes) if sizes[1:] else spaces.Discrete(sizes[0], start=start)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._next(), {}

    def step(self, action):
        choices = np.ravel(action) - self.start
        assert all(own[choice] for own, choice in zip(self.open, choices, strict=True)), "an illegal action"
        self.steps += 1
        return self._next(), float(choices.sum()), self.steps == 4, False, {}

    def _next(self):
        self.open = [(self.np_random.permutation(size) < size // 2) & (self.steps < 4) for size in self.sizes]
        return self._observe(self.np_random.random(2, np.float32))

    def _observe(self, seen):
        return seen


class DoorsByMethod(Doors):
    def action_masks(self):
        return [own.tolist() for own in self.open] if self.sizes[1:] else self.open[0]


class DoorsByKey(Doors):
    def __init__(self, sizes=(5,), start=0, dtype=np.int8):
        super().__init__(sizes, start)
        mask = spaces.Box(0, 1, (sum(sizes),), dtype)
        self.observation_space = spaces.Dict({"seen": self.observation_space, "action_mask": mask})

    def _observe(self, seen):
        return {
            "seen": seen,
            "action_mask": np.concatenate(self.open).astype(self.observation_space["action_mask"].dtype),
        }


class OldDoors:
    """As gym had them, before `reset` gave an info."""

    def __init__(self):
        self.doors = DoorsByMethod()
        self.observation_space, self.action_space = self.doors.observation_space, self.doors.action_space

    def reset(self):
        return self.doors.reset()[0]

    def step(self, action):
        observation, reward, done, _, info = self.doors.step(action)
        return observation, reward, done, info

    def action_masks(self):
        return self.doors.action_masks().astype(float)


class Levers(gymnasium.Env):
    """The best action is `best`, from -1 to 1 of the way across the Box, times the sign that is observed."""

    def __init__(self, low=(0, -30, 5), high=(1, -10, 9), best=0.5):
        self.observation_space, self.best = spaces.Box(-1, 1, (1,)), best
        self.action_space = spaces.Box(np.float32(low), np.float32(high))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._next(), {}

    def step(self, action):
        box = self.action_space
        assert action in box, "an action out of bounds"
        miss = 2 * (action - box.low) / (box.high - box.low) - 1 - self.best * self.sign
        self.steps += 1
        return self._next(), -float(np.mean(miss**2)), self.steps == 4, False, {}

    def _next(self):
        self.sign = self.np_random.choice([-1, 1])
        return np.float32([self.sign])


class CountIllegal(gymnasium.Wrapper):
    moves = 0

    def step(self, action):
        result = super().step(action)
        CountIllegal.moves += bool(result[-1].get("illegal"))
        return result
