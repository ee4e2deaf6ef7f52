"""FrameStack as a class, from which users derive their own."""

from typing import Any

from baselines_repro.core.envs.wrappers import atari
from baselines_repro.stable_api.common import atari_wrappers

__all__ = ["FrameStack"]


class FrameStack(atari.FrameStack):
    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """By itself it makes the core's, which a saved policy can record."""
        return atari_wrappers.FrameStack(*args, **kwargs) if cls is FrameStack else super().__new__(cls)

    def __init__(self, env: Any, n_frames: int) -> None:
        super().__init__(env, n_frames)
        self.n_frames = n_frames
