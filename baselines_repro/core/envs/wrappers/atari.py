"""DeepMind's preprocessing of Atari games (Mnih et al. 2015), as both originals did it."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker
from numpy.typing import ArrayLike, DTypeLike

from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.adapter import (
    ObservationWrapper,
    Reset,
    RewardWrapper,
    Step,
    Wrapper,
    home_class,
    layers,
)
from baselines_repro.core.envs.patches import is_unpatched
from baselines_repro.core.envs.wrappers.basic import TimeLimit
from baselines_repro.core.errors import UsageError, import_extra
from baselines_repro.core.nests import Nest

_NOOP, _FIRE, _AFTER_FIRE = 0, 1, 2


class NoopResetEnv(Wrapper):
    """Starts each game with 1 to `noop_max` frames of doing nothing, so that games differ."""

    def __init__(self, env: Env, noop_max: int = 30) -> None:
        super().__init__(env, noop_max=noop_max)
        self.noop_max = noop_max
        self.override_num_noops: int | None = None

    def _reset(self, **kwargs: Any) -> Reset:
        observation, info = super()._reset(**kwargs)
        for _ in range(self.override_num_noops or self.np_random.integers(1, self.noop_max + 1)):
            observation, _, terminated, truncated, info = super()._step(_NOOP)
            if terminated or truncated:
                observation, info = super()._reset()
        return observation, info


class FireResetEnv(Wrapper):
    """Presses FIRE after a reset, for games that wait for it."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)

    def _reset(self, **kwargs: Any) -> Reset:
        super()._reset(**kwargs)
        for action in (_FIRE, _AFTER_FIRE):
            observation, _, terminated, truncated, info = super()._step(action)
            if terminated or truncated:
                observation, info = super()._reset()
        return observation, info


class EpisodicLifeEnv(Wrapper):
    """Ends an episode at each lost life, but restarts the game only when it is over."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.lives = 0
        self.was_real_done = True

    def _step(self, action: ArrayLike) -> Step:
        observation, reward, terminated, truncated, info = super()._step(action)
        self.was_real_done = terminated or truncated
        lives = self.unwrapped.ale.lives()
        # Some games show no lives for a few frames before they end; that is left to the game's own ending.
        lost_life, self.lives = 0 < lives < self.lives, lives
        return observation, reward, terminated or lost_life, truncated, info

    def _reset(self, **kwargs: Any) -> Reset:
        restart = self.was_real_done or kwargs.get("seed") is not None
        if not restart:
            observation, _, terminated, truncated, info = super()._step(_NOOP)
            restart = terminated or truncated
        if restart:
            observation, info = super()._reset(**kwargs)
        self.lives = self.unwrapped.ale.lives()
        return observation, info


class MaxAndSkipEnv(Wrapper):
    """Repeats an action `skip` times, and shows the brighter of the last two frames, since sprites flicker."""

    def __init__(self, env: Env, skip: int = 4) -> None:
        super().__init__(env, skip=skip)
        self._skip = skip
        self._last_two = [np.zeros(self.observation_space.shape or (), np.uint8)] * 2

    def _step(self, action: ArrayLike) -> Step:
        total, (game, limit) = 0.0, self._bare_game()
        for frames_left in reversed(range(self._skip)):
            if frames_left >= 2 and game is not None and _count_unseen_frame(limit):
                # Nobody sees this frame, so it need not be drawn.
                total += game.ale.act(game._action_set[np.asarray(action).item()], 1.0)
                if not game.ale.game_over():
                    continue
                endings = game.ale.game_over(with_truncation=False), game.ale.game_truncated()
                return np.maximum(*self._last_two), total, *endings, game._get_info()
            observation, reward, terminated, truncated, info = super()._step(action)
            if frames_left < 2:
                self._last_two[frames_left] = observation.copy()
            total += reward
            if terminated or truncated:
                break
        return np.maximum(*self._last_two), total, terminated, truncated, info

    def _bare_game(self) -> tuple[Any, Any]:
        """The game and the old gym's time limit, unless some code on the way would notice a frame being played."""
        *wrappers, game = inside = list(layers(self.env))
        limit = next((own for own in wrappers if "_is_old_time_limit" in vars(type(own))), None)
        is_unobserved = all(
            own is limit or type(own) in (NoopResetEnv, OrderEnforcing, PassiveEnvChecker) for own in wrappers
        )
        is_ales = home_class(game).__module__ == "ale_py.env" and game._frameskip == 1 and not game.continuous
        if not (is_unobserved and is_ales and type(self) is MaxAndSkipEnv):
            return None, None
        is_stock = is_unpatched(self, "_step", kind=Wrapper) and all(is_unpatched(layer, "step") for layer in inside)
        return (game, limit) if is_stock else (None, None)


def _count_unseen_frame(limit: Any) -> bool:
    """Add a frame to the old gym's time limit. The last one is refused, so that the limit ends the game itself."""
    if limit:
        if limit._elapsed_steps + 1 >= (limit._max_episode_steps or np.inf):
            return False
        limit._elapsed_steps += 1
    return True


class ClipRewardEnv(RewardWrapper):
    """Keeps only the sign of each reward."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)

    def reward(self, reward: float) -> float:
        return np.sign(reward)


class WarpFrame(ObservationWrapper):
    """Shrinks RGB frames, and turns them grey. `dict_space_key` names the frame in a Dict observation."""

    def __init__(
        self, env: Env, width: int = 84, height: int = 84, grayscale: bool = True, dict_space_key: str | None = None
    ) -> None:
        super().__init__(env, width=width, height=height, grayscale=grayscale, dict_space_key=dict_space_key)
        self._size, self._grayscale, self._key = (width, height), grayscale, dict_space_key
        self._cv2 = import_extra("cv2", "atari", "Resizing frames")
        inner: Any = self.observation_space
        original = inner if dict_space_key is None else inner[dict_space_key]
        if original.dtype != np.uint8 or len(original.shape) != 3:
            raise UsageError(f"WarpFrame needs uint8 RGB frames, but the task gives {original}.")
        warped = spaces.Box(0, 255, (height, width, 1 if grayscale else 3), np.uint8)
        self.observation_space = warped if dict_space_key is None else spaces.Dict({**inner, dict_space_key: warped})

    def observation(self, obs: Any) -> Any:
        frame = obs if self._key is None else obs[self._key]
        if self._grayscale:
            frame = self._cv2.cvtColor(frame, self._cv2.COLOR_RGB2GRAY)
        frame = np.atleast_3d(self._cv2.resize(frame, self._size, interpolation=self._cv2.INTER_AREA))
        return frame if self._key is None else {**obs, self._key: frame}


class LazyFrames:
    """Frames that are joined only when read, so that a replay buffer holds each frame once."""

    def __init__(self, frames: Sequence[np.ndarray]) -> None:
        self._frames = frames

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate(self._frames, axis=-1).astype(dtype or self._frames[0].dtype, copy=False)

    def __len__(self) -> int:
        return len(self._frames[0])

    def __getitem__(self, i: int | slice | tuple) -> np.ndarray:
        return np.asarray(self)[i]

    def count(self) -> int:
        return sum(frame.shape[-1] for frame in self._frames)

    def frame(self, i: int) -> np.ndarray:
        return self[..., i]


class FrameStack(Wrapper):
    """The last `k` frames, joined along the channels."""

    def __init__(self, env: Env, k: int) -> None:
        super().__init__(env, k=k)
        self.k = k
        self.frames: deque[np.ndarray] = deque(maxlen=k)
        inner: Any = self.observation_space
        self.observation_space = spaces.Box(np.tile(inner.low, k), np.tile(inner.high, k), dtype=inner.dtype)

    def _step(self, action: ArrayLike) -> Step:
        observation, reward, terminated, truncated, info = super()._step(action)
        self.frames.append(np.array(observation))  # A task may give the same array at every step.
        return self._get_ob(), reward, terminated, truncated, info

    def _reset(self, **kwargs: Any) -> Reset:
        observation, info = super()._reset(**kwargs)
        self.frames.extend([np.array(observation)] * self.k)
        return self._get_ob(), info

    def _get_ob(self) -> Any:
        """Subclasses override this, to join the frames another way."""
        return LazyFrames(list(self.frames))


class ScaledFloatFrame(ObservationWrapper):
    """Frames as floats from 0 to 1, which take four times the memory."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.observation_space = spaces.Box(0.0, 1.0, self.observation_space.shape, np.float32)

    def observation(self, observation: Nest) -> np.ndarray:
        return np.asarray(observation, np.float32) / 255.0


def make_atari(
    env_id: str,
    max_episode_steps: int | None = None,
    *,
    env_kwargs: dict[str, Any] | None = None,
    wrappers: Sequence[str] = (),
) -> Env:
    """A game that starts with no-ops and shows every fourth frame. A Deterministic id keeps its own count."""
    env = catalogue.make(env_id, {"frameskip": 1, **(env_kwargs or {})}, wrappers)
    skip = catalogue.find_spec(env_id).kwargs.get("frameskip", 4) if "Deterministic" in env_id else 4
    env = MaxAndSkipEnv(NoopResetEnv(env), skip)
    return env if max_episode_steps is None else TimeLimit(env, max_episode_steps)


def wrap_deepmind(
    env: Any, episode_life: bool = True, clip_rewards: bool = True, frame_stack: bool = False, scale: bool = False
) -> Env:
    """The rest of the preprocessing, which changes episodes and rewards and so goes outside a Monitor."""
    if episode_life:
        env = EpisodicLifeEnv(env)
    if "FIRE" in env.unwrapped.get_action_meanings():
        env = FireResetEnv(env)
    env = WarpFrame(env)
    if scale:
        env = ScaledFloatFrame(env)
    if clip_rewards:
        env = ClipRewardEnv(env)
    return FrameStack(env, 4) if frame_stack else env
