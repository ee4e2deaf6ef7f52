"""Recorded steps, the pieces that they are cut into, and their file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from baselines_repro.core.checkpoints.archive import read_file, replacing
from baselines_repro.core.checkpoints.zips import open_zip, read_array
from baselines_repro.core.errors import UsageError

FORCE_KEY = "contact_force"
_VERSION = 1
_ARRAYS = ("observations", "episode_starts", "contact_forces")


@dataclass(frozen=True, eq=False)
class Rollouts:
    """Episodes end to end. Row t has an observation, and the `contact_force` in the info of the step taken from it."""

    observations: np.ndarray  # [T, D]
    episode_starts: np.ndarray  # [T]
    contact_forces: np.ndarray | None = None  # [T, F]; supplied modes need none

    def __post_init__(self) -> None:
        for name in _ARRAYS[: 2 if self.contact_forces is None else 3]:
            array = np.asarray(getattr(self, name))
            if array.dtype.kind not in "biuf" or not array.size or not array.ndim or not np.isfinite(array).all():
                raise UsageError(f"The rollouts' {name} must be an array of finite numbers, with a row for each step.")
            if len(array) != len(self.observations) or array.ndim > 2:
                raise UsageError(
                    f"The rollouts' {name} have the shape {array.shape}. Put the episodes end to end, so that every "
                    "array has one row for each step."
                )
            object.__setattr__(self, name, array.reshape(len(array), -1).astype(float))
        if self.episode_starts.shape[1] != 1 or not np.isin(self.episode_starts, (0, 1)).all():
            raise UsageError("The rollouts' episode_starts must be true or false for each step.")
        object.__setattr__(self, "episode_starts", np.append(True, self.episode_starts[1:, 0] == 1))

    @classmethod
    def of_steps(cls, observations: Sequence[Any], starts: Sequence[Any], forces: Sequence[Any]) -> Self:
        """With forces only if every step has reported one."""
        try:
            stacked = (
                None if any(force is None for force in forces) else np.array(forces, float).reshape(len(forces), -1)
            )
        except (ValueError, TypeError) as error:
            raise UsageError(f"The task's info[{FORCE_KEY!r}] must be equally many numbers at every step.") from error
        return cls(np.array(observations), np.array(starts), stacked)

    def forces_felt(self) -> np.ndarray:
        """The force in each state, which the step before reported. An episode's first takes that of its second."""
        if self.contact_forces is None:
            raise no_forces("the rollouts to have contact_forces")
        return self.contact_forces[np.arange(len(self.observations)) - ~self.episode_starts]

    def pieces(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first step and the length of each run of one label within an episode."""
        firsts = np.flatnonzero(self.episode_starts | (labels != np.roll(labels, 1)))
        return firsts, np.diff(firsts, append=len(labels))

    def save(self, path: str | Path) -> None:
        arrays = {name: array for name, array in vars(self).items() if array is not None}
        with replacing(path) as file:
            np.savez_compressed(file, version=_VERSION, **arrays)

    @classmethod
    def load(cls, *paths: str | Path) -> Self:
        """Those of `.npz` files, and of all such files in folders, end to end."""
        files = [file for path in paths for file in _files_at(Path(path).expanduser())]
        parts = [_read(file) for file in files]
        columns = [[getattr(part, name) for part in parts] for name in _ARRAYS]
        if any(len({np.shape(array)[1:] for array in column}) > 1 for column in columns):
            raise UsageError("These files have rollouts of different widths or arrays. Give those of one task.")
        return cls(*(None if column[0] is None else np.concatenate(column) for column in columns))  # type: ignore[arg-type]


def no_forces(needed: str = f"the task's info to have {FORCE_KEY!r} at every step") -> UsageError:
    return UsageError(f"Discovering modes needs {needed}. Add that, or supply the modes with --modes=module:function.")


def _files_at(path: Path) -> list[Path]:
    files = sorted(path.glob("*.npz")) or sorted(path.glob("rollouts/*.npz")) if path.is_dir() else [path]
    if not files:
        raise UsageError(f"{path} has no recorded rollouts. Train with --record_interval=N, or use `modes record`.")
    return files


def _read(path: Path) -> Rollouts:
    data, way_out = read_file(path), f"Give an .npz file with the arrays {', '.join(_ARRAYS)}."
    try:
        with open_zip(path, data) as archive:
            members = {member.filename.lower().removesuffix(".npy"): member for member in archive.infolist()}
            arrays = {name: read_array(archive, members[name]) for name in (*_ARRAYS, "version") if name in members}
        if arrays.pop("version", _VERSION) > _VERSION:
            raise UsageError("It is in a newer format. Upgrade baselines-repro to open it.")
        if missing := [name for name in _ARRAYS[:2] if name not in arrays]:
            raise UsageError(f"It has no {missing[0]}. {way_out}")
        return Rollouts(**arrays)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    except Exception as error:
        raise UsageError(f"{path} is damaged or holds something else ({str(error)[:200]}). {way_out}") from error
