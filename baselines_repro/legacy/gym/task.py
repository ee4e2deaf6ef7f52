"""One of Gymnasium's tasks with the old interface. It is a subclass, so that `env.unwrapped` is the task itself."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.utils import EzPickle

from baselines_repro.core.envs.video import has_screen
from baselines_repro.legacy.gym import error, logger, seeding
from baselines_repro.legacy.gym.core import Env, OldStep
from baselines_repro.legacy.gym.window import SimpleImageViewer


class Task:
    """Goes before Gymnasium's class among the bases, and `Env` goes after."""

    viewer: Any = None
    render_mode: str | None
    metadata: dict[str, Any]
    _np_random: Any

    def _construct(self, constructor: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        """Give Gymnasium's constructor the old class's arguments."""
        constructor(self, *args, **kwargs)

    def _finish_making(self) -> None:
        """Add what the old class had and Gymnasium's constructor does not give."""

    def __getstate__(self) -> Any:
        """Tasks with a simulator are pickled as their arguments, which would lose what `gym.make` added."""
        added = {name: vars(self)[name] for name in ("spec", "_made_from") if name in vars(self)}
        return super().__getstate__() | added  # type: ignore[operator]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(self, EzPickle):
            EzPickle.__setstate__(self, state)
        vars(self).update(state)

    @property
    def np_random(self) -> Any:
        if self._np_random is None:
            self._np_random, _ = seeding.np_random()
        return self._np_random

    @np_random.setter
    def np_random(self, generator: Any) -> None:
        self._np_random = generator

    def seed(self, seed: int | None = None) -> list:
        self.np_random, seed = seeding.np_random(seed)
        return [seed]

    def reset(self) -> Any:
        return self._as_it_was(super().reset()[0])  # type: ignore[misc]

    def step(self, action: Any) -> OldStep:
        observation, reward, terminated, truncated, info = super().step(action)  # type: ignore[misc]
        if truncated:
            info = {**info, "TimeLimit.truncated": not terminated}
        return self._as_it_was(observation), reward, bool(terminated or truncated), info

    def _as_it_was(self, observation: Any) -> Any:
        return observation

    def render(self, mode: str = "human", close: bool = False) -> Any:
        if close:
            return self._close_window()
        if mode != "human":
            return self._draw(mode)
        if not has_screen():
            logger._say_once("There is no screen, so render() shows nothing. render('rgb_array') gives the picture.")
            return True
        return self._show()

    def _draw(self, mode: str) -> Any:
        if mode not in (modes := self._stands_for.metadata["render_modes"]):  # type: ignore[attr-defined]
            raise error.UnsupportedMode(f"{self} cannot render as {mode!r}. Choose from {', '.join(modes)}.")
        made_with, self.render_mode = self.render_mode, mode
        try:
            return super().render()  # type: ignore[misc]
        finally:
            self.render_mode = made_with

    def _show(self) -> bool:
        # The task's own window would hold every step back to its frame rate, and rule out the other modes.
        self.viewer = self.viewer or SimpleImageViewer()
        self.viewer.imshow(self._draw("rgb_array"))
        return self.viewer.isopen

    def _close_window(self) -> None:
        if self.viewer is not None:
            self.viewer.close()
            self.viewer = None

    def close(self) -> None:
        self._close_window()
        super().close()  # type: ignore[misc]


class DoublePrecisionTask(Task):
    """Its observations were float64, whatever its space said."""

    def _as_it_was(self, observation: Any) -> Any:
        return observation.astype(np.float64)


def old_class(module: str, name: str, kind: type, entry_point: str) -> type:
    """The class `name` for `module`: Gymnasium's at `entry_point`, behind a kind of `Task`."""
    modern: Any = load_env_creator(entry_point)

    @functools.wraps(modern.__init__)
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        self._construct(modern.__init__, *args, **kwargs)
        if isinstance(self, EzPickle):  # Gymnasium's records every argument, which a user's subclass would not take.
            EzPickle.__init__(self, *args, **kwargs)
        self._finish_making()

    namespace = {"__module__": module, "__init__": __init__, "_stands_for": modern, "metadata": old_metadata(modern)}
    return type(name, (kind, modern) if issubclass(kind, Env) else (kind, modern, Env), namespace)


def old_metadata(task: Any) -> dict[str, Any]:
    today = task.metadata
    renamed = {"render.modes": today.get("render_modes", []), "video.frames_per_second": today.get("render_fps", 30)}
    return renamed | today


def classes_on_demand(module: str, table: dict[str, tuple[type, str]]) -> Callable[[str], type]:
    """A `__getattr__` for `module`, since a task's package may be slow to import, or not installed."""

    @functools.cache
    def find(name: str) -> type:
        if name not in table:
            raise AttributeError(name)
        return old_class(module, name, *table[name])

    return find
