"""The ranks that train together. mpi4py is imported only under a launcher, or for a communicator of the user's."""

import contextlib
import contextvars
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from numbers import Real
from types import TracebackType
from typing import Any, TypeVar

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS = 1e-3
_alone = contextvars.ContextVar("alone", default=False)
_planned_crowding = contextvars.ContextVar("planned_crowding", default=0.0)


def _from_launcher(*names: str, default: int) -> int:
    return next((int(os.environ[name]) for name in names if name in os.environ), default)


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Inside, this rank seeds, logs and trains as if it were the only one."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


@contextlib.contextmanager
def planning_for(crowding: float) -> Iterator[None]:
    """Inside, updates are run as suits this crowding. The ways round differently, so a resumed run keeps its own."""
    token = _planned_crowding.set(crowding)
    try:
        yield
    finally:
        _planned_crowding.reset(token)


def launched_rank() -> int:
    """This process's rank according to its launcher, without starting MPI."""
    return 0 if _alone.get() else _from_launcher("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", default=0)


def launched_size() -> int:
    return 1 if _alone.get() else _from_launcher("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", default=1)


def rank_on_host() -> int:
    return _from_launcher("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID", default=0)


def _ranks_on_host() -> int:
    return _from_launcher("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", default=1)


def _cores_of_host() -> int:
    """The cores that the job may use here: the launcher's, since it may have bound each rank to one of them."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    return len(os.sched_getaffinity(os.getppid() if _ranks_on_host() > 1 else 0) | os.sched_getaffinity(0))


def cores_per_rank() -> int:
    return max(1, _cores_of_host() // _ranks_on_host())


@contextlib.contextmanager
def clear_mpi_env_vars() -> Iterator[None]:
    """Hide the launcher from processes started inside, which would otherwise try to join the job and abort."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(("OMPI_", "PMI_", "PMIX_"))}
    try:
        yield
    finally:
        os.environ.update(hidden)


class Ranks:
    """A communicator as the algorithms use it. Without one, it is this process alone."""

    def __init__(self, comm: Any = None, weight: float = 1.0) -> None:
        self.comm, weight = comm, check.number("mpi_rank_weight", weight, 0)
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.size: int = 1 if comm is None else comm.Get_size()
        weights, loads = zip(*self.gather((weight, _ranks_on_host() / _cores_of_host())), strict=True)
        if not sum(weights) > 0:
            raise UsageError("mpi_rank_weight must be above 0 on at least one rank.")
        self.shares = np.array(weights, np.float32) / np.float32(sum(weights))
        # Ranks for each core, on the busiest host.
        self.crowding: float = max(1.0, *loads)
        self.planned_crowding = _planned_crowding.get() or self.crowding

    @classmethod
    def join(cls, comm: Any = None, weight: float = 1.0) -> "Ranks":
        """The ranks of `comm`, by default the whole job. From now on an uncaught error here ends them all."""
        ranks = cls(_world() if comm is None else comm, weight)
        if ranks.size > 1:
            abort_on_error()
        return ranks

    def broadcast(self, value: Any) -> Any:
        """Rank 0's value, on every rank."""
        return value if self.size == 1 else self._when_all_arrive().bcast(value, root=0)

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        return [value] if self.size == 1 else self._when_all_arrive().allgather(value)

    def collect(self, value: T) -> list[T] | None:
        """Every rank's value on rank 0, and None on the others."""
        return [value] if self.size == 1 else self._when_all_arrive().gather(value, root=0)

    def send(self, value: Any, rank: int) -> None:
        self._without_size_limit().send(value, rank)

    def receive(self, rank: int) -> Any:
        return self._without_size_limit().recv(source=rank)

    def _without_size_limit(self) -> Any:
        from mpi4py.util import pkl5

        return pkl5.Intracomm(self.comm)

    def _when_all_arrive(self) -> Any:
        """MPI spins while it waits, which takes time from any rank that shares the core. This sleeps instead."""
        request = self.comm.Ibarrier()
        while not request.Test():
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return self.comm

    def average(self, values: np.ndarray) -> np.ndarray:
        """The mean over ranks, by their weights. Every rank gets the same bits."""
        return values if self.size == 1 else self.total(values * self.shares[self.rank])

    def total(self, values: np.ndarray) -> np.ndarray:
        if self.size == 1:
            return values
        share = np.ascontiguousarray(values)
        total = np.empty_like(share)
        if self.crowding > 1 and hasattr(os, "sched_yield"):  # These waits are too short to sleep through.
            request = self.comm.Iallreduce(share, total)
            while not request.Test():
                os.sched_yield()
        else:
            self.comm.Allreduce(share, total)
        return total


def mean_by_name(comm: Any, own: Mapping[str, tuple[Any, float]]) -> dict[str, Any]:
    """From each rank's values and their counts, the weighted means, on rank 0. Of text, the first is kept."""
    samples = defaultdict(list)
    for row in comm.gather(own) or []:
        for key, sample in row.items():
            samples[key].append(sample)
    return {
        key: sum(value * count for value, count in pairs) / sum(count for _, count in pairs)
        if isinstance(pairs[0][0], Real)
        else pairs[0][0]
        for key, pairs in samples.items()
    }


def _world() -> Any:
    if _alone.get() or (launched_size() == 1 and "PMIX_RANK" not in os.environ and "mpi4py.MPI" not in sys.modules):
        return None
    from mpi4py import MPI

    if MPI.COMM_WORLD.Get_size() < launched_size():
        raise UsageError(
            f"mpirun started {launched_size()} ranks, but each runs alone: it belongs to another MPI than the library "
            "that mpi4py loaded. Use the mpirun beside this Python, or set MPI4PY_LIBMPI to your own MPI's library."
        )
    return MPI.COMM_WORLD


def abort_job(status: int) -> None:
    """End every rank, if MPI is running. Left alone, the others would wait for this one for ever."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is not None and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.Get_size() > 1:
        sys.stdout.flush()
        sys.stderr.flush()
        time.sleep(0.2)  # For the launcher to pass on what was just written.
        mpi.COMM_WORLD.Abort(status)


class _AbortAfter:
    """An exception hook that reports as the previous one did, then ends the job."""

    def __init__(self, report: Any) -> None:
        self._report = report

    def __call__(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        self._report(kind, error, trace)
        abort_job(1)


def abort_on_error() -> None:
    """From now on, an uncaught error in this rank ends the job."""
    if not isinstance(sys.excepthook, _AbortAfter):
        sys.excepthook = _AbortAfter(sys.excepthook)


@contextlib.contextmanager
def abort_on_exit() -> Iterator[None]:
    """End the job if this rank calls `sys.exit` inside, which no exception hook sees."""
    try:
        yield
    except SystemExit as request:
        if isinstance(sys.excepthook, _AbortAfter):
            print(f"Rank {launched_rank()} exited ({request.code}), so the job ends.", file=sys.stderr)
            abort_job(request.code if isinstance(request.code, int) and request.code else 1)
        raise
