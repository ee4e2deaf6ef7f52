"""Each fault is really caused. What does not depend on the algorithm is tried with `light_run`, which is quick."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import baselines_repro
from baselines_repro import UsageError, run
from baselines_repro.core.checkpoints.archive import read_archive
from run_scripts.soak import result_of
from tests import faulty_task
from tests.support import ROOT, python, warm_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="limits, mounts and messages are Linux's")

LIGHT, REAL = ("-m", "tests.light_run"), ("-m", "baselines_repro.run")
START = {LIGHT[1]: python, REAL[1]: warm_python}
FAULTY = ("--env=tests.faulty_task:Faulty", "--num_timesteps=160", "--seed=0", "--checkpoint_seconds=1e-9")
FAULTY += ("--log_path=log", "--resume")
SMALL = {
    "ppo2": ("--alg=ppo2", "--nsteps=16", "--nminibatches=1", "--log_interval=1"),
    "sac": ("--alg=sac", "--layers=[8]", "--learning_starts=8", "--batch_size=8", "--log_interval=1"),
}
CAUSES = {"raise": "the simulator broke", "exit": r"Rank 1 exited \(0\)", "_exit": r"Rank 1 exited \(0\)"}
CAUSES["kill"] = r"Killed \(signal 9\)"


def running_here():
    found = psutil.process_iter(["cwd", "status", "cmdline"])
    return [own for own in found if own.info["cwd"] == str(Path.cwd()) and own.pid != os.getpid()]


@pytest.fixture(autouse=True)
def leaves_no_process(isolated):
    yield
    deadline = time.monotonic() + 20
    while (left := running_here()) and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in left:
        process.kill()
    assert [process.info["cmdline"] for process in left] == []


def assert_fails(job, cause):
    assert job.returncode != 0
    assert re.search(cause, job.stdout + job.stderr), job.stderr


def assert_one_message(job, cause):
    assert job.returncode == 2, job.stderr
    assert len(re.findall(cause, job.stderr)) == 1, job.stderr
    assert "Traceback" not in job.stderr


def assert_resumes(*command, ranks=None):
    job = START[command[1]](*command, ranks=ranks)
    assert (job.returncode, job.stderr) == (0, "")
    assert "Resuming after" in job.stdout
    assert json.loads(Path("log/result.json").read_text())["finished"]
    assert not list(Path("log").rglob("*.partial"))


@pytest.mark.parametrize(
    ("alg", "what", "when"),
    [(alg, what, when) for alg in SMALL for what in CAUSES for when in ("import", "make", "step", "checkpoint")],
)
def test_a_fault_on_one_rank_ends_the_job(alg, what, when):
    assert_fails(python(*LIGHT, *FAULTY, f"--alg={alg}", ranks=2, timeout=60, FAULT=f"{what} {when} 1"), CAUSES[what])


@pytest.mark.parametrize(("alg", "what"), [("ppo2", "raise"), pytest.param("sac", "exit", marks=pytest.mark.slow)])
def test_a_real_run_resumes_after_a_fault_on_one_rank(alg, what):
    assert_fails(warm_python(*REAL, *FAULTY, *SMALL[alg], ranks=2, FAULT=f"{what} step 1"), CAUSES[what])
    assert warm_python(*REAL, *FAULTY, *SMALL[alg], ranks=2).returncode == 0
    assert "Resuming after" in Path("log", "rank001" if alg == "sac" else "", "log.txt").read_text()


def test_a_file_that_one_rank_lacks_ends_the_job_before_mpi_starts():
    Path("config.json").write_text("{}")
    other = (":", "-np", 1, sys.executable, *LIGHT, "--config=elsewhere.json")
    assert_one_message(python(*LIGHT, *FAULTY, *other, ranks=1, timeout=60), "error on rank 1: .*elsewhere.json")


@pytest.mark.parametrize(("what", "ranks"), [(what, ranks) for what in CAUSES for ranks in (0, 2)])
def test_a_worker_that_dies_ends_the_job(what, ranks):
    job = python(*LIGHT, *FAULTY, "--num_env=2", ranks=ranks, timeout=60, FAULT=f"{what} step {ranks // 2}")
    assert_fails(job, CAUSES[what] if what == "raise" else r"Environment worker 0 died \(exit code (0|-9)\)")


@pytest.mark.parametrize("ranks", [0, 2])
def test_workers_stuck_in_a_step_do_not_outlive_a_killed_parent(ranks):
    job = python(*LIGHT, *FAULTY, "--num_env=2", ranks=ranks, timeout=60, FAULT=f"orphan step {ranks // 2}")
    assert abs(job.returncode) == signal.SIGKILL


NOT_FINITE = {
    "observation": "An observation is NaN or infinite at step 40",
    "reward": "A reward is NaN or infinite at step 40",
    "loss": r"The \w*loss\w* is (inf|nan) at step 4\d",
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("way", "what"),
    [(way, what) for way in ("lane", "stepping", "replay") for what in NOT_FINITE],
)
def test_a_number_that_is_not_finite_stops_the_run_and_is_not_saved(monkeypatch, way, what):
    monkeypatch.setattr(faulty_task, "WHAT", what)
    monkeypatch.setattr(faulty_task, "WHEN", "step")
    if way == "stepping":
        monkeypatch.setattr("baselines_repro.core.training.fast_rollout._is_one_plain_env", lambda batch: False)
    flags = (*SMALL["sac"], "--learning_starts=38", "--batch_size=32") if way == "replay" else SMALL["ppo2"]
    with pytest.raises(UsageError, match=f"{NOT_FINITE[what]} on rank 0"):
        run.main([*FAULTY, *flags])
    for name in ("policy.zip", "checkpoint.zip"):
        assert all(np.isfinite(value).all() for value in read_archive(f"log/{name}")["variables"].values())
    assert np.isfinite(baselines_repro.load("log/policy.zip").predict(np.zeros(1))[0]).all()


@pytest.mark.parametrize(
    ("module", "alg", "what"),
    [(module, alg, what) for module in (LIGHT[1], REAL[1]) for alg in SMALL for what in NOT_FINITE],
)
def test_the_rank_of_a_number_that_is_not_finite_is_named(module, alg, what):
    flags = SMALL[alg] if module in REAL else [f"--alg={alg}"]
    job = START[module]("-m", module, *FAULTY, *flags, ranks=2, FAULT=f"{what} step 1")
    # The averaged gradient takes a NaN to every rank's next minibatch.
    rank = "[01]" if (module, alg, what) == (REAL[1], "ppo2", "loss") else 1
    assert_one_message(job, f"{NOT_FINITE[what]} on rank {rank}")
    assert read_archive(Path("log", "rank001" if alg == "sac" else "", "checkpoint.zip"))["run"]


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_run_killed_while_saving_resumes(ranks):
    assert abs(python(*LIGHT, *FAULTY, ranks=ranks, FAULT="kill checkpoint 0").returncode) == signal.SIGKILL
    assert len(list(Path("log").glob(".*.partial"))) == 1
    assert_resumes(*LIGHT, *FAULTY, ranks=ranks)


@contextlib.contextmanager
def small_disk(folder):
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("Mounting a small disk needs root.")
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize(
    ("what", "when", "ranks"),
    [(what, when, ranks) for what in ("quota", "fill") for when in ("checkpoint", "step") for ranks in (0, 2)],
)
def test_a_full_disk_is_reported_and_the_run_resumes(what, when, ranks):
    with small_disk(Path("log")) if what == "fill" else contextlib.nullcontext():
        job = python(*LIGHT, *FAULTY, ranks=ranks, FAULT=f"{what} {when} 0")
        assert_one_message(job, "Cannot write .*log.*: (No space left on device|File too large)")
        Path("log/filler").unlink(missing_ok=True)
        assert_resumes(*LIGHT, *FAULTY, ranks=ranks)


def test_an_unwritable_save_path_is_found_before_training():
    job = python(*LIGHT, *FAULTY, "--save_path=/proc/policy.zip", FAULT="raise make 0")
    assert_one_message(job, "Cannot write /proc/policy.zip: .* Give --save_path another place")
    assert not Path("log").exists()


def test_only_rank_0_needs_the_file_to_start_from():
    Path("start.zip").write_text("weights")
    Path("elsewhere").mkdir()
    script = """if True:
        from baselines_repro.commands.disks import Path, Ranks, as_on_rank_0
        with as_on_rank_0("start", Ranks.join()) as path:
            print(Path(path).read_text() if path != "start" else "own")"""
    job = python("-c", script, ":", "-np", 1, "-wdir", "elsewhere", sys.executable, "-c", script, ranks=1)
    assert (job.returncode, sorted(re.findall("own|weights", job.stdout))) == (0, ["own", "weights"])


def stop_by_signal(command, number, runs):
    """Signal mpirun once every rank has trained further. SIGUSR1 is followed by a kill, once it has been obeyed."""

    def sizes(name):
        return np.array([path.stat().st_size if (path := folder / name).exists() else 0 for folder in runs])

    def wait_until_larger(name, before):
        while not all(sizes(name) > before):
            assert job.poll() is None
            time.sleep(0.005)

    rows, checkpoints = sizes("progress.csv"), sizes("checkpoint.zip")
    launch = [Path(sys.executable).with_name("mpirun"), "-np", "2", sys.executable, *command]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    environment["PYTHONPATH"] = str(ROOT)
    with subprocess.Popen(launch, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as job:
        wait_until_larger("progress.csv", rows)
        job.send_signal(number)
        if number == signal.SIGUSR1:
            wait_until_larger("checkpoint.zip", checkpoints)
            psutil.Process(job.pid).children(recursive=True)[-1].kill()
        assert job.wait(60) == (signal.SIGKILL if number == signal.SIGUSR1 else 128 + number)
    assert all(sizes("checkpoint.zip") > checkpoints)


@pytest.mark.parametrize(
    ("module", "alg"),
    [*((LIGHT[1], alg) for alg in SMALL), (REAL[1], "ppo2"), pytest.param(REAL[1], "sac", marks=pytest.mark.slow)],
)
def test_signals_to_mpirun_reach_checkpoints_that_resume_exactly(module, alg):
    steps = 16000 if alg == "sac" else 4000  # A rank of SAC must not finish while the other is still compiling.
    flags = (*SMALL[alg], f"--num_timesteps={steps}") if module in REAL else (f"--alg={alg}", "--num_timesteps=1600")
    command = ("-m", module, *flags, "--env=Pendulum-v1", "--seed=0", "--log_path=log", "--resume")
    runs = [Path("log"), *[Path("log/rank001")] * (alg == "sac")]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        stop_by_signal(command, number, runs)
    assert_one_message(START[module](*command), "the number of ranks was 2 and is 1")
    assert_resumes(*command, ranks=2)
    resumed = [result_of(folder) for folder in runs]
    shutil.rmtree("log")
    assert START[module](*command, ranks=2).returncode == 0
    assert resumed == [result_of(folder) for folder in runs]
