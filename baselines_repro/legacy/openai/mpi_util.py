"""Baselines' helpers for MPI. Without a `comm`, those that take one use the whole job, or else this process alone."""

import os
import platform
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.mpi import Ranks, mean_by_name

__all__ = [
    "dict_gather",
    "get_local_rank_size",
    "gpu_count",
    "mpi_average",
    "mpi_fork",
    "mpi_mean",
    "mpi_moments",
    "mpi_weighted_mean",
    "setup_mpi_gpus",
    "share_file",
    "sync_from_root",
]


def mpi_mean(x: Any, axis: int = 0, comm: Any = None, keepdims: bool = False) -> tuple[np.ndarray, float]:
    """The mean along an axis that goes on over all ranks, and that axis's whole length."""
    values = np.asarray(x)
    sums = values.sum(axis, keepdims=keepdims)
    totals = Ranks.join(comm).total(np.append(sums, values.shape[axis]).astype(np.result_type(values, np.float32)))
    return totals[:-1].reshape(sums.shape) / totals[-1], totals[-1]


def mpi_moments(x: Any, axis: int = 0, comm: Any = None, keepdims: bool = False) -> tuple[np.ndarray, Any, float]:
    """`mpi_mean` with the standard deviation in the middle."""
    mean, count = mpi_mean(x, axis, comm, keepdims=True)
    variance = mpi_mean(np.square(x - mean), axis, comm, keepdims)[0]
    return mean.reshape(variance.shape), np.sqrt(variance), count


def mpi_average(value: Any) -> np.ndarray:
    """The mean of every rank's number or list of numbers. An empty list counts as one zero."""
    return mpi_mean(np.array(value or [0.0]) if isinstance(value, list) else np.array([value]))[0]


def mpi_std(value: Any) -> np.ndarray:
    """As `mpi_average`, but the standard deviation."""
    return mpi_moments(np.array(value or [0.0]) if isinstance(value, list) else np.array([value]))[1]


def mpi_sum(value: Any) -> float:
    return Ranks.join().total(np.array([np.sum(value)], np.float64))[0]


def mpi_max(value: Any) -> float:
    ranks = Ranks.join()
    return ranks.total(np.where(np.arange(ranks.size) == ranks.rank, float(np.max(value)), 0)).max()


def mpi_weighted_mean(comm: Any, local_name2valcount: Mapping[str, tuple[Any, float]]) -> dict[str, Any]:
    """Each name's mean over ranks, weighted by its counts. Only rank 0 gets them."""
    return mean_by_name(comm, local_name2valcount)


def dict_gather(comm: Any, d: Mapping[str, Any], op: str = "mean", assert_all_have_data: bool = True) -> Any:
    """Each key's mean or sum over ranks."""
    if comm is None:
        return d
    combine: Any = {"mean": np.mean, "sum": np.sum}[check.one_of("op", op, ("mean", "sum"))]
    by_key = defaultdict(list)
    for own in comm.allgather(d):
        for key, value in own.items():
            by_key[key].append(value)
    if assert_all_have_data and (partial := [key for key, values in by_key.items() if len(values) < comm.size]):
        raise AssertionError(f"Some ranks have no {partial[0]!r}. To allow that: assert_all_have_data=False")
    return {key: combine(values, axis=0) for key, values in by_key.items()}


def sync_from_root(sess: Any, variables: Sequence[Any], comm: Any = None) -> None:
    """Give every rank the values that these variables have on rank 0."""
    from baselines_repro.core.runtime.weights import Weights  # Late, because it imports TensorFlow.

    weights = Weights(sess, {variable.name: variable for variable in variables})
    weights.set(Ranks.join(comm).broadcast(weights.get()))


def get_local_rank_size(comm: Any) -> tuple[int, int]:
    """This process's place among those on its machine, and their number."""
    ranks, host = Ranks.join(comm), platform.node()
    hosts = ranks.gather(host)
    return hosts[: ranks.rank].count(host), hosts.count(host)


def gpu_count() -> int:
    if shutil.which("nvidia-smi") is None:
        return 0
    return len(subprocess.check_output(["nvidia-smi", "--list-gpus"]).splitlines())


def setup_mpi_gpus() -> None:
    """Give each rank on a machine its own GPU, unless CUDA_VISIBLE_DEVICES is set."""
    if "CUDA_VISIBLE_DEVICES" not in os.environ:
        os.environ["CUDA_VISIBLE_DEVICES"] = "" if sys.platform == "darwin" else str(get_local_rank_size(None)[0])


def share_file(comm: Any, path: str | os.PathLike[str]) -> None:
    """Copy rank 0's file to the same path on every other machine."""
    file, is_first_here = Path(path), get_local_rank_size(comm)[0] == 0
    data = comm.bcast(file.read_bytes() if comm.rank == 0 else None)
    if is_first_here and comm.rank != 0:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    comm.Barrier()


def mpi_fork(n: int, bind_to_core: bool = False) -> str:
    """Run this script again on `n` ranks. They get "child", and when they have ended this process gets "parent"."""
    return fork_with(n, ["-bind-to", "core"] if bind_to_core else [])


def fork_with(n: int, extra_mpi_args: Sequence[str] = ()) -> str:
    if n <= 1 or "IN_MPI" in os.environ:
        return "child"
    settings = os.environ | dict.fromkeys(("MKL_NUM_THREADS", "OMP_NUM_THREADS", "IN_MPI"), "1")
    module = getattr(sys.modules["__main__"], "__spec__", None)
    program = ["-m", module.name, *sys.argv[1:]] if module and not Path(sys.argv[0]).exists() else sys.argv
    subprocess.check_call(["mpirun", "-np", str(n), *extra_mpi_args, sys.executable, *program], env=settings)
    return "parent"
