"""Frames to MP4 or GIF, with or without a screen."""

import contextlib
import ctypes.util
import functools
import math
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core import destinations
from baselines_repro.core.envs.adapter import Adapter, layers
from baselines_repro.core.errors import UsageError, import_extra
from baselines_repro.core.versions import installed_versions

_USUAL_FRAME_RATE = 30
_ATARI_FRAME_RATE = 60
_SHORTEST_GIF_FRAME = 20  # Milliseconds, which a GIF counts in tens.


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))


def prepare_to_render() -> None:
    """Check for the video extra, and pick a renderer that needs no screen. Call it before importing MuJoCo."""
    for module in ("imageio", "imageio_ffmpeg"):
        import_extra(module, "video", "Writing a video")
    if not has_screen():
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
        for library in ("OSMesa", "EGL"):
            if ctypes.util.find_library(library):
                os.environ.setdefault("MUJOCO_GL", library.lower())
    keep_mesa_from_tensorflow()


@functools.cache
def keep_mesa_from_tensorflow() -> None:
    """Before 2.22, TensorFlow exports its LLVM. Mesa then crashes, unless it is bound to its own libraries first."""
    if sys.platform == "linux" and installed_versions().get("tensorflow", "").startswith(("2.20.", "2.21.")):
        drivers = (*Path("/usr").glob("lib*/dri/swrast_dri.so"), *Path("/usr").glob("lib/*/dri/swrast_dri.so"))
        for library in filter(None, (ctypes.util.find_library("OSMesa"), *drivers)):
            with contextlib.suppress(OSError):  # One for another processor.
                ctypes.CDLL(str(library), os.RTLD_DEEPBIND)


def check_can_render(family: str | None) -> None:
    if family in ("mujoco", "dm_control", "robotics") and not has_screen() and "MUJOCO_GL" not in os.environ:
        raise UsageError("Drawing MuJoCo without a screen needs OSMesa or EGL. On Debian: apt install libosmesa6")


def frame_rate(venv: object) -> float:
    """Steps per second of the task's own time."""
    return venv.map_envs(_frame_rate, 0)[0] if hasattr(venv, "map_envs") else _USUAL_FRAME_RATE


def _frame_rate(env: Adapter) -> float:
    *_, task = layers(env)
    if hasattr(task, "ale"):
        skips = [vars(layer).get("_skip", 1) for layer in layers(env)]
        return float(_ATARI_FRAME_RATE / np.prod(skips) / _mean_skip(task._frameskip))
    # shimmy's render_fps is the time step in milliseconds, so the step itself is asked first.
    if getattr(task, "dt", None):
        return 1 / task.dt
    return env.metadata.get("render_fps") or env.metadata.get("video.frames_per_second", _USUAL_FRAME_RATE)


def _mean_skip(skip: int | tuple[int, int]) -> float:
    return float(np.mean(range(*skip))) if isinstance(skip, tuple) else skip


class VideoWriter:
    """Plays at the speed that it is given. A GIF cannot show every rate, so it leaves frames out to keep time."""

    def __init__(self, path: Path, frames_per_second: float) -> None:
        import_extra("imageio_ffmpeg", "video", "Writing a video")
        imageio = import_extra("imageio.v2", "video", "Writing a video")
        duration = max(_SHORTEST_GIF_FRAME, 10 * math.ceil(100 / frames_per_second - 1e-6))
        self._share_shown = 1000 / duration / frames_per_second if path.suffix.lower() == ".gif" else 1
        options: Any = {
            ".mp4": {"fps": frames_per_second, "macro_block_size": 2, "ffmpeg_log_level": "error"},
            ".gif": {"duration": duration, "loop": 0},
        }.get(path.suffix.lower())
        if options is None:
            raise UsageError(f"A video is written as .mp4 or .gif, so {path} needs one of those endings.")
        path = destinations.destination(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writer = imageio.get_writer(path, **options)
        self.frames = self._shown = 0

    def add(self, frame: np.ndarray) -> None:
        if self.frames * self._share_shown + 1e-6 >= self._shown:
            # H.264 needs even sides.
            self._writer.append_data(np.pad(frame, [(0, frame.shape[0] % 2), (0, frame.shape[1] % 2), (0, 0)], "edge"))
            self._shown += 1
        self.frames += 1

    def close(self) -> None:
        self._writer.close()
