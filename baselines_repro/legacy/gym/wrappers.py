"""The small wrappers of `gym.wrappers`."""

import time
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError, import_extra, suggestion
from baselines_repro.legacy.gym import spaces
from baselines_repro.legacy.gym.core import ActionWrapper, ObservationWrapper, OldStep, RewardWrapper, Wrapper
from baselines_repro.legacy.gym.time_limit import TimeLimit

__all__ = [
    "ClipAction",
    "FilterObservation",
    "FlattenDictWrapper",
    "FlattenObservation",
    "FrameStack",
    "GrayScaleObservation",
    "RecordEpisodeStatistics",
    "RescaleAction",
    "ResizeObservation",
    "SkipWrapper",
    "TimeLimit",
    "TransformObservation",
    "TransformReward",
]


def _parts(env: Any, keys: Sequence[str] | None) -> list[str]:
    """The chosen keys of a Dict observation: all of them for None."""
    if not isinstance(env.observation_space, spaces.Dict):
        raise UsageError(f"This wrapper needs Dict observations, but those of {env} are {env.observation_space}.")
    known = list(env.observation_space.spaces)
    for key in keys or ():
        if key not in known:
            raise UsageError(f"The observations of {env} have no {key!r}. {suggestion(key, known)}")
    return known if keys is None else list(keys)


class FilterObservation(ObservationWrapper):
    def __init__(self, env: Any, filter_keys: Sequence[str] | None = None) -> None:
        super().__init__(env)
        self._filter_keys = _parts(env, filter_keys)
        self.observation_space = spaces.Dict(self._kept(env.observation_space.spaces))

    def _kept(self, parts: Any) -> Any:
        return OrderedDict((key, part) for key, part in parts.items() if key in self._filter_keys)

    def observation(self, observation: Any) -> Any:
        return self._kept(observation)


class FlattenDictWrapper(ObservationWrapper):
    """Joins the chosen parts of a Dict observation, in the order given."""

    def __init__(self, env: Any, dict_keys: Sequence[str]) -> None:
        super().__init__(env)
        self.dict_keys = _parts(env, dict_keys)
        size = sum(np.prod(env.observation_space[key].shape, dtype=int) for key in self.dict_keys)
        self.observation_space = spaces.Box(-np.inf, np.inf, (size,))

    def observation(self, observation: Any) -> Any:
        return np.concatenate([np.ravel(observation[key]) for key in self.dict_keys])


class FlattenObservation(ObservationWrapper):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.observation_space = spaces.Box(-np.inf, np.inf, (spaces.flatdim(env.observation_space),))

    def observation(self, observation: Any) -> Any:
        return spaces.flatten(self.env.observation_space, observation).astype(np.float32)  # type: ignore[union-attr]


class TransformObservation(ObservationWrapper):
    def __init__(self, env: Any, f: Callable[[Any], Any]) -> None:
        super().__init__(env)
        self.f = f

    def observation(self, observation: Any) -> Any:
        return self.f(observation)


class GrayScaleObservation(ObservationWrapper):
    def __init__(self, env: Any, keep_dim: bool = False) -> None:
        super().__init__(env)
        self.keep_dim = keep_dim
        self.observation_space = spaces.Box(0, 255, env.observation_space.shape[:2] + (1,) * keep_dim, np.uint8)

    def observation(self, observation: Any) -> Any:
        cv2 = import_extra("cv2", "atari", "Turning frames grey")
        return cv2.cvtColor(observation, cv2.COLOR_RGB2GRAY).reshape(self.observation_space.shape)


class ResizeObservation(ObservationWrapper):
    """`shape` is (height, width), or one number for both. Frames come out with an axis of channels."""

    def __init__(self, env: Any, shape: int | Sequence[int]) -> None:
        super().__init__(env)
        self.shape = (shape, shape) if isinstance(shape, int) else tuple(shape)
        self.observation_space = spaces.Box(0, 255, self.shape + (env.observation_space.shape[2:] or (1,)), np.uint8)

    def observation(self, observation: Any) -> Any:
        cv2 = import_extra("cv2", "atari", "Resizing frames")
        return np.atleast_3d(cv2.resize(observation, self.shape[::-1], interpolation=cv2.INTER_AREA))


class FrameStack(ObservationWrapper):
    """The last `num_stack` observations along a new first axis, where Baselines' wrapper joins the last."""

    def __init__(self, env: Any, num_stack: int) -> None:
        super().__init__(env)
        self.num_stack, inner = num_stack, env.observation_space
        self.frames: deque[np.ndarray] = deque(maxlen=num_stack)
        self.observation_space = spaces.Box(inner.low, inner.high, (num_stack, *inner.shape), inner.dtype)

    def reset(self, **kwargs: Any) -> Any:
        self.frames.clear()
        return super().reset(**kwargs)

    def observation(self, observation: Any) -> Any:
        self.frames.extend([observation] * (1 if self.frames else self.num_stack))
        return np.stack(self.frames)


class TransformReward(RewardWrapper):
    def __init__(self, env: Any, f: Callable[[Any], Any]) -> None:
        super().__init__(env)
        self.f = f

    def reward(self, reward: Any) -> Any:
        return self.f(reward)


class ClipAction(ActionWrapper):
    def action(self, action: Any) -> Any:
        return np.clip(action, self.action_space.low, self.action_space.high)


class RescaleAction(ActionWrapper):
    """Takes actions from `a` to `b`, and stretches them over the task's own range."""

    def __init__(self, env: Any, a: Any, b: Any) -> None:
        super().__init__(env)
        self.action_space = spaces.Box(a, b, env.action_space.shape, env.action_space.dtype)
        self.a, self.b = self.action_space.low, self.action_space.high

    def action(self, action: Any) -> Any:
        low, high = self.env.action_space.low, self.env.action_space.high
        return np.clip(low + (high - low) * (action - self.a) / (self.b - self.a), low, high)


class RecordEpisodeStatistics(Wrapper):
    def __init__(self, env: Any, deque_size: int = 100) -> None:
        super().__init__(env)
        self.t0, self.episode_return, self.episode_length = time.time(), 0.0, 0
        self.return_queue: deque[float] = deque(maxlen=deque_size)
        self.length_queue: deque[int] = deque(maxlen=deque_size)

    def reset(self, **kwargs: Any) -> Any:
        self.episode_return, self.episode_length = 0.0, 0
        return super().reset(**kwargs)

    def step(self, action: Any) -> OldStep:
        observation, reward, done, info = super().step(action)
        self.episode_return += reward
        self.episode_length += 1
        if done:
            episode = {"r": self.episode_return, "l": self.episode_length, "t": round(time.time() - self.t0, 6)}
            info = {**info, "episode": episode}
            self.return_queue.append(self.episode_return)
            self.length_queue.append(self.episode_length)
        return observation, reward, done, info


def SkipWrapper(repeat_count: int) -> type:
    """A wrapper class that plays each action `repeat_count` more times, as it did until gym 0.9.5."""

    class SkipWrapper(Wrapper):
        def step(self, action: Any) -> OldStep:
            total = 0
            for _ in range(repeat_count + 1):
                observation, reward, done, info = self.env.step(action)
                total += reward
                if done:
                    break
            return observation, total, done, info

    return SkipWrapper
