"""What mpirun or srun tells a process of its job, which as a rule needs no MPI."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator

from baselines_repro.core import run_context

# Only srun sets this. A batch script has most of Slurm's other variables too, and is not a rank.
_SRUN_SIZE = "SLURM_STEP_NUM_TASKS"
_RANK = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK")


def is_typed_into_srun_shell() -> bool:
    """The shell of `srun --pty` is its first task, and passes a rank's variables on to commands that are not ranks."""
    is_task = os.getenv("SLURM_TASK_PID") == str(os.getpid())
    if "SLURM_PTY_PORT" not in os.environ or is_task or os.getenv("SLURM_PROCID", "0") != "0":
        return False
    # The ranks of a launcher that is run in that shell have no terminal.
    return os.isatty(0) or not any(name in os.environ for name in _RANK)


def _from_launcher(*names: str, default: int) -> int:
    known = [name for name in names if name in os.environ and (_SRUN_SIZE in os.environ or "SLURM" not in name)]
    return int(os.environ[known[0]]) if known and not is_typed_into_srun_shell() else default


def alone() -> contextlib.AbstractContextManager[None]:
    """Inside, this rank seeds, logs and trains as if it were the only one."""
    return run_context.using(alone=True)


def is_alone() -> bool:
    return run_context.current().alone


def rank_in_job() -> int:
    """This process's rank according to its launcher, without starting MPI. For messages: `alone` does not change it."""
    return _from_launcher(*_RANK, "SLURM_PROCID", default=0)


def launched_rank() -> int:
    return 0 if is_alone() else rank_in_job()


def launched_size() -> int:
    if is_alone():
        return 1
    if "PMI_PORT" in os.environ and "PMI_ID" in os.environ:
        return _size_behind_port()
    return _from_launcher("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", _SRUN_SIZE, default=1)


@functools.cache
def _size_behind_port() -> int:
    """`mpirun -pmi-port` tells only MPI the size. Another MPI than its own finds fewer ranks than there must be."""
    from mpi4py import MPI

    return max(MPI.COMM_WORLD.Get_size(), _ranks_on_host(), rank_in_job() + 1)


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


def ranks_per_core() -> float:
    return _ranks_on_host() / _cores_of_host()


def cores_per_rank() -> int:
    return max(1, _cores_of_host() // _ranks_on_host())


def sparing_other_ranks() -> contextlib.AbstractContextManager[object]:
    """Inside, NumPy has one thread if other ranks share this host. Its idle ones would spin on their cores."""
    if _ranks_on_host() == 1 or "OPENBLAS_NUM_THREADS" in os.environ:
        return contextlib.nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


@contextlib.contextmanager
def clear_mpi_env_vars() -> Iterator[None]:
    """Hide the launcher from processes started inside, which would otherwise try to join the job and abort."""
    beginnings = ("OMPI_", "PMI_", "PMIX_", _SRUN_SIZE)
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(beginnings)}
    try:
        yield
    finally:
        os.environ.update(hidden)
