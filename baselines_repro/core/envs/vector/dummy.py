"""Environments stepped one after another, in this process."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from numpy.typing import ArrayLike

from baselines_repro.core.envs.adapter import Adapter, method_of
from baselines_repro.core.envs.env_state import env_state, restore_env
from baselines_repro.core.envs.masking import adapted
from baselines_repro.core.envs.outputs import check_observation, check_whole, without_ones
from baselines_repro.core.envs.vector.base import Actions, Indices, Result, VecEnv, VecStep, refuse_gymnasiums_batch
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import has_mask
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.spaces import space_nest


class DummyVecEnv(VecEnv):
    """The fastest choice unless a step takes a millisecond or so. `env_fns` are functions that each make one."""

    final_observations: dict[int, Nest]
    _final_observation_key: str | None = None  # Where in `info` a subclass wants an episode's last observation.
    _rewards_type: type[np.ndarray] = np.ndarray

    def __init__(self, env_fns: Sequence[Callable[[], Env]]) -> None:
        if not env_fns or not all(map(callable, env_fns)):
            raise UsageError("A vector environment takes a list of functions that each make one: [lambda: env].")
        self.envs: list[Any] = [make() for make in env_fns]
        self._adapted = [adapted(env) for env in self.envs]
        first = self._adapted[0]
        VecEnv.__init__(self, len(self.envs), first.observation_space, first.action_space)
        self.spec = first.spec
        self.actions: Any = None
        self.truncated = np.zeros(self.num_envs, bool)
        self.final_observations = {}
        self._parts = space_nest(self.observation_space)
        self._action_shape = self.action_space.shape or ()
        self._takes_integers = isinstance(self.action_space, spaces.Discrete)
        # Scripts read the last step from these. Subclasses that step `envs` themselves write them, and use `_save_obs`.
        self.buf_rews, self.buf_dones = np.zeros(self.num_envs, np.float32), np.zeros(self.num_envs, bool)
        self.buf_infos: list[dict[str, Any]] = [{} for _ in self.envs]
        self._saved: dict[int, Nest] = {}

    def _save_obs(self, env_idx: int, obs: Nest) -> None:
        self._saved[env_idx] = obs

    def _obs_from_buf(self) -> Nest:
        return self._batch([self._saved[index] for index in range(self.num_envs)])

    def reset(self) -> Nest:
        for index, env in enumerate(self.envs):  # Scripts put wrappers around the entries of `envs`.
            if env is not self._adapted[index]._given:
                seed, self._adapted[index] = self._adapted[index]._next_seed, adapted(env)
                self._adapted[index].seed(seed)
        observations = [env.reset()[0] for env in self._adapted]
        self._check(observations, "reset")
        return self._batch(observations)

    def step_async(self, actions: Actions) -> None:
        if self._takes_integers:
            actions = np.ravel(actions).tolist()  # Tasks that look an action up in a table refuse arrays.
        elif self.num_envs == 1 and getattr(actions, "shape", None) == self._action_shape:
            actions = [actions]
        self.actions = actions if len(actions) == self.num_envs else self._one_for_each(actions)

    def _one_for_each(self, actions: Actions) -> Actions:
        """Called when there are more actions than environments, or fewer."""
        raise UsageError(f"{self.num_envs} environments need as many actions, but got {len(actions)}.")

    def step_wait(self) -> VecStep:
        observations, rewards, infos = [], [], []
        dones = np.zeros(self.num_envs, bool)
        self.truncated, self.final_observations = dones.copy(), {}
        for index, env in enumerate(self._adapted):
            observation, reward, terminated, truncated, info = env.step(self.actions[index])
            if terminated or truncated:
                dones[index] = True
                self.truncated[index] = not terminated
                check_observation(self.observation_space, observation, "step", is_last=True)
                self.final_observations[index] = map_nest(_copy_as, self._parts, observation)
                if self._final_observation_key:
                    info[self._final_observation_key] = self.final_observations[index]
                observation = self._restart(index)
            observations.append(observation)
            rewards.append(reward)
            infos.append(info)
        self.buf_rews, self.buf_dones, self.buf_infos = np.array(rewards, np.float32), dones, infos
        return self._batch(observations), self.buf_rews.copy().view(self._rewards_type), dones.copy(), infos.copy()

    def _restart(self, index: int) -> Nest:
        observation = self._adapted[index].reset()[0]
        self._check([observation], "reset")
        return observation

    def _batch(self, observations: list[Nest]) -> Nest:
        try:
            if self._parts is self.observation_space:
                return _stack(self._parts, *observations)
            return map_nest(_stack, self._parts, *observations)
        except (ValueError, TypeError, LookupError, OverflowError):
            pass
        self._check(observations, "step")
        rows = [map_nest(_copy_as, self._parts, observation) for observation in observations]
        return map_nest(lambda *parts: np.stack(parts), *rows)

    def _check(self, observations: list[Nest], source: str) -> None:
        for observation in observations:
            check_observation(self.observation_space, observation, source)

    def env_method(
        self, method_name: str, *method_args: object, indices: Indices = None, **method_kwargs: object
    ) -> list:
        chosen = [self._adapted[index] for index in self._indices(indices)]
        return [method_of(env, method_name)(*method_args, **method_kwargs) for env in chosen]

    def map_envs(self, function: Callable[[Adapter], Result], indices: Indices = None) -> list[Result]:
        """Apply a function to each environment, in the process where it lives."""
        return [function(self._adapted[index]) for index in self._indices(indices)]

    def close_extras(self) -> None:
        self.env_method("close")

    def state_dict(self) -> dict[str, Any]:
        return {"envs": self.map_envs(env_state)}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        if any(saved is None for saved in state["envs"]):
            return False
        self.reset()
        for env, saved in zip(self._adapted, state["envs"], strict=True):
            restore_env(env, saved)
        return True


def _stack(space: Any, *values: object) -> np.ndarray:
    """A ValueError unless it is plain at a glance that the values fit."""
    batch = np.array(values, space.dtype if space.dtype.kind == "f" else None)
    if batch.dtype != space.dtype:
        check_whole(space, batch)
        batch = batch.astype(space.dtype)
    if batch.shape[1:] != space.shape:
        if without_ones(batch.shape[1:]) != without_ones(space.shape):
            raise ValueError("another shape")
        batch = batch.reshape(len(values), *space.shape)
    if isinstance(space, spaces.Discrete):
        states = batch.tolist()
        if states != list(values) or min(states) < space.start or max(states) >= int(space.start) + int(space.n):
            raise ValueError("not one of the states")
    return batch


def _copy_as(space: spaces.Box, values: ArrayLike) -> np.ndarray:
    return np.array(values, space.dtype).reshape(space.shape)


def as_vec_env(env: Any, vectorize: Callable[[list[Callable[[], Env]]], VecEnv] = DummyVecEnv) -> VecEnv:
    """A vector environment as it is, and a single environment as a batch of one."""
    refuse_gymnasiums_batch(env)
    if hasattr(env, "num_envs") and hasattr(type(env), "action_masks") and not has_mask(env.observation_space):
        raise UsageError(
            "The action_masks of a vector environment of your own cannot be honoured. Give its observations the key "
            "action_mask, or put the single environments in DummyVecEnv or SubprocVecEnv."
        )
    return env if hasattr(env, "num_envs") else vectorize([lambda: env])


def seed_if_unseeded(venv: VecEnv, seed: int) -> None:
    """Seed environment i with `seed + i`, unless it has been seeded or used, or is not in one of our batches."""
    if hasattr(venv, "map_envs"):
        for index in range(venv.num_envs):
            venv.env_method("seed_if_unseeded", seed + index, indices=index)
