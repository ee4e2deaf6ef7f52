"""What `run` changes from `learn`'s defaults, by type of task."""

from typing import Any

__all__ = ["atari"]


def atari() -> dict[str, Any]:
    return {"lrschedule": "constant"}
