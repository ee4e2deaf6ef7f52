"""`gym.wrappers.monitoring.video_recorder`."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core.envs.video import VideoWriter, prepare_to_render
from baselines_repro.legacy.gym import error, logger

__all__ = ["ImageEncoder", "VideoRecorder"]


class ImageEncoder:
    def __init__(self, output_path: str, frame_shape: tuple[int, ...], frames_per_sec: float) -> None:
        self.frame_shape, self._writer = tuple(frame_shape), VideoWriter(Path(output_path), frames_per_sec)

    def capture_frame(self, frame: np.ndarray) -> None:
        if frame.shape != self.frame_shape:
            raise error.InvalidFrame(f"This video's frames have shape {self.frame_shape}, but one has {frame.shape}.")
        self._writer.add(frame)

    def close(self) -> None:
        self._writer.close()


class VideoRecorder:
    """Writes what `env` shows at each `capture_frame`, to `path` or to `base_path` + ".mp4", with a .meta.json."""

    def __init__(
        self,
        env: Any,
        path: str | os.PathLike[str] | None = None,
        metadata: dict[str, Any] | None = None,
        enabled: bool = True,
        base_path: str | None = None,
    ) -> None:
        if path is not None and base_path is not None:
            raise error.Error("Give a video either path or base_path, not both.")
        self.env, self.metadata = env, {**(metadata or {}), "content_type": "video/mp4"}
        self.enabled = enabled and _can_draw(env)
        self.encoder: ImageEncoder | None = None
        self.last_frame: np.ndarray | None = None
        if self.enabled:
            prepare_to_render()
            self.path = os.fspath(path or f"{base_path or Path(tempfile.mkdtemp(), 'video')}.mp4")
            self.metadata_path = str(Path(self.path).with_suffix(".meta.json"))
            self.frames_per_sec = env.metadata.get("video.frames_per_second", 30)

    @property
    def functional(self) -> bool:
        return self.enabled

    def capture_frame(self) -> None:
        if self.enabled and (frame := self.env.render(mode="rgb_array")) is not None:
            self.encoder = self.encoder or ImageEncoder(self.path, frame.shape, self.frames_per_sec)
            self.encoder.capture_frame(frame)
            self.last_frame = frame

    def close(self) -> None:
        if self.encoder is not None:
            self.encoder.close()
            Path(self.metadata_path).write_text(json.dumps(self.metadata))
        self.encoder, self.enabled = None, False


def _can_draw(env: Any) -> bool:
    if "rgb_array" in env.metadata.get("render.modes", ()):
        return True
    logger.info(f"No video is made of {env}, since its metadata does not list the mode rgb_array.")
    return False
