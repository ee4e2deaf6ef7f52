"""Ending every rank when one fails."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from types import TracebackType

from baselines_repro.core.launch import launched_size, rank_in_job


def abort_job(status: int) -> None:
    """End every rank, if MPI is running. Left alone, the others would wait for this one for ever."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is not None and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.Get_size() > 1:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError):  # It may be a file on a full disk.
                stream.flush()
        time.sleep(0.2)  # For the launcher to pass on what was just written.
        mpi.COMM_WORLD.Abort(status)


class _AbortAfter:
    """An exception hook that reports as the previous one did, then ends the job."""

    def __init__(self, report: Callable[..., object]) -> None:
        self._report = report

    def __call__(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        self._report(kind, error, trace)
        if launched_size() > 1:
            print(f"Rank {rank_in_job()} raised {kind.__name__}, so the job ends.", file=sys.stderr)
        abort_job(1)


def abort_on_error() -> None:
    """From now on, an uncaught error in this rank ends the job."""
    if not isinstance(sys.excepthook, _AbortAfter):
        sys.excepthook = _AbortAfter(sys.excepthook)


@contextlib.contextmanager
def abort_on_exit() -> Iterator[None]:
    """End the job if this rank calls `sys.exit` or `os._exit` inside, which no exception hook sees.

    After the first, the others would wait for ever. After the second MPICH ends them, but may call that a success.
    """
    exit_at_once, process = os._exit, os.getpid()

    def abort_and_exit(status: int) -> None:
        if os.getpid() == process:  # It is also how a forked worker ends.
            _abort_if_joined(status)
        exit_at_once(status)

    if launched_size() > 1:
        os._exit = abort_and_exit  # type: ignore[assignment]
    try:
        yield
    except SystemExit as request:
        _abort_if_joined(request.code)
        raise
    finally:
        os._exit = exit_at_once


def _abort_if_joined(code: object) -> None:
    if isinstance(sys.excepthook, _AbortAfter):
        abort_for_exit(code)


def abort_for_exit(code: object) -> None:
    print(f"Rank {rank_in_job()} exited ({code}), so the job ends.", file=sys.stderr)
    abort_job(code if isinstance(code, int) and code % 256 else 1)
