"""Vector wrappers that reshape observations."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from baselines_repro.core import settings as check
from baselines_repro.core.envs.vector.base import VecEnv, VecEnvObservationWrapper, VecEnvWrapper, VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import has_mask, mask_of, with_mask, without_mask
from baselines_repro.core.nests import Nest, NestOf, is_nested, leaves, map_nest, nest_from_leaves
from baselines_repro.core.spaces import (
    as_gymnasium,
    by_key,
    is_picture,
    nest_space,
    picture_axes,
    short_name,
    space_nest,
)

_MOST_FRAMES = 1000
_ENDING = "terminal_observation"  # where in `info` Stable Baselines' batches put an episode's last observation


def with_endings(infos: Sequence[dict[str, Any]], convert: Callable[[int, Nest], Nest]) -> list[dict[str, Any]]:
    """The infos as a wrapper hands them on, with `convert(index, observation)` for each episode's last observation."""
    return [
        {**info, _ENDING: convert(index, info[_ENDING])} if _ENDING in info else info
        for index, info in enumerate(infos)
    ]


class VecFrameStack(VecEnvWrapper):
    """The last `nstack` observations, joined along their last axis. Those from before the episode began are zeros.

    Of a Dict or Tuple every part is stacked but an action mask, or with `nstack` such as {"camera": 4} only those.
    An image among them is stacked along its channels, and it or a number gains a last axis if it has none.
    """

    def __init__(self, venv: VecEnv, nstack: int | Mapping[Any, int]) -> None:
        self._stacks = _stacks_for(space_nest(as_gymnasium(venv.observation_space)), nstack)
        super().__init__(venv, nest_space(map_nest(lambda stack: stack.space, self._stacks)))
        self.nstack = dict(nstack) if isinstance(nstack, Mapping) else nstack
        self.depth = max(stack.count for stack in leaves(self._stacks))
        self.stackedobs = self._previous = self._blanks()

    def _blanks(self) -> Nest:
        return map_nest(lambda stack: stack.blank(self.num_envs), self._stacks)

    def reset(self) -> Nest:
        self.stackedobs = map_nest(_Stack.push, self._stacks, self._blanks(), self.venv.reset())
        return self.stackedobs

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = self.venv.step_wait()
        self._previous, ended = self.stackedobs, np.flatnonzero(dones)
        self.stackedobs = map_nest(
            lambda stack, *both: stack.push(*both, ended), self._stacks, self._previous, observations
        )
        return self.stackedobs, rewards, dones, with_endings(infos, self._ending)

    def _ending(self, index: int, final: Nest) -> Nest:
        return map_nest(lambda stack, old, new: stack.push(old[index], new), self._stacks, self._previous, final)

    @property
    def final_observations(self) -> dict[int, Nest]:
        return {index: self._ending(index, final) for index, final in self.venv.final_observations.items()}

    def newest(self, stacked: Nest) -> Nest:
        """What the inner environment gave last, from a batch of stacks."""
        return map_nest(_Stack.newest, self._stacks, stacked)

    def stack_sequence(self, frames: Nest) -> Nest:
        """The stack after each of one episode's inner observations. [L, ...] -> [L, ...]. It changes no state."""
        return map_nest(_Stack.sequence, self._stacks, frames)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "stack": map_nest(np.copy, self.stackedobs)}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        self.stackedobs = map_nest(np.copy, state["stack"])
        return super().load_state_dict(state)


class _Stack:
    """How one part is stacked. Flattened, it is runs of `count` frames of `width` numbers each, oldest first."""

    def __init__(self, part: Any, count: int, by_channels: bool) -> None:
        self.count = count = check.count("The number of frames to stack", count, most=_MOST_FRAMES)
        self._part = part
        shape, axes = part.shape, picture_axes(part.shape) if by_channels and is_picture(part) else None
        if not shape or (axes and len(shape) == 2):
            self._width, shape = 1, (*shape, count)
        elif axes and axes[1] == len(shape) - 1:
            self._width, shape = math.prod(shape), (shape[0] * count, *shape[1:])
        else:
            self._width, shape = shape[-1], (*shape[:-1], shape[-1] * count)
        self.space = part if count == 1 else self._stacked_space(part, shape)

    def _stacked_space(self, part: Any, shape: tuple[int, ...]) -> Any:
        def repeated(values: ArrayLike) -> np.ndarray:
            return np.tile(np.reshape(values, (-1, self._width)), self.count).reshape(shape)

        if isinstance(part, spaces.Box):
            return spaces.Box(repeated(part.low), repeated(part.high), dtype=part.dtype.type)
        if isinstance(part, spaces.MultiBinary):
            return spaces.MultiBinary(shape)
        sizes = part.n if isinstance(part, spaces.Discrete) else part.nvec
        return spaces.MultiDiscrete(repeated(sizes), start=repeated(part.start))

    def blank(self, rows: int) -> np.ndarray:
        return np.full((rows, *self.space.shape), getattr(self.space, "start", 0), self.space.dtype)

    def push(self, stack: np.ndarray, newest: ArrayLike, restarted: np.ndarray | tuple[()] = ()) -> np.ndarray:
        """A new stack, without the oldest frame. The rows that have `restarted` have only the newest."""
        if self.count == 1:
            return np.array(newest)
        pushed, width = np.empty(stack.shape, stack.dtype), self._width
        # Shifting the flat array is one block copy. What spills between runs lands where the newest is then written.
        pushed.reshape(-1)[:-width] = stack.reshape(-1)[width:]
        if len(restarted):
            pushed[restarted] = self.blank(1)
        pushed.reshape(-1, self.count * width)[:, -width:] = np.reshape(newest, (-1, width))
        return pushed

    def newest(self, stacks: np.ndarray) -> np.ndarray:
        return stacks.reshape(-1, self.count * self._width)[:, -self._width :].reshape(-1, *self._part.shape)

    def sequence(self, frames: np.ndarray) -> np.ndarray:
        return np.stack(list(itertools.accumulate(frames, self.push, initial=self.blank(1)[0, ...]))[1:])


def _stacks_for(parts: Any, nstack: int | Mapping[Any, int]) -> NestOf[_Stack]:
    if has_mask(parts):
        return with_mask(_stacks_for(without_mask(parts), nstack), _Stack(mask_of(parts), 1, False))
    if not is_nested(parts):
        if isinstance(nstack, Mapping):
            raise UsageError(f"The observation, {short_name(parts)}, has no keys. Give one number of frames to stack.")
        return _Stack(parts, nstack, by_channels=False)
    if not isinstance(nstack, Mapping):
        return map_nest(lambda part: _Stack(part, nstack, True), parts)
    chosen = by_key(parts, nstack, "The frame stack").items()
    stacks = {f"/{path}": _Stack(part, 1 if count is None else count, True) for path, (part, count) in chosen}
    return nest_from_leaves(parts, stacks, "")


class VecExtractDictObs(VecEnvObservationWrapper):
    """One key of a Dict observation. An action mask stays beside it."""

    def __init__(self, venv: VecEnv, key: str) -> None:
        self.key = key
        super().__init__(venv, self._extracted(as_gymnasium(venv.observation_space)))

    def _extracted(self, whole: Any) -> Any:
        """Of a space or an observation."""
        return with_mask(whole[self.key], mask_of(whole)) if has_mask(whole) else whole[self.key]

    def process(self, obs: Nest) -> Nest:
        return self._extracted(obs)

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = super().step_wait()
        return observations, rewards, dones, with_endings(infos, lambda _, final: self._extracted(final))

    @property
    def final_observations(self) -> dict[int, Nest]:
        return {index: self._extracted(final) for index, final in self.venv.final_observations.items()}
