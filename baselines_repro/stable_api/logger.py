"""Stable Baselines' logger, which is Baselines' with another name for the folder."""

import os
from collections.abc import Sequence

from baselines_repro import logger
from baselines_repro.logger import *  # noqa: F403

__all__ = list(logger.__all__)


def configure(folder: str | os.PathLike[str] | None = None, format_strs: Sequence[str] | None = None) -> None:
    logger.configure(folder, format_strs)
