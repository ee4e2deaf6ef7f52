"""Recording each episode's return, length and time, in the originals' monitor files."""

import contextlib
import csv
import functools
import glob
import itertools
import json
import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from gymnasium import Env
from numpy.typing import ArrayLike

from baselines_repro.core import destinations
from baselines_repro.core.envs.adapter import Reset, Step, Wrapper, layers
from baselines_repro.core.log_formats import spreadsheet_safe
from baselines_repro.core.nests import Nest

_SUFFIX = "monitor.csv"
_PROGRAM_BEGAN = time.time()


def _open_unshared(path: Path) -> IO[str]:
    """An empty file for one monitor alone. Episodes from before this program are kept where no reader looks."""
    file, prefix = _open(path, "a+"), f"{path.name.removesuffix(_SUFFIX)}shared"
    if destinations.lock(file.fileno()) and (_is_earlier(path) or not _has_episodes(path)):
        if _has_episodes(path):
            destinations.backup_name(path).write_bytes(path.read_bytes())
        file.seek(0)
        file.truncate()
        for other in filter(_is_earlier, path.parent.glob(f"{glob.escape(prefix)}[0-9]*.{_SUFFIX}")):
            with other.open("rb") as held:
                if destinations.lock(held.fileno()):
                    other.rename(destinations.backup_name(other))
        return file
    file.close()
    numbers = itertools.count(1)
    while True:
        with contextlib.suppress(FileExistsError):
            file = _open(path.with_name(f"{prefix}{next(numbers)}.{_SUFFIX}"), "x+")
            destinations.lock(file.fileno())
            print(f"{path} is another monitor's, so this one writes to {file.name}.", file=sys.stderr)
            return file


def _open(path: Path, mode: str) -> IO[str]:
    return path.open(mode, encoding="utf-8", newline="")


def _is_earlier(path: Path) -> bool:
    return path.stat().st_mtime < _PROGRAM_BEGAN


def _has_episodes(path: Path) -> bool:
    with path.open("rb") as lines:
        return any(not line.startswith((b"#", b"r,l,t")) for line in lines)


class ResultsWriter:
    """A monitor file: a line of JSON, then CSV with a row per episode."""

    def __init__(
        self, filename: str | os.PathLike[str], header: str | Mapping[str, Any] = "", extra_keys: Sequence[str] = ()
    ) -> None:
        path = Path(filename)
        if not path.name.endswith(_SUFFIX):
            is_folder = path.is_dir() or os.fspath(filename).endswith(os.sep)
            path = path / _SUFFIX if is_folder else path.with_name(f"{path.name}.{_SUFFIX}")
        path.parent.mkdir(parents=True, exist_ok=True)
        self.f = _open_unshared(path)
        self.f.write(header if isinstance(header, str) else f"# {json.dumps(header)} \n")
        self._writer = csv.DictWriter(self.f, fieldnames=("r", "l", "t", *extra_keys))
        self._writer.writeheader()
        self.f.flush()

    def write_row(self, epinfo: Mapping[str, Any]) -> None:
        self._writer.writerow({key: spreadsheet_safe(value) for key, value in epinfo.items()})
        self.f.flush()

    def close(self) -> None:
        self.f.close()


class Monitor(Wrapper):
    """Puts `{"r": return, "l": length, "t": seconds}` in `info["episode"]` when an episode ends, and in a file.

    `reset_keywords` and `info_keywords` name arguments of `reset` and keys of the last `info` to record as well.
    """

    EXT = _SUFFIX
    paused = False  # While it is, episodes pass unrecorded.
    allow_late_steps = False  # Whether steps outside an episode pass, unrecorded.
    saved_attributes = (
        *("rewards", "needs_reset", "total_steps"),
        *("episode_rewards", "episode_lengths", "episode_times", "episode_successes"),
    )

    def __init__(
        self,
        env: Env,
        filename: str | os.PathLike[str] | None,
        allow_early_resets: bool = False,
        reset_keywords: Sequence[str] = (),
        info_keywords: Sequence[str] = (),
    ) -> None:
        super().__init__(env)
        self.tstart = time.time()
        header = {"t_start": self.tstart, "env_id": getattr(self.spec, "id", None)}
        self.results_writer = ResultsWriter(filename, header, (*reset_keywords, *info_keywords)) if filename else None
        self.allow_early_resets = allow_early_resets
        self.reset_keywords = reset_keywords
        self.info_keywords = info_keywords
        self.current_reset_info: dict[str, Any] = {}
        self.rewards: list[float] = []
        self.needs_reset = True
        self.total_steps = 0
        self.episode_rewards: list[float] = []
        self.episode_lengths: list[int] = []
        self.episode_times: list[float] = []
        self.episode_successes: list[bool] = []  # of those whose last info has "is_success"

    def _reset(self, **kwargs: Any) -> Reset:
        self.reset_state()
        for key in self.reset_keywords:
            if kwargs.get(key) is None:
                raise ValueError(f"This Monitor records {key!r}, so pass {key}=... to reset.")
            self.current_reset_info[key] = kwargs[key]
        return super()._reset(**kwargs)

    def reset_state(self) -> None:
        # Resetting again before any step loses nothing, and is how Gymnasium's environments are seeded.
        if self.rewards and not (self.needs_reset or self.allow_early_resets or self.paused):
            raise RuntimeError("Reset before the episode ended. To allow that: Monitor(..., allow_early_resets=True)")
        self.rewards = []
        self.needs_reset = False

    def _step(self, action: ArrayLike) -> Step:
        if self.needs_reset:
            if self.allow_late_steps:
                return super()._step(action)
            raise RuntimeError("The episode has ended or not begun. Call reset before step.")
        observation, reward, terminated, truncated, info = result = super()._step(action)
        self.update(observation, reward, terminated or truncated, info)
        return result

    def skip(self, rewards: list[float]) -> None:
        """Count steps that were taken without it, and that ended no episode."""
        if not self.paused:
            self.rewards += rewards
            self.total_steps += len(rewards)

    def update(self, ob: Nest, rew: float, done: bool, info: dict[str, Any]) -> None:
        if self.paused:
            self.needs_reset = done
            return
        self.rewards.append(float(rew))
        self.total_steps += 1
        if not done:
            return
        self.needs_reset = True
        score, length, seconds = sum(self.rewards), len(self.rewards), time.time() - self.tstart
        self.episode_rewards.append(score)
        self.episode_lengths.append(length)
        self.episode_times.append(seconds)
        info = info if isinstance(info, dict) else {}  # Some old tasks give a list or a text.
        if info.get("is_success") is not None:
            self.episode_successes.append(bool(np.all(info["is_success"])))
        info["episode"] = {
            "r": round(score, 6),
            "l": length,
            "t": round(seconds, 6),
            **{key: info[key] for key in self.info_keywords},
            **self.current_reset_info,
        }
        if self.results_writer:
            self.results_writer.write_row(info["episode"])

    def close(self) -> None:
        super().close()
        if self.results_writer:
            self.results_writer.close()

    def get_total_steps(self) -> int:
        return self.total_steps

    def get_episode_rewards(self) -> list[float]:
        return self.episode_rewards

    def get_episode_lengths(self) -> list[int]:
        return self.episode_lengths

    def get_episode_times(self) -> list[float]:
        return self.episode_times


def pause_monitors(env: Env, paused: bool) -> None:
    for layer in layers(env):
        if isinstance(layer, Monitor):
            layer.paused = paused


@contextlib.contextmanager
def monitors_paused(venv: object) -> Iterator[None]:
    """Episodes played inside stay out of a batch's monitors."""
    with contextlib.ExitStack() as undo:
        if hasattr(venv, "map_envs"):
            venv.map_envs(functools.partial(pause_monitors, paused=True))
            undo.callback(venv.map_envs, functools.partial(pause_monitors, paused=False))
        yield
