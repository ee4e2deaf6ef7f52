"""Seeding and verbosity."""

import os

from baselines_repro import logger
from baselines_repro.core import seeding
from baselines_repro.core.log_formats import StandardOutput

__all__ = ["SetVerbosity", "set_global_seeds"]


def set_global_seeds(seed: int | None) -> None:
    """Seed NumPy, `random` and, if TensorFlow has been imported, the default graph."""
    seeding.set_global_seeds(seed)


class SetVerbosity:
    """Inside, the logger is silent if `verbose` is 0. One that is not configured prints, and makes no folder."""

    def __init__(self, verbose: int = 0) -> None:
        self.verbose = verbose

    def __enter__(self) -> None:
        self._stand_in = None
        if logger.Logger.CURRENT is None and "OPENAI_LOGDIR" not in os.environ:
            logger.Logger.CURRENT = self._stand_in = logger.Logger(None, [StandardOutput()])
        self._logger = logger.get_current()
        self._level = self._logger.level
        if self.verbose <= 0:
            self._logger.set_level(logger.DISABLED)

    def __exit__(self, *exception: object) -> None:
        self._logger.set_level(self._level)
        if logger.Logger.CURRENT is self._stand_in:
            logger.Logger.CURRENT = None
