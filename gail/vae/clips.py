"""Internal: motion capture and recorded demonstrations, as clips of states and as windows of those."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.acting.dense import LEAST_VARIANCE
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.errors import UsageError
from gail.dataset import Mujoco_Dset
from gail.demonstrations import read_demonstrations
from gail.episodes import Episode, as_table
from gail.vae import amc, humanoid
from gail.vae.config import CONTROL_TIMESTEP, Config, Units

_MOST_NAMED = 20
_LEAST_CHANGE = 0.02  # of a component's deviation: a smaller unit would magnify rounding, and joints that never move


class Clip(NamedTuple):
    name: str
    states: np.ndarray  # [T, D]
    actions: np.ndarray | None = None  # [T, A]
    motion: np.ndarray | None = None  # [T, qpos + qvel], of motion capture
    score: float = np.nan  # the return of a demonstration

    @property
    def speed(self) -> float | None:
        """The mean speed over the ground, in metres a second."""
        return None if self.motion is None else float(np.hypot(*self.motion[:, 63:65].T).mean())


class StateDataset:
    """A sequence of every window of `window` states in the `clips`. `skipped` says why each other clip is left out."""

    def __init__(
        self,
        clips: Sequence[Clip],
        window: int = Config.window,
        control_timestep: float | None = None,
        source: object = "The data",
        skipped: dict[str, str] | None = None,
    ) -> None:
        self.window, self.control_timestep, self.source = check.count("window", window, 2), control_timestep, source
        self.clips = [clip for clip in clips if len(clip.states) >= self.window]
        self.skipped = (skipped or {}) | {
            clip.name: f"it is too short, with {len(clip.states)} states for a window of {self.window}"
            for clip in clips
            if len(clip.states) < self.window
        }
        if not self.clips:
            reasons = "".join(f"\n  {name}: {why}" for name, why in list(self.skipped.items())[:_MOST_NAMED])
            way_out = "Give longer ones, or train with a smaller --window" if clips else "Give whole CMU .amc files"
            raise UsageError(f"{source} has no clip that can be used. {way_out}.{reasons}")
        self.states = np.concatenate([clip.states for clip in self.clips], dtype=np.float32)
        recorded = [clip.actions for clip in self.clips if clip.actions is not None]
        self.actions: Any = np.concatenate(recorded) if recorded else None
        lengths = [len(clip.states) for clip in self.clips]
        self._left = np.concatenate([np.arange(length)[::-1] for length in lengths])  # steps after each, in its clip
        self._firsts = np.flatnonzero(self._left >= self.window - 1)
        counts = np.array(lengths) - self.window + 1
        chances = np.repeat(1 / counts, counts)
        self._shares = np.cumsum(chances) / chances.sum()

    def __len__(self) -> int:
        return len(self._firsts)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self), self.window, self.states.shape[1]

    def __getitem__(self, index: int | slice | np.ndarray) -> np.ndarray:
        return self.states[self._firsts[index][..., None] + np.arange(self.window)]

    def draw(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """The rows of `states` in random windows, [count, window]. Clips are equally likely, since runs are short."""
        chosen = np.searchsorted(self._shares[:-1], generator.random(count))
        return self._firsts[chosen, None] + np.arange(self.window)

    def units(self) -> Units:
        mean, std = self.states.mean(axis=0, dtype=float), self.states.std(axis=0, dtype=float)
        std = np.maximum(std, LEAST_VARIANCE**0.5)  # As in GAIL's policies, one of which may take over a decoder.
        changes = np.diff(self.states, axis=0)[self._left[:-1] > 0]
        change = np.maximum(np.sqrt(np.square(changes, dtype=float).mean(axis=0)), _LEAST_CHANGE * std)
        units = Units(mean.astype("f"), std.astype("f"), change.astype("f"), control_timestep=self.control_timestep)
        if self.actions is None:
            return units
        if self.actions.dtype.kind != "f":
            return units._replace(choices=[np.unique(column).astype(int) for column in self.actions.T])
        spread = self.actions.std(axis=0, dtype=float)
        scale = np.array([self.actions.mean(axis=0, dtype=float), np.where(spread > 1e-6, spread, 1)], np.float32)
        return units._replace(action_scale=scale)

    def describe(self) -> str:
        kind = "states" if self.actions is None else "states and actions"
        return f"{self.source} has {len(self.clips)} clips, with {len(self.states)} {kind} in {len(self)} windows."

    def notes(self) -> list[str]:
        return [f"{name} is left out: {why}." for name, why in self.skipped.items()]

    def for_gail(self, ret_threshold: float | None = None, traj_limitation: float | None = None) -> Mujoco_Dset:
        """The clips as GAIL's demonstrations. Episodes start from the poses of those that are motion capture."""
        episodes = [Episode(clip.states, clip.actions, None, clip.score, clip.motion) for clip in self.clips]
        return InMemory(episodes, self.source, ret_threshold, traj_limitation)


class InMemory(Mujoco_Dset):
    def __init__(self, episodes: list[Episode], *arguments: Any) -> None:
        self._episodes = episodes
        super().__init__(*arguments)

    def _read(self) -> list[Episode]:
        return self._episodes


def load_state_dataset(
    data_dir_path: str | os.PathLike[str],
    env: Any = None,
    control_timestep: float = CONTROL_TIMESTEP,
    *,
    window: int = Config.window,
    quiet: bool = False,
) -> StateDataset:
    """The `.amc` files in a folder and those below it, or one such file. Any that is left out is named in a warning.

    env: `humanoid_CMU`, as dm_control or Gymnasium makes it, whose state stays as it is. By default, the stock one.
    """
    timestep, folder = humanoid.check_timestep(control_timestep), Path(data_dir_path).expanduser()
    found = [folder] if folder.is_file() else sorted(folder.rglob("*.[aA][mM][cC]"))
    if not (paths := [path for path in found if not path.is_dir()]):
        raise UsageError(f"{folder} {'has no .amc files' if folder.exists() else 'is not there'}. Give their folder.")
    physics, clips, skipped = _physics_of(env), [], {}
    for path in paths:
        name = path.name if path == folder else path.relative_to(folder).as_posix()
        try:
            motion = humanoid.motion_of(amc.convert(amc.read_frames(path), physics, timestep), physics, timestep)
        except (UsageError, OSError) as error:
            skipped[name] = getattr(error, "strerror", None) or str(error)
        else:
            clips.append(Clip(name, humanoid.states_of(motion, physics.model.nq), motion=motion))
    return _announced(StateDataset(clips, window, timestep, folder, skipped), quiet)


def _physics_of(env: Any) -> Any:
    if env is None:
        return humanoid.default_physics()
    physics = getattr(getattr(env, "unwrapped", env), "physics", env)
    if not hasattr(physics, "named") or (physics.model.nq, physics.model.nv) != (63, 62):
        raise UsageError(f"Clips are converted for humanoid_CMU, not {env!s:.100}. Pass humanoid_CMU.stand(), or None.")
    return physics


def load_demonstrations(path: Location, *, window: int = Config.window, quiet: bool = False) -> StateDataset:
    """A file such as `python -m gail --task sample` records, with or without actions. Each episode is a clip."""
    episodes = read_demonstrations(path)
    if as_table(episodes)["obs"].ndim > 2:
        raise UsageError(f"The observations in {path} are not vectors, and only those can be encoded. Flatten them.")
    clips = [
        Clip(f"episode {index}", _rows(own.observations), _rows(own.actions), None, own.score)
        for index, own in enumerate(episodes)
    ]
    return _announced(StateDataset(clips, window, None, path), quiet)


def _rows(steps: Any) -> Any:
    return None if steps is None else steps.reshape(len(steps), int(np.prod(steps.shape[1:])))


def _announced(dataset: StateDataset, quiet: bool) -> StateDataset:
    for note in () if quiet else dataset.notes():
        logger.warn(note)
    return dataset
