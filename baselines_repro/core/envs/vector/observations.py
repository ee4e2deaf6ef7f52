"""Vector wrappers that reshape observations."""

from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core.envs.vector.base import VecEnvObservationWrapper, VecEnvWrapper, VecStep
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import as_gymnasium, short_name


class VecFrameStack(VecEnvWrapper):
    """The last `nstack` observations, joined along their last axis. Those from before the episode began are zeros."""

    def __init__(self, venv: Any, nstack: int) -> None:
        inner = as_gymnasium(venv.observation_space)
        if not isinstance(inner, spaces.Box):
            raise UsageError(f"VecFrameStack needs Box observations, not {short_name(inner)}.")
        stacked: Any = spaces.Box(np.tile(inner.low, nstack), np.tile(inner.high, nstack), dtype=inner.dtype.type)
        super().__init__(venv, stacked)
        self.nstack = nstack
        self.stackedobs = self._previous = np.zeros((self.num_envs, *stacked.shape), stacked.dtype)

    def reset(self) -> np.ndarray:
        self.stackedobs = _push(np.zeros_like(self.stackedobs), self.venv.reset())
        return self.stackedobs

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = self.venv.step_wait()
        self._previous = self.stackedobs
        self.stackedobs = _push(self._previous, observations)
        self.stackedobs[np.asarray(dones, bool), ..., : -observations.shape[-1]] = 0
        for index, info in enumerate(infos):
            if "terminal_observation" in info:  # Stable Baselines' batches put it there.
                info["terminal_observation"] = _push(self._previous[index], info["terminal_observation"])
        return self.stackedobs, rewards, dones, infos

    @property
    def final_observations(self) -> dict[int, np.ndarray]:
        return {index: _push(self._previous[index], final) for index, final in self.venv.final_observations.items()}

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "stack": self.stackedobs.copy()}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        self.stackedobs = state["stack"].copy()
        return super().load_state_dict(state)


def _push(stack: np.ndarray, newest: np.ndarray) -> np.ndarray:
    """A new stack, without the oldest observation."""
    width = newest.shape[-1]
    pushed = np.empty(stack.shape, stack.dtype)
    # Shifting the flat array is one block copy. What spills between rows lands where the newest is then written.
    pushed.reshape(-1)[:-width] = stack.reshape(-1)[width:]
    pushed[..., -width:] = newest
    return pushed


class VecExtractDictObs(VecEnvObservationWrapper):
    """One key of a Dict observation."""

    def __init__(self, venv: Any, key: str) -> None:
        super().__init__(venv, as_gymnasium(venv.observation_space)[key])
        self.key = key

    def process(self, obs: Nest) -> Nest:
        return obs[self.key]

    @property
    def final_observations(self) -> dict[int, Nest]:
        return {index: final[self.key] for index, final in self.venv.final_observations.items()}
