"""Other launchers than the wheel's mpirun: Open MPI's, Slurm's, and one that reaches a second host."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from baselines_repro.core import launch, mpi
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from tests.support import ROOT, batch_of, python

RUN = ("-m", "baselines_repro.run", "--log_path=log")
OPEN_MPI = shutil.which("mpirun.openmpi")
needs_open_mpi = pytest.mark.skipif(not OPEN_MPI, reason="Debian's openmpi-bin is not installed")
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT), "VIRTUAL_ENV": sys.prefix}
ENVIRONMENT["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def call(*command, timeout=120, **more):
    return subprocess.run(command, env=ENVIRONMENT | more, capture_output=True, text=True, timeout=timeout, input="")


def open_mpirun(*arguments, **more):
    return call(OPEN_MPI, "--allow-run-as-root", "--oversubscribe", "-np", "2", sys.executable, *arguments, **more)


def assert_refused(job, library):
    assert job.returncode == 2
    assert job.stderr.count(f"started 2 ranks, but it belongs to another MPI than the {library}") == 1
    assert not any(noise in job.stderr for noise in ("Traceback", "Warning", "Fatal"))
    assert not Path("log").exists()


@pytest.mark.parametrize("variables", [{"OMPI_COMM_WORLD_SIZE": "2", "PMIX_RANK": "0"}, {"SLURM_STEP_NUM_TASKS": "2"}])
def test_a_launcher_that_the_library_cannot_talk_to_is_refused(variables):
    assert_refused(python(*RUN, **variables), "MPICH")


@needs_open_mpi
def test_the_wrong_mpirun_is_refused_in_both_directions():
    assert_refused(open_mpirun(*RUN), "MPICH")
    assert_refused(python(*RUN, ranks=2, MPI4PY_LIBMPI="libmpi.so.40"), "Open MPI")


@needs_open_mpi
@pytest.mark.parametrize(
    ("fault", "cause"), [("exit", "Rank 1 exited"), ("raise", "simulator broke"), ("kill", "Killed")]
)
def test_a_fault_ends_an_open_mpi_job_which_then_resumes(fault, cause):
    command = ("-m", "tests.light_run", "--env=tests.faulty_task:Faulty", "--num_timesteps=160", "--log_path=log")
    command += ("--checkpoint_seconds=1e-9", "--resume")
    job = open_mpirun(*command, MPI4PY_LIBMPI="libmpi.so.40", FAULT=f"{fault} step 1")
    assert job.returncode != 0
    assert cause in job.stderr
    job = open_mpirun(*command, MPI4PY_LIBMPI="libmpi.so.40")
    assert (job.returncode, "Resuming after 64 steps" in job.stdout) == (0, True)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ip") or os.geteuid() != 0, reason="network namespaces need root and iproute2")
@pytest.mark.parametrize("library", ["mpich", pytest.param("openmpi", marks=needs_open_mpi)])
def test_two_hosts(library):
    job = call(ROOT / "run_scripts/two_hosts.sh", library, timeout=900, TMPDIR=str(Path.cwd()))
    assert job.returncode == 0, job.stdout + job.stderr


def test_ranks_of_srun_are_recognised_but_not_the_batch_script_or_workers(monkeypatch):
    variables = {
        "PROCID": 9,
        "LOCALID": 1,
        "NTASKS": 11,
        "NODEID": 2,
        "STEP_TASKS_PER_NODE": "4(x2),3",
        "CPUS_ON_NODE": 1,
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))

    def found():
        return launch.launched_rank(), launch.launched_size(), launch.rank_on_host(), mpi.Ranks().ranks_per_core

    assert found() == (0, 1, 0, 1)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "11")
    assert found() == (9, 11, 1, 3)
    with launch.clear_mpi_env_vars():
        assert found() == (0, 1, 0, 1)


def test_the_shell_of_srun_is_no_rank_but_what_a_launcher_starts_from_it_is(monkeypatch):
    for name, value in {"PROCID": 0, "STEP_NUM_TASKS": 4, "PTY_PORT": 1, "TASK_PID": os.getppid()}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    monkeypatch.setattr(os, "isatty", lambda _: False)
    assert (launch.launched_size(), mpi.Ranks.join().size) == (1, 1)
    monkeypatch.setenv("PMI_RANK", "0")
    monkeypatch.setenv("PMI_SIZE", "2")
    assert launch.launched_size() == 2
    monkeypatch.setattr(os, "isatty", lambda _: True)  # The shell itself, on a cluster whose default is --mpi=pmi2.
    assert (launch.launched_size(), mpi.Ranks.join().size) == (1, 1)
    monkeypatch.setenv("SLURM_TASK_PID", str(os.getpid()))  # srun --pty python
    assert launch.launched_size() == 2


def test_ranks_behind_a_pmi_port_find_each_other():
    script = """
from baselines_repro.core import launch, mpi
found = mpi.Ranks.join().gather((launch.launched_rank(), launch.launched_size()))
assert found == [(0, 2), (1, 2)], found
"""
    job = call("mpirun", "-pmi-port", "-np", "2", sys.executable, "-c", script)
    assert job.returncode == 0, job.stderr


def stand_in(name, body):
    Path("bin").mkdir(exist_ok=True)
    Path("bin", name).write_text(f'#!/bin/bash\necho {name} "$@" >> calls\n{body}\n')
    Path("bin", name).chmod(0o755)


@pytest.mark.skipif(sys.platform == "win32", reason="it is a shell script")
@pytest.mark.parametrize(
    ("srun", "status", "is_requeued"),
    [("exit 0", 0, False), ("exit 143", 0, True), ("exit 2", 2, False), ("kill $PPID; exit 143", -15, False)],
    ids=["finished", "out of time", "failed", "cancelled"],
)
def test_the_slurm_script_requeues_only_a_run_that_is_out_of_time(srun, status, is_requeued):
    stand_in("srun", srun)
    stand_in("scontrol", "")
    job = call(ROOT / "run_scripts/slurm.sh", "--log_path=log", PATH=f"bin:{os.environ['PATH']}", SLURM_JOB_ID="7")
    assert job.returncode == status
    assert Path("calls").read_text().splitlines() == [
        "srun --mpi=pmi2 --kill-on-bad-exit python -m baselines_repro.run --log_path=log --resume",
        *["scontrol requeue 7"] * is_requeued,
    ]


@pytest.mark.parametrize(("ranks", "threads"), [(1, 2), (4, 1)])
def test_numpy_trains_on_one_thread_beside_other_ranks(ranks, threads, monkeypatch):
    def blas_threads():
        """OpenCV may bring a BLAS that was built without threads."""
        pools = (pool for pool in threadpool_info() if pool.get("threading_layer") != "disabled")
        return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}

    class Look(Hook):
        def on_start(self, loop):
            self.threads = blas_threads()

    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    monkeypatch.setenv("MPI_LOCALNRANKS", str(ranks))
    with threadpool_limits(2, "blas"):
        Loop(EnvRunner(batch_of("CartPole-v1")), SimpleNamespace(ranks=mpi.Ranks()), 0, [look := Look()]).run()
        assert (look.threads, blas_threads()) == ({threads}, {2})
