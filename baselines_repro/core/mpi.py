"""The ranks that train together. mpi4py is imported only under a launcher, or for a communicator of the user's."""

import contextlib
import contextvars
import os
import re
import sys
import time
import warnings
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
# Only srun sets this. A batch script has most of Slurm's other variables too, and is not a rank.
_SRUN_SIZE = "SLURM_STEP_NUM_TASKS"


class WrongLauncherError(UsageError):
    """The ranks cannot find each other."""

    def __init__(self) -> None:
        library = sys.modules["mpi4py.MPI"].get_vendor()[0]
        super().__init__(
            f"The launcher started {launched_size()} ranks, but it belongs to another MPI than the {library} that "
            "mpi4py loaded. Use that MPI's mpirun, or set MPI4PY_LIBMPI to the launcher's own libmpi.so. For srun, "
            "give --mpi=pmi2 with MPICH, and --mpi=pmix with Open MPI. See docs/clusters.md."
        )


def _from_launcher(*names: str, default: int) -> int:
    known = [name for name in names if name in os.environ and (_SRUN_SIZE in os.environ or "SLURM" not in name)]
    return int(os.environ[known[0]]) if known else default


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


def rank_in_job() -> int:
    """This process's rank according to its launcher, without starting MPI. For messages: `alone` does not change it."""
    return _from_launcher("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID", default=0)


def launched_rank() -> int:
    return 0 if _alone.get() else rank_in_job()


def launched_size() -> int:
    return 1 if _alone.get() else _from_launcher("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", _SRUN_SIZE, default=1)


def rank_on_host() -> int:
    return _from_launcher("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID", default=0)


def _ranks_on_host() -> int:
    # Slurm writes 4, 4, 4, 2 as "4(x3),2".
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.getenv("SLURM_STEP_TASKS_PER_NODE", ""))
    of_srun = dict(enumerate(int(ranks) for ranks, hosts in groups for _ in range(int(hosts or 1))))
    here = of_srun.get(_from_launcher("SLURM_NODEID", default=-1), 1)
    return _from_launcher("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", default=here)


def _cores_of_host() -> int:
    """The cores that the job may use here: the launcher's, since it may have bound each rank to one of them."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(os.getppid() if _ranks_on_host() > 1 else 0) | os.sched_getaffinity(0))
    return min(cores, _from_launcher("SLURM_CPUS_ON_NODE", default=cores))  # Slurm's own daemon may have them all.


def cores_per_rank() -> int:
    return max(1, _cores_of_host() // _ranks_on_host())


@contextlib.contextmanager
def clear_mpi_env_vars() -> Iterator[None]:
    """Hide the launcher from processes started inside, which would otherwise try to join the job and abort."""
    beginnings = ("OMPI_", "PMI_", "PMIX_", _SRUN_SIZE)
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(beginnings)}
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
    import mpi4py

    needs_pmix = "PMIX_RANK" in os.environ and "PMI_RANK" not in os.environ
    if needs_pmix and "mpi4py.MPI" not in sys.modules:  # A library without it would abort as it was imported.
        mpi4py.rc(initialize=False, finalize=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "suspicious MPI execution environment")
        from mpi4py import MPI

    if not MPI.Is_initialized():
        build = MPI.Get_library_version()
        if needs_pmix and build.startswith("MPICH") and "pmix" not in build:
            raise WrongLauncherError
        MPI.Init_thread()
    if MPI.COMM_WORLD.Get_size() < launched_size():
        raise WrongLauncherError
    return MPI.COMM_WORLD


def join_to_abort() -> None:
    """For a rank that fails before MPI has started. The others would wait for ever for it to start too."""
    with contextlib.suppress(WrongLauncherError):
        if _world() is not None:
            abort_on_error()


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

    def __init__(self, report: Any) -> None:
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
            _abort_for_exit(status)
        exit_at_once(status)

    if launched_size() > 1:
        os._exit = abort_and_exit  # type: ignore[assignment]
    try:
        yield
    except SystemExit as request:
        _abort_for_exit(request.code)
        raise
    finally:
        os._exit = exit_at_once


def _abort_for_exit(code: object) -> None:
    if isinstance(sys.excepthook, _AbortAfter):
        print(f"Rank {rank_in_job()} exited ({code}), so the job ends.", file=sys.stderr)
        abort_job(code if isinstance(code, int) and code % 256 else 1)
