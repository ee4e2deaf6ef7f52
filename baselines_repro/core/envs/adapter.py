"""The one place that knows how environments differ: Gymnasium's, gym's, dm_control's and the old four-value ones."""

import contextlib
import copy
import importlib
import inspect
import io
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.envs.registration import EnvSpec
from numpy.typing import ArrayLike

from baselines_repro.core.envs.outputs import (
    PLAIN_REWARDS,
    as_ending,
    as_reward,
    check_observation,
    check_step_result,
    check_whole,
)
from baselines_repro.core.errors import UsageError, import_extra
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import as_gymnasium

Step = tuple[Any, Any, bool, bool, dict[str, Any]]
Reset = tuple[Any, dict[str, Any]]


def layers(env: object) -> Iterator[Any]:
    """An environment's wrappers from the outside in, and then the task itself."""
    while env is not None:
        yield env
        inner = vars(env).get("env")
        is_wrapper = isinstance(env, Adapter) or any(kind.__name__ == "Wrapper" for kind in type(env).__mro__)
        env = inner if is_wrapper else None


def home_class(task: object) -> type:
    """A task's class. The launcher's stock classes count as the ones of Gymnasium's that they extend."""
    return vars(type(task)).get("_stands_for", type(task))


class Adapter(Env):
    """Any environment behind Gymnasium's interface, with the old `seed`, `render(mode)` and attribute look-up."""

    _next_seed: int | None = None
    _seeded = _reset_takes_seed = False
    _old_style = False  # Whether what is inside answers with four values. It is known after a reset or a step.

    def __init__(self, env: Any) -> None:
        self._given = env
        if hasattr(env, "observation_spec") and not hasattr(env, "observation_space"):
            env = from_dm_control(env)
        if not all(hasattr(env, name) for name in ("step", "reset", "observation_space", "action_space")):
            raise UsageError(
                f"{env!r} is not an environment: it needs step, reset, observation_space and action_space. "
                "Make one with gymnasium.make(ID)."
            )
        self.env = env
        self.observation_space = as_gymnasium(env.observation_space)
        self.action_space = as_gymnasium(env.action_space)
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env, "render_mode", None)
        self._old_style = _has_old_gym(env)
        takes_seed = (_takes(layer.reset, "seed") for layer in _foreign_layers(env))
        self._reset_takes_seed = not self._old_style and all(takes_seed)
        _mend_gym(env)

    def step(self, action: ArrayLike) -> Step:
        """`info` is a copy, since wrappers write in it and a task may give the same dictionary at every step."""
        result = self.env.step(action)
        if type(result) is not tuple or len(result) not in (4, 5) or type(result[-1]) is not dict:
            check_step_result(result)
        elif len(result) == 5 and type(result[1]) in PLAIN_REWARDS and type(result[2]) is not np.ndarray:
            return result[0], result[1], result[2], result[3], {**result[4]}
        if len(result) == 4:
            observation, reward, terminated, info = result
            self._old_style, terminated = True, as_ending(terminated)
            truncated = terminated and isinstance(info, dict) and info.get("TimeLimit.truncated")
            terminated = terminated and not truncated
        else:
            observation, reward, terminated, truncated, info = result
        reward = reward if type(reward) in PLAIN_REWARDS else as_reward(reward, self.action_space)
        return observation, reward, as_ending(terminated), as_ending(truncated), {} if info is None else copy.copy(info)

    def reset(self, *, seed: int | None = None, **kwargs: Any) -> Reset:
        if seed is not None:
            self.seed(seed)
        if kwargs.get("options", ...) is None:
            del kwargs["options"]
        if self._next_seed is not None:
            kwargs["seed"], self._next_seed = self._next_seed, None
        result = self.env.reset(**kwargs)
        self._old_style = not self._is_observation_and_info(result)
        return (result, {}) if self._old_style else result

    def _is_observation_and_info(self, result: object) -> bool:
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            return False
        space = self.observation_space
        could_be_observation = isinstance(space, spaces.Tuple) and len(space) == 2 and isinstance(space[1], spaces.Dict)
        return not (could_be_observation and result in space)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Seed the task: at the next `reset`, or at once if it is from before `reset` took a seed."""
        if seed is not None:
            self._seeded = True
            if self._reset_takes_seed:
                self._next_seed = int(seed)
            elif old_seed := next((layer.seed for layer in layers(self.env) if hasattr(layer, "seed")), None):
                old_seed(int(seed))
            elif hasattr(type(self.unwrapped), "np_random"):
                self.unwrapped.np_random = np.random.default_rng(seed)  # A wrapper's `reset` is in the way.
        return [seed]

    def seed_if_unseeded(self, seed: int) -> None:
        """Seed a task that nobody has seeded, so that a seed the user gave it is never replaced."""
        if not any(map(_may_be_seeded, layers(self))):
            self.seed(seed)

    def render(self, mode: str | None = None, **kwargs: object) -> Any:
        task = self.unwrapped
        drawer = self.env if _has_old_gym(self.env) else task  # The old gym's wrappers pass the mode on.
        if "mode" in inspect.signature(drawer.render).parameters:
            return drawer.render(mode=mode or self.render_mode or "human", **kwargs)
        made_with = getattr(task, "render_mode", None)
        if made_with is not None and mode in (None, made_with):
            return self.env.render(**kwargs)
        task.render_mode = mode or "human"
        try:
            return task.render(**kwargs)
        finally:
            task.render_mode = made_with

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    @property
    def spec(self) -> Any:
        return getattr(self.env, "spec", None) or getattr(self.unwrapped, "spec", None)

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self.unwrapped.spec = spec

    @property
    def np_random(self) -> np.random.Generator:
        return self.unwrapped.np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.unwrapped.np_random = generator

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") and name != "env":
            for layer in layers(self.env):
                if hasattr(layer, name):
                    return getattr(layer, name)
        raise AttributeError(f"{type(self).__name__} and what it wraps have no attribute {name!r}")

    def set_wrapper_attr(self, name: str, value: object, *, force: bool = True) -> bool:
        """Set an attribute on the outermost layer that has it, else on the task."""
        owner = next((layer for layer in layers(self.env) if name in dir(layer)), None)
        if owner is not None or force:
            setattr(self.unwrapped if owner is None else owner, name, value)
        return owner is not None or force

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{self.env}>"

    __str__ = __repr__


class Wrapper(Adapter):
    """Base of our wrappers. Each is written for Gymnasium's interface, and answers in that of whatever it wraps.

    Subclasses override `_step` and `_reset`, and reach the wrapped environment through `super()`.
    """

    # The constructor's arguments, which a saved policy records so that `evaluate` can make the wrapper again.
    settings: dict[str, Any]
    # The attributes that change as episodes go, which a resumed run restores.
    saved_attributes: tuple[str, ...] = ()

    def __init__(self, env: Env, **settings: object) -> None:
        super().__init__(env)
        self.settings = settings

    _step = Adapter.step
    _reset = Adapter.reset

    def step(self, action: ArrayLike) -> Any:
        result = self._step(action)
        if not self._old_style:
            return result
        observation, reward, terminated, truncated, info = result
        if truncated and not terminated:
            info["TimeLimit.truncated"] = True
        return observation, reward, terminated or truncated, info

    def reset(self, **kwargs: Any) -> Any:
        observation, info = self._reset(**kwargs)
        return observation if self._old_style else (observation, info)


class ObservationWrapper(Wrapper):
    def observation(self, observation: Nest) -> Any:
        raise NotImplementedError

    def _step(self, action: ArrayLike) -> Step:
        observation, reward, terminated, truncated, info = super()._step(action)
        if isinstance(info, dict) and "terminal_observation" in info:  # From a task that restarts by itself.
            info["terminal_observation"] = self.observation(info["terminal_observation"])
        return self.observation(observation), reward, terminated, truncated, info

    def _reset(self, **kwargs: Any) -> Reset:
        observation, info = super()._reset(**kwargs)
        return self.observation(observation), info


class RewardWrapper(Wrapper):
    def reward(self, reward: float) -> float:
        raise NotImplementedError

    def _step(self, action: ArrayLike) -> Step:
        observation, reward, terminated, truncated, info = super()._step(action)
        return observation, self.reward(reward), terminated, truncated, info


class FlattenObservation(ObservationWrapper):
    """Joins the parts of a Dict or Tuple observation into one vector."""

    _keys: Sequence[str] = ()  # For a pickle that has none.

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._nested_space = self.observation_space
        self.observation_space = spaces.flatten_space(self._nested_space)
        parts = self._nested_space.spaces if type(self._nested_space) is spaces.Dict else {}
        dtype = self.observation_space.dtype
        is_plain = all(
            type(part) is spaces.Box and part.dtype == dtype and dtype.kind == "f" for part in parts.values()
        )
        self._keys = list(parts) if is_plain else []  # Parts that need only joining, as dm_control's do.

    def observation(self, observation: Any) -> Any:
        try:
            if self._keys:
                return np.concatenate(
                    [observation[key] for key in self._keys], None, dtype=self.observation_space.dtype, casting="unsafe"
                )
            check_whole(self._nested_space, observation)
            return spaces.flatten(self._nested_space, observation)
        except (ValueError, TypeError, LookupError):
            check_observation(self._nested_space, observation, "step or reset")
            raise


def import_shimmy(purpose: str) -> ModuleType:
    """Gymnasium's bridge to dm_control. Importing it registers the `dm_control/` ids."""
    import_extra("dm_control", "dm-control", purpose)
    # It imports gym where that is installed, and GLFW, whose notices do not concern the user. Only gym is redirected:
    # dm_control sets up `logging`, which would keep the stand-in for good.
    with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(ImportError):
        importlib.import_module("gym")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="glfw")
        return import_extra("shimmy", "dm-control", purpose)


def from_dm_control(env: object, flatten: bool = True) -> Env:
    """Convert an object such as `humanoid_CMU.stand()`. With `flatten=False` its observations stay a dictionary."""
    converted = import_shimmy("A dm_control environment").DmControlCompatibilityV0(env)
    return FlattenObservation(converted) if flatten else converted


def _foreign_layers(env: Env) -> Iterator[Any]:
    """The layers down to the next adapter, which takes a seed whatever is below it."""
    for layer in layers(env):
        yield layer
        if isinstance(layer, Adapter):
            return


def method_of(env: Adapter, name: str) -> Any:
    """What a batch's `env_method` calls. An old script expects its task's own `reset` and `step`, in the old form."""
    return getattr(env._given if name in ("reset", "step") and _has_old_gym(env) else env, name)


def _has_old_gym(env: Env) -> bool:
    """Whether any layer derives from the launcher's `gym.Env`, other than our own wrappers, which all do there."""
    return any(hasattr(type(layer), "_is_old_gym") and not isinstance(layer, Adapter) for layer in layers(env))


def _may_be_seeded(layer: Any) -> bool:
    if isinstance(layer, Adapter):
        return layer._seeded or not layer._reset_takes_seed
    if getattr(type(layer), "np_random", None) is Env.np_random:
        # Left alone, Gymnasium seeds a task with 128 bits of entropy.
        return layer._np_random_seed is not None and layer._np_random_seed < 2**64
    if type(layer).__name__ == "DmControlCompatibilityV0":
        # So does NumPy the task's RandomState, and it keeps that entropy until a seed is given.
        generator = getattr(getattr(layer, "np_random", None), "_bit_generator", None)
        return getattr(getattr(generator, "seed_seq", None), "entropy", 0) < 2**64
    return vars(layer).get("_np_random") is not None or "_env" in vars(layer)  # The last may hide a seeded task.


def _takes(function: Callable[..., object], name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())


class _NumPyWithFloatAlias:
    float_ = np.float64

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


def _mend_gym(env: Env) -> None:
    """gym 0.26 uses two names that NumPy 2 dropped: one in its checker's first step, one in Acrobot."""
    for layer in layers(env):
        module = type(layer).__module__
        if module == "gym.wrappers.env_checker":
            layer.checked_step = True
        elif module == "gym.envs.classic_control.acrobot":
            sys.modules[module].np = _NumPyWithFloatAlias()  # type: ignore[attr-defined]
