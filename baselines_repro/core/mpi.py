"""The ranks that train together. mpi4py is imported only under a launcher, or for a communicator of the user's."""

import contextlib
import math
import os
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Mapping
from numbers import Real
from typing import Any, Protocol, TypeVar

import numpy as np

from baselines_repro.core import run_context
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_error
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import is_alone, is_typed_into_srun_shell, launched_size, ranks_per_core

T = TypeVar("T")

# Frequent polling takes time from any rank that shares the core.
_POLL_SECONDS, _POLL_SECONDS_ON_A_SHARED_CORE = 2e-5, 1e-3


class WrongLauncherError(UsageError):
    """The ranks cannot find each other."""

    def __init__(self) -> None:
        library = sys.modules["mpi4py.MPI"].get_vendor()[0]
        super().__init__(
            f"The launcher started {launched_size()} ranks, but it belongs to another MPI than the {library} that "
            "mpi4py loaded. Use that MPI's mpirun, or set MPI4PY_LIBMPI to the launcher's own libmpi.so. For srun, "
            "give --mpi=pmi2 with MPICH, and --mpi=pmix with Open MPI. See docs/long-runs.md."
        )


class Communicator(Protocol):
    """One of mpi4py's, which is imported only in a job of several ranks."""

    def Get_rank(self) -> int: ...

    def Get_size(self) -> int: ...


class Ranks:
    """A communicator as the algorithms use it. Without one, it is this process alone."""

    ranks_per_core = math.inf  # Ranks for each core, on the busiest host. They wait for each other before it is known.

    def __init__(self, comm: Any = None, weight: float = 1.0) -> None:
        self.comm, weight = comm, check.number("mpi_rank_weight", weight, 0)
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.size: int = 1 if comm is None else comm.Get_size()
        weights, loads = zip(*self.gather((weight, ranks_per_core())), strict=True)
        if not sum(weights) > 0:
            raise UsageError("mpi_rank_weight must be above 0 on at least one rank.")
        self.shares = np.array(weights, np.float32) / np.float32(sum(weights))
        self.ranks_per_core = max(1.0, *loads)
        self.planned_ranks_per_core = run_context.current().ranks_per_core or self.ranks_per_core

    @classmethod
    def join(cls, comm: Communicator | None = None, weight: float = 1.0) -> "Ranks":
        """The ranks of `comm`, by default the whole job. From now on an uncaught error here ends them all."""
        ranks = cls(_world() if comm is None else comm, weight)
        if ranks.size > 1:
            abort_on_error()
        return ranks

    def broadcast(self, value: object) -> Any:
        """Rank 0's value, on every rank. What the other ranks pass is ignored."""
        return value if self.size == 1 else self._when_all_arrive().bcast(value, root=0)

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        return [value] if self.size == 1 else self._when_all_arrive().allgather(value)

    def collect(self, value: T) -> list[T] | None:
        """Every rank's value on rank 0, and None on the others."""
        return [value] if self.size == 1 else self._when_all_arrive().gather(value, root=0)

    def send(self, value: object, rank: int) -> None:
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
            time.sleep(_POLL_SECONDS_ON_A_SHARED_CORE if self.ranks_per_core > 1 else _POLL_SECONDS)
        return self.comm

    def average(self, values: np.ndarray) -> np.ndarray:
        """The mean over ranks, by their weights. Every rank gets the same bits."""
        return values if self.size == 1 else self.total(values * self.shares[self.rank])

    def total(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The sum over ranks. If there are several, it is written to `out`, if that is given."""
        if self.size == 1:
            return values
        share = np.ascontiguousarray(values)
        total = np.empty_like(share) if out is None else out
        if self.ranks_per_core > 1 and hasattr(os, "sched_yield"):  # These waits are too short to sleep through.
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
    if is_alone() or is_typed_into_srun_shell():
        return None
    if launched_size() == 1 and "PMIX_RANK" not in os.environ and "mpi4py.MPI" not in sys.modules:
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
