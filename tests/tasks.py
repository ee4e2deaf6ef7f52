"""Small environments that the tests control."""

import gymnasium
import numpy as np
from gymnasium import spaces

from baselines_repro.common.atari_wrappers import make_atari, wrap_deepmind
from baselines_repro.common.vec_env import VecEnv


class ReplayEnv(VecEnv):
    """Plays back a recorded table, whatever the actions."""

    def __init__(self, table, observation_space, action_space):
        self.table, self.cursor = table, 0
        super().__init__(table["obs"].shape[1], observation_space, action_space)

    def reset(self):
        return self.table["obs"][self.cursor].copy()

    def step_async(self, actions):
        pass

    def step_wait(self):
        self.cursor += 1
        rewards, dones = (self.table[name][self.cursor - 1].copy() for name in ("rewards", "dones"))
        return self.reset(), rewards, dones, [{} for _ in dones]


class Echo(gymnasium.Env):
    """Ten steps, each worth 1 for the action that equals its random observation (for Box, less the distance)."""

    def __init__(self, space=None, length=10):
        self.observation_space = self.action_space = space or spaces.Discrete(3)
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._draw(), {}

    def _draw(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.shown = self.observation_space.sample()
        return self.shown

    def step(self, action):
        assert np.shape(action) == self.action_space.shape
        self.steps += 1
        if isinstance(self.action_space, spaces.Box):
            reward = 1 - float(np.abs(action - self.shown).mean())
        else:
            reward = float(np.mean(action == self.shown))
        return self._draw(), reward, self.steps == self.length, False, {}


class Recall(gymnasium.Env):
    """Shows -1 or 1, then blanks. The last step is worth 1 for naming that sign, so without memory half is the most."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = int(self.np_random.integers(2)), 0
        return np.array([2 * self.cue - 1], np.float32), {}

    def step(self, action):
        self.steps += 1
        done = self.steps == 4
        return np.zeros(1, np.float32), float(done and action == self.cue), done, False, {}


class FindTheSquare(gymnasium.Env):
    """Eight steps, each worth 1 for naming the quarter of the image that has the bright square."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012
    observation_space = spaces.Box(0, 255, (36, 36, 1), np.uint8)
    action_space = spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.last_reward = 0, 1.0
        return self._draw(), {}

    def _draw(self):
        self.quarter = int(self.np_random.integers(4))
        top, left = 18 * np.array(divmod(self.quarter, 2)) + self.np_random.integers(10, size=2)
        self.image = self.np_random.integers(40, size=(36, 36, 1), dtype=np.uint8)
        self.image[top : top + 8, left : left + 8] = 255
        return self.image

    def step(self, action):
        self.steps += 1
        self.last_reward = float(action == self.quarter)
        return self._draw(), self.last_reward, self.steps == 8, False, {}

    def render(self):
        """Green after a right answer, and red after a wrong one."""
        colour = np.array([1 - self.last_reward, self.last_reward, 0], np.uint8)
        return (self.image * colour).repeat(4, axis=0).repeat(4, axis=1)


class SteeredSquare(FindTheSquare):
    """The same, with the quarter named by the nearest whole number."""

    action_space = spaces.Box(0, 3, (1,))

    def step(self, action):
        return super().step(round(float(action[0])))


class OldStyle:
    """A task from 2018: no base class, `seed`, a `reset` that gives only the observation, and four values a step."""

    observation_space = spaces.Box(-10, 10, (2,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, length=5):
        self.length, self.generator = length, np.random.RandomState()

    def seed(self, seed=None):
        self.generator.seed(seed)

    def reset(self):
        self.steps = 0
        return self.generator.uniform(size=2)

    def step(self, action):
        self.steps += 1
        done = self.steps == self.length
        return self.generator.uniform(size=2), float(action[0]), done, {"TimeLimit.truncated": done, "own": self.steps}


class TwoSensors(gymnasium.Env):
    """Worth 1 for the action that says whether the position's sign agrees with the switch."""

    observation_space = spaces.Dict(switch=spaces.Discrete(2), position=spaces.Box(-1, 1, (1,)))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        position = self.np_random.choice([-1, 1], 1).astype(np.float32)
        self.shown = {"switch": int(self.np_random.integers(2)), "position": position}
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action == ((self.shown["position"][0] > 0) == self.shown["switch"])), True, False, {}


class DoubleReward(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


def pong():
    return wrap_deepmind(make_atari("PongNoFrameskip-v4"))


if "Echo-v0" not in gymnasium.registry:
    gymnasium.register("Echo-v0", entry_point=Echo)
    gymnasium.register("OldStyle-v0", entry_point=OldStyle, max_episode_steps=4)
