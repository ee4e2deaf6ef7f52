"""`gym.wrappers.Monitor`: episodes' scores and videos, in a folder of files called openaigym.*."""

import atexit
import itertools
import json
import os
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from baselines_repro.core.errors import UsageError
from baselines_repro.legacy.gym import error, logger
from baselines_repro.legacy.gym.core import OldStep, Wrapper, __version__
from baselines_repro.legacy.gym.video_recorder import VideoRecorder

__all__ = ["Monitor", "capped_cubic_video_schedule", "detect_training_manifests", "disable_videos", "load_results"]

_PREFIX = "openaigym"
_COLUMNS = ("timestamps", "episode_lengths", "episode_rewards", "episode_types")
_numbers = itertools.count()
_open: weakref.WeakSet["Monitor"] = weakref.WeakSet()


def capped_cubic_video_schedule(episode_id: int) -> bool:
    """Episodes 0, 1, 8, 27 and so on to 1000, and then every thousandth."""
    return round(episode_id ** (1 / 3)) ** 3 == episode_id if episode_id < 1000 else episode_id % 1000 == 0


def disable_videos(episode_id: int) -> bool:
    return False


def detect_training_manifests(training_dir: str | os.PathLike[str]) -> list[str]:
    return sorted(map(str, Path(training_dir).glob(f"{_PREFIX}.manifest.*")))


class StatsRecorder:
    """The finished episodes, and the one that is under way."""

    def __init__(self, kind: str) -> None:
        self.type = kind  # "t" for training, or "e" for evaluation.
        self.initial_reset_timestamp: float | None = None
        self.timestamps: list[float] = []
        self.episode_lengths: list[int] = []
        self.episode_rewards: list[float] = []
        self.episode_types: list[str] = []
        self.steps, self.total_steps, self.rewards, self.done = 0, 0, 0.0, True

    def begin(self) -> None:
        self.initial_reset_timestamp = self.initial_reset_timestamp or time.time()
        self.steps, self.rewards, self.done = 0, 0.0, False

    def add(self, reward: Any, done: bool) -> None:
        self.steps, self.total_steps, self.done = self.steps + 1, self.total_steps + 1, done
        self.rewards += float(reward.item() if hasattr(reward, "item") else reward)
        if done:
            self.save_complete()

    def save_complete(self) -> None:
        for column, value in zip(_COLUMNS, (time.time(), self.steps, self.rewards, self.type), strict=True):
            getattr(self, column).append(value)


class Monitor(Wrapper):
    """`video_callable(episode)` says which episodes to film, or is False for none.

    A folder with earlier results needs `resume=True` to add to them, or `force=True` to delete them.
    """

    def __init__(
        self,
        env: Any,
        directory: str | os.PathLike[str],
        video_callable: Callable[[int], bool] | bool | None = None,
        force: bool = False,
        resume: bool = False,
        write_upon_reset: bool = False,
        uid: str | None = None,
        mode: str | None = None,
    ) -> None:
        super().__init__(env)
        if video_callable is True or mode not in (None, "training", "evaluation"):
            raise error.Error("video_callable is a function, None or False, and mode is 'training' or 'evaluation'.")
        if force:
            for earlier in Path(directory).glob(f"{_PREFIX}.*"):
                earlier.unlink(missing_ok=True)
        elif not resume and detect_training_manifests(directory):
            raise error.Error(
                f"{directory} has results already. Pass resume=True to add, or force=True to replace them."
            )
        Path(directory).mkdir(parents=True, exist_ok=True)
        self.directory, self.file_infix = str(Path(directory).resolve()), f"{next(_numbers)}.{uid or os.getpid()}"
        self.video_callable = (
            disable_videos if video_callable is False else video_callable or capped_cubic_video_schedule
        )
        self.write_upon_reset, self.enabled, self.episode_id = write_upon_reset, True, 0
        self.stats_recorder = StatsRecorder("e" if mode == "evaluation" else "t")
        self.video_recorder = VideoRecorder(env, enabled=False)
        self.videos: list[tuple[str, str]] = []
        _open.add(self)

    def reset(self, **kwargs: Any) -> Any:
        observation = self.env.reset(**kwargs)
        if self.enabled:
            self.stats_recorder.begin()
            self.reset_video_recorder()
            self.episode_id += 1
            if self.write_upon_reset:
                self._flush()
        return observation

    def step(self, action: Any) -> OldStep:
        if self.enabled and self.stats_recorder.done:
            raise error.ResetNeeded("The episode has ended or not begun. Call reset before step.")
        _, reward, done, _ = result = self.env.step(action)
        if self.enabled:
            self.stats_recorder.add(reward, done)
            self.video_recorder.capture_frame()
        return result

    def reset_video_recorder(self) -> None:
        self._close_video_recorder()
        base = str(self._file("video", f"video{self.episode_id:06}"))
        wanted = self.video_callable(self.episode_id)
        try:
            self.video_recorder = VideoRecorder(self.env, None, {"episode_id": self.episode_id}, wanted, base)
            self.video_recorder.capture_frame()
        except UsageError as lack:  # Filming is the default, and no reason to lose the run and its scores.
            logger._say_once(f"The monitor makes no videos. {lack}")
            self.video_recorder.close()

    def _close_video_recorder(self) -> None:
        if self.video_recorder.encoder is not None:
            self.videos.append((self.video_recorder.path, self.video_recorder.metadata_path))
        self.video_recorder.close()

    def _file(self, kind: str, ending: str) -> Path:
        return Path(self.directory, f"{_PREFIX}.{kind}.{self.file_infix}.{ending}")

    def _flush(self, force: bool = True) -> None:
        if not (force or self.write_upon_reset):
            return
        stats = self._file("episode_batch", "stats.json")
        names = ("initial_reset_timestamp", *_COLUMNS)
        stats.write_text(json.dumps({name: getattr(self.stats_recorder, name) for name in names}))
        manifest = {
            "stats": stats.name,
            "videos": [[Path(path).name for path in pair] for pair in self.videos],
            "env_info": {"gym_version": __version__, "env_id": getattr(self.spec, "id", None)},
        }
        self._file("manifest", "manifest.json").write_text(json.dumps(manifest))

    def _finish(self) -> None:
        # A script's temporary folder may be gone by the time that it drops the monitor.
        if vars(self).get("enabled") and Path(self.directory).is_dir():
            self.enabled = False
            self._close_video_recorder()
            self._flush()

    __del__ = _finish

    def close(self) -> None:
        self._finish()
        super().close()

    def get_total_steps(self) -> int:
        return self.stats_recorder.total_steps

    def get_episode_rewards(self) -> list[float]:
        return self.stats_recorder.episode_rewards

    def get_episode_lengths(self) -> list[int]:
        return self.stats_recorder.episode_lengths


@atexit.register
def _finish_open_monitors() -> None:
    for monitor in list(_open):
        monitor._finish()


def load_results(training_dir: str | os.PathLike[str]) -> dict[str, Any] | None:
    """The episodes of all the monitors in a folder, in the order that they ended; None if there were no monitors."""
    folder, paths = Path(training_dir), detect_training_manifests(training_dir)
    if not paths:
        return None
    manifests = [json.loads(Path(path).read_text()) for path in paths]
    batches = [json.loads((folder / manifest["stats"]).read_text()) for manifest in manifests]
    episodes = sorted(
        (*row, source) for source, batch in enumerate(batches) for row in zip(*map(batch.get, _COLUMNS), strict=False)
    )
    starts = [batch["initial_reset_timestamp"] for batch in batches if batch["timestamps"]]
    return {
        **{name: [row[index] for row in episodes] for index, name in enumerate((*_COLUMNS, "data_sources"))},
        "manifests": paths,
        "env_info": manifests[0]["env_info"],
        "initial_reset_timestamps": starts,
        "initial_reset_timestamp": min(starts, default=0),
        "videos": [tuple(str(folder / name) for name in pair) for each in manifests for pair in each["videos"]],
    }
