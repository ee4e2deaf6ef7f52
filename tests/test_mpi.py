import csv
import json
from pathlib import Path

import numpy as np

from baselines_repro.core.checkpoints.archive import read_archive
from tests.support import DATA, assert_all_close, python, warm_python

RUN = ("-m", "baselines_repro.run")


def test_gradients_are_averaged_in_every_way_of_running_an_update():
    job = warm_python("-m", "tests.mpi_checks", ranks=2, timeout=600)
    assert job.returncode == 0, job.stderr[-3000:]
    assert [len(json.loads(Path(f"passed{rank}.json").read_text())) for rank in (0, 1)] == [9, 9]


def test_main_job_and_its_evaluation():
    job = python(*RUN, "--alg", "ppo2", "--num_timesteps", 256, "--nsteps=128", "--save_interval=1", ranks=2)
    assert (job.returncode, job.stderr) == (0, "")
    (folder,) = Path("runs").iterdir()
    assert {path.name for path in folder.iterdir()} == {
        *("0.0.monitor.csv", "1.0.monitor.csv", "log.txt", "log-rank001.txt", "progress.csv", "checkpoints"),
        *("config.json", "result.json", "policy.zip"),
    }
    assert job.stdout.count("Reacher-v2 is retired, so this is its nearest successor, Reacher-v4.") == 1
    assert job.stdout.count("512 steps in total: 2 updates, each on an effective batch of 256") == 1
    assert job.stdout.endswith(f"Saved the policy to {folder}/policy.zip\n")
    header = (DATA / "baselines/logs/ppo2/progress.csv").read_text().splitlines()[0]
    assert (folder / "progress.csv").read_text().splitlines()[0] == header
    scores = [list(csv.reader((folder / f"{rank}.0.monitor.csv").read_text().splitlines()))[2][0] for rank in (0, 1)]
    assert scores[0] != scores[1]
    assert json.loads((folder / "result.json").read_text())["total_timesteps"] == 512

    evaluation = python("-m", "baselines_repro.evaluate", folder / "policy.zip", "--episodes", 3, "--json")
    assert (evaluation.returncode, evaluation.stderr) == (0, "")
    assert json.loads(evaluation.stdout)["lengths"] == [50, 50, 50]
    assert not Path("MUJOCO_LOG.TXT").exists()


def test_bad_input_is_reported_once():
    job = python(*RUN, "--env", "CartPol-v1", ranks=2)
    assert job.returncode != 0
    assert job.stderr.count("Did you mean CartPole-v1?") == 1
    assert "Traceback" not in job.stderr


def test_an_algorithm_that_shares_nothing_runs_a_seed_on_each_rank():
    flags = ("--alg", "sac", "--env", "Pendulum-v1", "--num_timesteps", 200, "--layers=[8]", "--log_interval=1")
    job = warm_python(*RUN, *flags, "--seed", 5, "--log_path", "log", "--save_path", "policy.zip", ranks=2)
    assert (job.returncode, job.stderr) == (0, "")
    assert job.stdout.count("sac shares nothing between ranks, so each runs a seed of its own: 5 to 6") == 1
    assert all(Path("log", folder, "progress.csv").read_text().count("\n") == 2 for folder in (".", "rank001"))
    assert warm_python(*RUN, "--config", "log/rank001/config.json", "--log_path", "again").returncode == 0
    first, second, again = (
        read_archive(path)["variables"] for path in ("policy.zip", "policy-rank001.zip", "again/policy.zip")
    )
    assert_all_close(again, second, atol=0)
    assert not np.allclose(first["model/pi/fc0/kernel:0"], second["model/pi/fc0/kernel:0"], atol=1e-2)
