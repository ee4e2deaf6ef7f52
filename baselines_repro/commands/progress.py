"""A progress bar, for a run that a person is watching."""

import contextlib
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import psutil
from tqdm import tqdm
from tqdm.contrib import DummyTqdmFile

from baselines_repro.core.launch import launched_size
from baselines_repro.core.training.loop import Hook, Loop

_LAUNCHERS = ("mpirun", "mpiexec", "prterun")


def on_terminal() -> bool:
    """Whether this process's output reaches a terminal, which under mpirun it does through a pipe."""
    if sys.stdout.isatty() or launched_size() == 1:
        return sys.stdout.isatty()
    launcher = next((parent for parent in psutil.Process().parents() if parent.name().startswith(_LAUNCHERS)), None)
    output = launcher and Path(f"/proc/{launcher.pid}/fd/1").resolve()
    return str(output).startswith(("/dev/pts", "/dev/tty"))


class ProgressBar(Hook):
    """Counts the steps of all ranks. Whatever is printed meanwhile goes above it."""

    def __init__(self) -> None:
        self._open = contextlib.ExitStack()

    def on_start(self, loop: Loop) -> None:
        self._per_update = loop.batch_size * loop.agent.ranks.size
        total, done = loop.total_updates * self._per_update, loop.updates * self._per_update
        width, height = shutil.get_terminal_size()
        bar = tqdm(
            total=total, initial=done, unit="step", unit_scale=True, file=sys.stdout, ncols=width - 1, nrows=height
        )
        self._bar = self._open.enter_context(bar)
        self._open.enter_context(contextlib.redirect_stdout(DummyTqdmFile(sys.stdout)))

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        self._bar.update(self._per_update)

    def on_end(self, loop: Loop) -> None:
        self.close()

    def close(self) -> None:
        self._open.close()
