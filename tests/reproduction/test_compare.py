"""The command with a stand-in for the jobs' processes, on folders, and with a real job."""

import csv
import json
import sys
from pathlib import Path

import pytest

from baselines_repro import UsageError, compare
from baselines_repro.reproduction import arms, jobs, scheduling, worker

# A job's score is ten times its --gain, plus its seed.
STAND_IN = """
import json, os, pathlib, sys
folder = pathlib.Path(sys.argv[1])
print("began", flush=True)
plan = json.loads((folder / "job.json").read_text())
if os.path.exists(f"fail{plan['seed']}"):
    sys.exit("error: It broke.")
score = 10 * float(next(word for word in plan["settings"]["argv"] if "gain" in word)[7:]) + plan["seed"]
(folder / "0.0.monitor.csv").write_text(f"#{{}}\\nr,l,t\\n0,50,0\\n{score},50,0\\n")
(folder / "score.json").write_text(json.dumps({"score": score}))
"""
GRID = "--env CartPole-v1 Acrobot-v1 --vary gain 1 2.0 1.1 --seeds 3 --num_timesteps 100 --jobs 4"


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setattr(scheduling, "_WORKER", (sys.executable, "-S", "-c", STAND_IN))
    monkeypatch.setattr(scheduling, "_SECONDS_BETWEEN_LOOKS", 0.01)
    return lambda flags: compare.main(flags.split())


def test_a_grid_ends_in_a_table_and_a_figure_and_a_failure_alone_is_run_again(command, capsys):
    Path("fail2").touch()
    with pytest.raises(SystemExit, match="1"):
        command(GRID)
    assert "2 (1 failed)" in capsys.readouterr().out
    Path("fail2").unlink()
    rows = command(GRID)
    assert [(row["arm"], row["mean"], row["difference"]) for row in rows[3:]] == [
        ("gain=1", 11, None),
        ("gain=2.0", 21, 10),
        ("gain=1.1", 12, 1),
    ]
    assert [row["probability_of_improvement"] for row in rows[:3]] == [None, 1, pytest.approx(7 / 9)]
    text = " ".join(capsys.readouterr().out.split())
    assert "gain=2.0 3 21.00 (18.52 to 23.48) 21.00 (18.52 to 23.48) +10.00 (7.73 to 12.27) 100% better" in text
    assert "78% inconclusive" in text
    out = Path("runs/compare")
    assert sum(path.read_text().count("began") for path in out.glob("*/*/output.txt")) == 6 * (3 + 1)
    assert float(list(csv.DictReader((out / "comparison.csv").open()))[1]["difference_low"]) == pytest.approx(
        7.733, 1e-4
    )
    assert (out / "comparison.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(UsageError, match="holds another job"):
        command(f"{GRID} --gamma=0.5")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Give folders"),
        ("somewhere --seeds 3", "--seeds is for training"),
        ("--vary lr 1 2", "Name the tasks"),
        ("--env CartPole-v1 --vary lr=1,2", "with spaces between"),
        ("--env CartPole-v1 --vary lr 1e-3 0.001", "which are the same"),
        ("--env CartPole-v1 --vary lr 1 2 --lr=3", "lr is given twice"),
        ("--env CartPole-v1 --vary seed 1 2", "Give --seeds"),
        ("--env CartPole-v1 --vary alg ppo2 ppo3", "no algorithm called 'ppo3'"),
        ("--env CartPole-v1 --vary lr 1 2 --baseline lr=3", "They are: lr=1; lr=2"),
        ("--env CartPole-v1 --vary lr 1 2 --seeds 1", "--seeds must be"),
        ("--env CartPole-v1 --vary lr 1 2 --seeds 9999", "the limit is 10,000"),
        ("old --env CartPole-v1 --vary lr 1 2", "old would be a folder"),
    ],
)
def test_bad_flags_train_nothing(flags, message):
    with pytest.raises(UsageError, match=message):
        compare.main(flags.split())
    assert not Path("runs").exists()


def log(folder, returns, **settings):
    Path(folder).mkdir(parents=True)
    Path(folder, "config.json").write_text(json.dumps({"alg": "ppo2", "env": "Task-v0", "settings": settings}))
    Path(folder, "monitor.csv").write_text("#{}\nr,l,t\n" + "".join(f"{score},100,0\n" for score in returns))


def test_folders_are_apart_even_with_equal_settings_and_are_scored_at_one_length(capsys):
    for seed in range(2):
        log(f"before/{seed}", [0, 5 + seed], lr=1)
        log(f"after/{seed}", [0, 7 + seed, 1000], lr=1)
    rows = compare.main(["before", "after", "--baseline", "after"])
    assert [(row["arm"], row["difference"]) for row in rows] == [("ppo2 in before", -2), ("ppo2 in after", None)]
    assert "end between steps 200 and 300" in capsys.readouterr().err
    with pytest.raises(UsageError, match="one arm, ppo2"):
        compare.main(["before/0", "before/1"])


def test_runs_are_grouped_by_their_settings_and_a_users_file_is_kept():
    for seed in range(4):
        log(f"all/{seed}", [seed], lr=[0.001, 0.0003][seed % 2])
    rows = compare.main([*(f"all/{seed}" for seed in range(4)), "--out=.", "--baseline=lr=3e-4"])
    assert [(row["scores"], row["is_baseline"]) for row in rows] == [([0, 2], False), ([1, 3], True)]
    Path("all/comparison.pdf").write_text("mine")
    with pytest.raises(UsageError, match="would be overwritten"):
        compare.main(["all"])


def test_a_job_trains_as_run_would():
    typed = ["--num_timesteps", "64", "--nsteps=32", "--normalize"]
    grid = arms.Grid(["CartPole-v1"], [["num_hidden", "4", "8"]], typed, "train_return", 2)
    job = jobs.plan_jobs(list(grid.experiments.values()), 2, Path("out"))[-1]
    job.folder.mkdir(parents=True)
    assert worker.carry_out(job.plan, job.folder)["score"] > 5
    config = json.loads((job.folder / "config.json").read_text())
    found = [config["seed"], config["normalize"], bool(config["original_values"]), config["settings"]["num_hidden"]]
    assert found == [1, True, False, 8]
