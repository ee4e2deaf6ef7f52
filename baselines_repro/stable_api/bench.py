"""Recording episodes."""

import os
from collections.abc import Sequence
from typing import Any

from baselines_repro.core.envs.wrappers import monitor

__all__ = ["Monitor"]


class Monitor(monitor.Monitor):
    """Baselines' Monitor, except that it allows early resets unless told otherwise."""

    t_start = property(lambda self: self.tstart)
    file_handler = property(lambda self: self.results_writer and self.results_writer.f)
    logger = property(lambda self: self.results_writer and self.results_writer._writer)

    def __init__(
        self,
        env: Any,
        filename: str | os.PathLike[str] | None,
        allow_early_resets: bool = True,
        reset_keywords: Sequence[str] = (),
        info_keywords: Sequence[str] = (),
    ) -> None:
        super().__init__(env, filename, allow_early_resets, reset_keywords, info_keywords)
