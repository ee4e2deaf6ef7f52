"""`baselines.common.retro_wrappers`. Only `make_retro` needs the `retro` package."""

import importlib
from collections import deque
from typing import Any

import numpy as np

from baselines_repro.core.envs.wrappers.atari import ClipRewardEnv, FrameStack, ScaledFloatFrame, WarpFrame
from baselines_repro.core.envs.wrappers.basic import RewardScaler, TimeLimit
from baselines_repro.core.errors import import_extra
from baselines_repro.legacy.gym import spaces
from baselines_repro.legacy.gym.core import ActionWrapper, ObservationWrapper, OldStep, Wrapper

__all__ = [
    "AllowBacktracking",
    "AppendTimeout",
    "Downsample",
    "MovieRecord",
    "PartialFrameStack",
    "RewardScaler",
    "Rgb2gray",
    "SonicDiscretizer",
    "StartDoingRandomActionsWrapper",
    "StochasticFrameSkip",
    "TimeLimit",
    "make_retro",
    "wrap_deepmind_retro",
]

_GENESIS_BUTTONS = ("B", "A", "MODE", "START", "UP", "DOWN", "LEFT", "RIGHT", "C", "Y", "X", "Z")
_SONIC_MOVES = ("LEFT", "RIGHT", "LEFT DOWN", "RIGHT DOWN", "DOWN", "DOWN B", "B")


class StochasticFrameSkip(Wrapper):
    """Repeats an action for `n` frames, of which the first keeps the last action with probability `stickprob`."""

    def __init__(self, env: Any, n: int, stickprob: float) -> None:
        super().__init__(env)
        self.n, self.stickprob, self.curac = n, stickprob, None
        self.rng = np.random.RandomState()
        self.supports_want_render = hasattr(env, "supports_want_render")

    def seed(self, s: int | None = None) -> list:
        self.rng.seed(s)
        return [s]

    def reset(self, **kwargs: Any) -> Any:
        self.curac = None
        return self.env.reset(**kwargs)

    def step(self, ac: Any) -> OldStep:
        total = 0
        for frame in range(self.n):
            if frame or self.curac is None or self.rng.rand() > self.stickprob:
                self.curac = ac
            unseen = {"want_render": False} if self.supports_want_render and frame < self.n - 1 else {}
            observation, reward, done, info = self.env.step(self.curac, **unseen)
            total += reward
            if done:
                break
        return observation, total, done, info


class PartialFrameStack(Wrapper):
    """The whole of the latest frame, after one channel of each of the `k - 1` before it."""

    def __init__(self, env: Any, k: int, channel: int = 1) -> None:
        super().__init__(env)
        self.k, self.channel = k, channel
        self.frames: deque[np.ndarray] = deque(maxlen=k)
        height, width, channels = env.observation_space.shape
        self.observation_space = spaces.Box(0, 255, (height, width, channels + k - 1), env.observation_space.dtype)

    def reset(self, **kwargs: Any) -> Any:
        self.frames.extend([self.env.reset(**kwargs)] * self.k)
        return self._get_ob()

    def step(self, ac: Any) -> OldStep:
        observation, reward, done, info = self.env.step(ac)
        self.frames.append(observation)
        return self._get_ob(), reward, done, info

    def _get_ob(self) -> np.ndarray:
        *earlier, latest = self.frames
        return np.dstack([*(frame[..., self.channel] for frame in earlier), latest])


class Downsample(ObservationWrapper):
    def __init__(self, env: Any, ratio: int) -> None:
        super().__init__(env)
        height, width, channels = env.observation_space.shape
        self.observation_space = spaces.Box(0, 255, (height // ratio, width // ratio, channels), np.uint8)

    def observation(self, frame: Any) -> Any:
        cv2 = import_extra("cv2", "atari", "Resizing frames")
        return np.atleast_3d(cv2.resize(frame, self.observation_space.shape[1::-1], interpolation=cv2.INTER_AREA))


class Rgb2gray(WarpFrame):
    def __init__(self, env: Any) -> None:
        height, width, _ = env.observation_space.shape
        super().__init__(env, width, height)


class MovieRecord(Wrapper):
    """Has the emulator record every `k`th episode in `savedir`."""

    def __init__(self, env: Any, savedir: str, k: int) -> None:
        super().__init__(env)
        self.savedir, self.k, self.epcount = savedir, k, 0

    def reset(self, **kwargs: Any) -> Any:
        emulator = self.unwrapped
        if self.epcount % self.k:
            emulator.movie_path = emulator.movie = None
        else:
            emulator.movie_path = self.savedir
        self.epcount += 1
        return self.env.reset(**kwargs)


class AppendTimeout(Wrapper):
    """Adds the fraction of the time limit that has passed to the observation, as "value_estimation_timeout"."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.dict_mode = isinstance(env.observation_space, spaces.Dict)
        parts = env.observation_space.spaces if self.dict_mode else {"original": env.observation_space}
        self.observation_space = spaces.Dict({**parts, "value_estimation_timeout": spaces.Box(0.0, 1.0, (1,))})
        self.timeout, self.ac_count = self._max_episode_steps, 0

    def reset(self, **kwargs: Any) -> Any:
        self.ac_count = 0
        return self._with_time(self.env.reset(**kwargs))

    def step(self, ac: Any) -> OldStep:
        self.ac_count += 1
        observation, reward, done, info = self.env.step(ac)
        return self._with_time(observation), reward, done, info

    def _with_time(self, observation: Any) -> dict[str, Any]:
        parts = observation if self.dict_mode else {"original": observation}
        return {**parts, "value_estimation_timeout": np.array([self.ac_count / self.timeout], np.float32)}


class StartDoingRandomActionsWrapper(Wrapper):
    """Plays some random steps at the start, and perhaps after each episode. `reset` gives the last observation."""

    def __init__(self, env: Any, max_random_steps: int, on_startup: bool = True, every_episode: bool = False) -> None:
        super().__init__(env)
        self.random_steps, self.on_startup, self.every_episode = max_random_steps, on_startup, every_episode
        self.last_obs = None
        if on_startup:
            self.some_random_steps()

    def some_random_steps(self) -> None:
        self.last_obs = self.env.reset()
        for _ in range(np.random.randint(self.random_steps)):
            observation, _, done, _ = self.env.step(self.env.action_space.sample())
            self.last_obs = self.env.reset() if done else observation

    def reset(self, **kwargs: Any) -> Any:
        return self.env.reset(**kwargs) if self.last_obs is None else self.last_obs

    def step(self, a: Any) -> OldStep:
        self.last_obs, reward, done, info = self.env.step(a)
        if done:
            self.last_obs = self.env.reset()
            if self.every_episode:
                self.some_random_steps()
        return self.last_obs, reward, done, info


class SonicDiscretizer(ActionWrapper):
    """Seven combinations of buttons, in place of all of them."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._actions = [np.isin(_GENESIS_BUTTONS, move.split()) for move in _SONIC_MOVES]
        self.action_space = spaces.Discrete(len(self._actions))

    def action(self, a: Any) -> Any:
        return self._actions[a].copy()


class AllowBacktracking(Wrapper):
    """Rewards only passing the best total so far, so that going back costs nothing."""

    _cur_x = _max_x = 0

    def reset(self, **kwargs: Any) -> Any:
        self._cur_x = self._max_x = 0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> OldStep:
        observation, reward, done, info = self.env.step(action)
        self._cur_x += reward
        best, self._max_x = self._max_x, max(self._max_x, self._cur_x)
        return observation, self._max_x - best, done, info


def make_retro(*, game: str, state: Any = None, max_episode_steps: int | None = 4500, **kwargs: Any) -> Any:
    retro = importlib.import_module("retro")
    env: Any = StochasticFrameSkip(retro.make(game, retro.State.DEFAULT if state is None else state, **kwargs), 4, 0.25)
    return env if max_episode_steps is None else TimeLimit(env, max_episode_steps)


def wrap_deepmind_retro(env: Any, scale: bool = True, frame_stack: int = 4) -> Any:
    env = ClipRewardEnv(WarpFrame(env))
    env = FrameStack(env, frame_stack) if frame_stack > 1 else env
    return ScaledFloatFrame(env) if scale else env
