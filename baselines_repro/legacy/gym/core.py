"""`gym.core`: the classes that users' environments and wrappers derive from."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from baselines_repro.core.envs import adapter
from baselines_repro.legacy.gym import error, spaces

__all__ = ["ActionWrapper", "Env", "GoalEnv", "ObservationWrapper", "RewardWrapper", "Wrapper"]

__version__ = "0.15.7"  # The last that Baselines accepted.

OldStep = tuple[Any, Any, bool, dict[str, Any]]

# Until 0.9.5, a subclass wrote these with an underscore in front.
_OF_EVERY_ENV = ("step", "reset", "render", "close", "seed")
_ONCE_PRIVATE = (*_OF_EVERY_ENV, "observation", "reward", "action", "reverse_action")


class Env:
    """`reset` gives an observation, `step` gives (observation, reward, done, info), and `seed` seeds at once."""

    metadata: Any = {"render.modes": []}  # noqa: RUF012
    reward_range: Any = (-float("inf"), float("inf"))
    spec: Any = None
    action_space: Any = None
    observation_space: Any = None
    _is_old_gym = True  # For the adapter.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in _ONCE_PRIVATE:
            earlier = getattr(cls, f"_{name}", None)
            if _is_ours(cls) and name in _OF_EVERY_ENV and (earlier is None or _is_ours(earlier)):
                setattr(cls, f"_{name}", getattr(cls, name))  # Scripts called them too, as in `env._seed(0)`.
            elif _is_ours(getattr(cls, name, None)) and inspect.isfunction(earlier) and _is_users(earlier):
                ours = next(base for base in cls.__mro__ if _is_ours(base) and name in vars(base))
                setattr(ours, f"_{name}", vars(ours)[name])  # For `super()._step(action)`.
                setattr(cls, name, _calling(name, earlier))
            elif name in ("step", "reset") and _is_ours(earlier) and _supersedes(getattr(cls, name), f"_{name}"):
                setattr(cls, f"_{name}", _Absent())

    def step(self, action: Any) -> OldStep:
        raise NotImplementedError(f"{type(self).__name__} has no step method.")

    def reset(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no reset method.")

    def render(self, mode: str = "human", close: bool = False) -> Any:
        if not close:
            raise NotImplementedError(f"{type(self).__name__} has no render method.")

    def close(self) -> None:
        """There is nothing to release."""

    def seed(self, seed: int | None = None) -> list:
        """The seeds of the generators, of which there are none here."""
        return []

    @property
    def unwrapped(self) -> Any:
        return self

    def __str__(self) -> str:
        name = type(self).__name__
        return f"<{name} instance>" if self.spec is None else f"<{name}<{self.spec.id}>>"

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _is_ours(definition: Any) -> bool:
    return getattr(definition, "__module__", "").startswith(f"{__package__}.")


def _is_users(definition: Any) -> bool:
    return not definition.__module__.startswith(("baselines_repro.", "gymnasium."))


def _supersedes(method: Any, earlier: str) -> bool:
    """Whether a method is the user's, and does without the one with an underscore."""
    return inspect.isfunction(method) and _is_users(method) and earlier not in method.__code__.co_names


class _Absent:
    """Copies of the `make` of 2018 replace `step` and `reset` with `_step` and `_reset`, if a task has both."""

    def __get__(self, env: Any, owner: type) -> Any:
        raise AttributeError(f"{owner.__name__} has its own step or reset. Call that, without the underscore.")


def _calling(name: str, earlier: Callable[..., Any]) -> Callable[..., Any]:
    """The public method for a class that has only the one with an underscore."""
    if name == "render" and "close" in inspect.signature(earlier).parameters:
        return lambda self, mode="human", close=False: earlier(self, mode=mode, close=close)
    if name == "seed":
        return lambda self, seed=None: earlier(self, seed)
    return lambda self, *args, **kwargs: earlier(self, *args, **kwargs)


class GoalEnv(Env):
    """A task whose observations hold a goal, and that can give the reward for any other."""

    def reset(self) -> Any:
        space, keys = self.observation_space, ("observation", "achieved_goal", "desired_goal")
        if not (isinstance(space, spaces.Dict) and all(key in space.spaces for key in keys)):
            raise error.Error(f"A GoalEnv's observation_space is a Dict of {', '.join(keys)}, but this is {space}.")

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no compute_reward method.")


def _by_position(compute_reward: Callable[..., Any], achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
    """A wrapper took these names, whatever its task called them. Fetch's second is `goal`."""
    return compute_reward(achieved_goal, desired_goal, info)


class _Inner:
    """An attribute that is the wrapped environment's until it is assigned, and that `Env` would otherwise answer."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, wrapper: Any, owner: type) -> Any:
        return getattr(Env if wrapper is None else wrapper.env, self._name)


class Wrapper(Env):
    """Passes everything on to `env`. Setting that is all that a subclass's constructor must do."""

    action_space = _Inner()
    observation_space = _Inner()
    reward_range = _Inner()
    metadata = _Inner()
    spec = _Inner()

    def __init__(self, env: Any = None) -> None:
        self.env = env
        for name in ("action_space", "observation_space", "reward_range", "metadata"):
            # Copied, since scripts change one wrapper's spaces after putting another around it.
            if hasattr(env, name) and not isinstance(inspect.getattr_static(self, name), property):
                setattr(self, name, getattr(env, name))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "env":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        found = getattr(self.env, name)
        return functools.partial(_by_position, found) if name == "compute_reward" else found

    @classmethod
    def class_name(cls) -> str:
        return cls.__name__

    def step(self, action: Any) -> OldStep:
        return self.env.step(action)

    def reset(self, **kwargs: Any) -> Any:
        return self.env.reset(**kwargs)

    def render(self, mode: str = "human", *args: Any, **kwargs: Any) -> Any:
        return self.env.render(mode, *args, **kwargs)

    def close(self) -> None:
        return self.env.close()

    def seed(self, seed: int | None = None) -> list:
        return self.env.seed(seed)

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{self.env}>"

    __str__ = __repr__


class ObservationWrapper(Wrapper):
    def reset(self, **kwargs: Any) -> Any:
        return self.observation(self.env.reset(**kwargs))

    def step(self, action: Any) -> OldStep:
        observation, reward, done, info = self.env.step(action)
        return self.observation(observation), reward, done, info

    def observation(self, observation: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no observation method.")


class RewardWrapper(Wrapper):
    def step(self, action: Any) -> OldStep:
        observation, reward, done, info = self.env.step(action)
        return observation, self.reward(reward), done, info

    def reward(self, reward: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no reward method.")


class ActionWrapper(Wrapper):
    def step(self, action: Any) -> OldStep:
        return self.env.step(self.action(action))

    def action(self, action: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no action method.")

    def reverse_action(self, action: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no reverse_action method.")


# Monitor and the Atari wrappers were gym's wrappers, and scripts check that. These bases come last, so they override
# nothing. Registering with an abstract base would do too, but would force its metaclass on every user's environment.
adapter.Wrapper.__bases__ += (Wrapper,)
adapter.ObservationWrapper.__bases__ += (ObservationWrapper,)
adapter.RewardWrapper.__bases__ += (RewardWrapper,)
