"""`gym.make` and `gym.register`. Under the launcher, the core's catalogue makes its tasks here too."""

import copy
import functools
import importlib
import re
from collections.abc import ValuesView
from typing import Any

import gymnasium

from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.adapter import Adapter
from baselines_repro.core.envs.video import has_screen
from baselines_repro.core.errors import UsageError
from baselines_repro.legacy import finder
from baselines_repro.legacy.gym import error, logger
from baselines_repro.legacy.gym.core import Env, OldStep, Wrapper
from baselines_repro.legacy.gym.stock import THRESHOLDS, Stock, stock_tasks
from baselines_repro.legacy.gym.task import old_metadata
from baselines_repro.legacy.gym.time_limit import TimeLimit
from baselines_repro.stable_api.common.aliases import alias

__all__ = [
    "EnvRegistry",
    "EnvSpec",
    "env_id_re",
    "load",
    "make",
    "patch_deprecated_methods",
    "register",
    "registry",
    "spec",
]

env_id_re = re.compile(r"^(?:[\w:-]+\/)?([\w:.-]+)-v(\d+)$")
load = catalogue.import_named

_LIMIT_TAG = "wrapper_config.TimeLimit.max_episode_steps"


class EnvSpec:
    """How to make a task. It takes the arguments of every release, of which the last two only describe it."""

    _entry_point, _kwargs, timestep_limit = alias("entry_point"), alias("kwargs"), alias("max_episode_steps")
    _stock: Stock | None = None

    def __init__(
        self,
        id: str,
        entry_point: Any = None,
        reward_threshold: float | None = None,
        kwargs: dict[str, Any] | None = None,
        nondeterministic: bool = False,
        tags: dict[str, Any] | None = None,
        max_episode_steps: int | None = None,
        max_episode_seconds: float | None = None,
        timestep_limit: int | None = None,
        trials: int = 100,
        local_only: bool = False,
    ) -> None:
        if not (match := env_id_re.match(id)):
            raise error.Error(f"{id!r} cannot be an id. Write a name and a version, as in MyTask-v0.")
        self.id, self._env_name, self.entry_point, self.kwargs = id, match[1], entry_point, kwargs or {}
        self.reward_threshold, self.nondeterministic = reward_threshold, nondeterministic
        self.trials, self._local_only, self.tags = trials, local_only, dict(tags or {})
        self.max_episode_steps = max_episode_steps or timestep_limit or self.tags.get(_LIMIT_TAG)
        self.max_episode_seconds = max_episode_seconds
        self.tags[_LIMIT_TAG] = self.max_episode_steps

    def make(self, **kwargs: Any) -> Any:
        """The task, without its time limit."""
        if self.entry_point is None:
            raise error.Error(f"{self.id} was registered without an entry_point, so it cannot be made.")
        catalogue.prepare_family(self)
        own = copy.copy(self)
        own.kwargs = self.kwargs | kwargs
        env = (self.entry_point if callable(self.entry_point) else load(self.entry_point))(**own.kwargs)
        getattr(env, "unwrapped", env).spec = own
        return env

    def _make_limited(self, kwargs: dict[str, Any], max_episode_steps: int | None = None) -> Any:
        """The task in its time limit. As for Gymnasium, a limit of -1 is none."""
        env = task = self.make(**kwargs)
        limit = max_episode_steps or self.max_episode_steps
        if limit != -1 and (limit or self.max_episode_seconds) and not self.tags.get("vnc"):
            env = TimeLimit(task, limit, self.max_episode_seconds)
        if stock := self._stock:
            # A saved policy names today's task, so that it opens without the launcher. Scripts may drop the limit.
            made_from: dict[str, Any] = {"env": stock.todays_id, "env_kwargs": stock.changes | kwargs, "wrappers": []}
            env._made_from = made_from
            task._made_from = made_from | {"env_kwargs": made_from["env_kwargs"] | {"max_episode_steps": -1}}
        return env

    def __repr__(self) -> str:
        return f"EnvSpec({self.id})"


class _SpecInCopy(EnvSpec):
    """A task of the project's own copy of gym, for our algorithms to make from its id."""

    def _make_limited(self, kwargs: dict[str, Any], max_episode_steps: int | None = None) -> Any:
        env = importlib.import_module("gym").make(self.id, **kwargs)
        return env if max_episode_steps in (None, -1) else TimeLimit(env, max_episode_steps)


def _spec_in_copy(gym: Any, id: str) -> EnvSpec | None:
    try:
        own = gym.spec(id)
    except gym.error.Error:
        return None
    entry_point = getattr(own, "entry_point", None) or own._entry_point
    return _SpecInCopy(id, entry_point, max_episode_steps=getattr(own, "max_episode_steps", None))


def _stock_spec(stock: Stock) -> EnvSpec:
    if stock.settings is None:
        modern = gymnasium.registry[stock.todays_id]
        kwargs, threshold = modern.kwargs | stock.changes, THRESHOLDS.get(stock.id, modern.reward_threshold)
    else:
        kwargs, threshold = stock.settings, None
    if "game" in kwargs:
        kwargs.setdefault("obs_type", "image")
        del kwargs["max_num_frames_per_episode"]  # The old games had only their limit in steps.
    made = EnvSpec(stock.id, stock.entry_point, threshold, kwargs, max_episode_steps=stock.max_episode_steps)
    made._stock = stock
    return made


def patch_deprecated_methods(env: Any) -> None:
    """Gives a task its methods of 2017 under today's names. A subclass of `Env` has them already."""
    if not isinstance(env, Env):
        for name in ("reset", "step", "seed"):
            if hasattr(env, f"_{name}"):
                setattr(env, name, getattr(env, f"_{name}"))
        env.render = lambda mode="human": env._render(mode, close=False)
        env.close = lambda: env._render("human", close=True)


class EnvRegistry:
    @functools.cached_property
    def env_specs(self) -> dict[str, EnvSpec]:
        return {stock.id: _stock_spec(stock) for stock in stock_tasks()}

    def all(self) -> ValuesView[EnvSpec]:
        return self.env_specs.values()

    def _added(self) -> list[EnvSpec]:
        """What `register` was given. Asking does not build the stock entries."""
        return [spec for spec in vars(self).get("env_specs", {}).values() if spec._stock is None]

    def register(self, id: str, **kwargs: Any) -> None:
        # A stock id gives way, since it may have been free when the script was written.
        if id in self.env_specs and self.env_specs[id]._stock is None:
            raise error.Error(f"Cannot re-register id: {id}. To replace it, delete registry.env_specs[{id!r}] first.")
        self.env_specs[id] = EnvSpec(id, **kwargs)

    def get(self, id: str) -> EnvSpec | None:
        """The entry, if there is one. It says once which task stands in for a retired one."""
        if not isinstance(gym := importlib.import_module("gym"), finder.OldModule):
            return _spec_in_copy(gym, id)
        found = self.env_specs.get(id)
        if found and found._stock and found._stock.is_retired:
            logger._say_once(f"{id} is retired, so this is its nearest successor, {found._stock.todays_id}.")
        return found

    def spec(self, id: str) -> Any:
        """`module:Id` imports the module first. An id that only Gymnasium has gives Gymnasium's entry."""
        try:
            modern = catalogue.find_spec(catalogue.current_id(id, logger._say_once))
        except UsageError as cause:
            if isinstance(cause, ImportError):
                raise
            raise error.UnregisteredEnv(str(cause)) from None
        return self.get(modern.id) or modern

    def make(self, id: str, **kwargs: Any) -> Any:
        found = self.spec(id)
        if not isinstance(found, EnvSpec):
            return catalogue.make(id, kwargs)
        # A user's task may have an argument of this name, and always got it.
        return found._make_limited(kwargs, kwargs.pop("max_episode_steps", None) if found._stock else None)


class FromGymnasium(Wrapper):
    """A task that the old gym never had, behind the old interface."""

    def __init__(self, env: Any) -> None:
        super().__init__(Adapter(env))
        self.metadata, self.reward_range = old_metadata(env), Wrapper.reward_range
        if env_id_re.match((modern := env.unwrapped.spec).id):
            limit = getattr(self.env, "_max_episode_steps", None)
            self.spec = EnvSpec(
                modern.id, modern.entry_point, modern.reward_threshold, modern.kwargs, max_episode_steps=limit
            )

    def reset(self, **kwargs: Any) -> Any:
        return self.env.reset(**kwargs)[0]

    def step(self, action: Any) -> OldStep:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if truncated:
            info = {**info, "TimeLimit.truncated": not terminated}
        return observation, reward, terminated or truncated, info

    def render(self, mode: str = "human", close: bool = False) -> Any:
        return None if close or (mode == "human" and not has_screen()) else self.env.render(mode)

    @property
    def _max_episode_steps(self) -> int:
        return self.env._max_episode_steps

    @_max_episode_steps.setter
    def _max_episode_steps(self, steps: int) -> None:
        self.env.set_wrapper_attr("_max_episode_steps", steps)


registry = EnvRegistry()
register, make, spec = registry.register, registry.make, registry.spec
