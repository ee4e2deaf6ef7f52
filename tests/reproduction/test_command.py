"""The command with a stand-in for the jobs' processes, then with real ones, and last the cheap suites in full."""

import fcntl
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from baselines_repro import UsageError, reproduce
from baselines_repro.commands.signals import Requests
from baselines_repro.reproduction import jobs, metrics, page, report, scheduling, worker
from tests.reproduction.samples import result, suite_of
from tests.support import python

STAND_IN = f"""
import json, os, pathlib, signal, sys, time
folder = pathlib.Path(sys.argv[1])
print("began", flush=True)
plan = json.loads((folder / "job.json").read_text())
if os.path.exists(f"fail{{plan['seed']}}"):
    sys.exit("error: It broke.")
if os.path.exists("stop"):
    os.kill(os.getppid(), signal.SIGTERM)
    time.sleep(60)
(folder / "score.json").write_text(json.dumps({result(0, 420)} | {{"seed": plan["seed"]}}))
"""


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setattr(scheduling, "_WORKER", (sys.executable, "-S", "-c", STAND_IN))
    monkeypatch.setattr(scheduling, "_SECONDS_BETWEEN_LOOKS", 0.02)
    monkeypatch.setattr(page, "as_html", lambda report: "")
    suite_of("")
    return lambda *flags: reproduce.main(["mine.toml", "--out=out", *flags])


def starts():
    return [path.read_text().count("began") for path in sorted(Path("out").glob("*/*/output.txt"))]


def test_a_failure_stops_nothing_and_only_it_is_run_again(command, capsys):
    Path("fail1").touch()
    with pytest.raises(SystemExit, match="1"):
        command("--jobs=1")
    assert "[2/3] CartPole-v1, seed 1: failed: It broke." in capsys.readouterr().out
    Path("fail1").unlink()
    assert command()["rows"][0]["verdict"] == "matches"
    assert starts() == [1, 2, 1]
    assert command("--seeds=1")["rows"][0]["scores"] == command("--report_only")["rows"][0]["scores"] == [420] * 3


def test_more_seeds_count_only_if_they_are_asked_for_before_any_has_run(command):
    assert command("--seeds=4")["rows"][0]["seeds"] == [0, 1, 2, 3]
    (row,) = command("--seeds=5")["rows"]
    assert (row["seeds"], row["uncounted"]) == ([0, 1, 2, 3], [{"seed": 4, "score": 420}])


def test_editing_the_suite_does_not_change_which_seeds_count(command):
    command("--seeds=4")
    text = Path("mine.toml").read_text()
    for seeds in (5, 3):
        Path("mine.toml").write_text(f"seeds = {seeds}\n{text}")
        (row,) = command()["rows"]
        assert (row["seeds"], row["uncounted"]) == ([0, 1, 2, 3], [{"seed": 4, "score": 420}])


def test_a_stopped_job_is_unfinished_and_not_failed(command):
    Path("stop").touch()
    with pytest.raises(SystemExit, match="143"):
        command("--jobs=1")
    (row,) = json.loads(Path("out/report.json").read_text())["rows"]
    assert (row["unfinished"], row["failures"], starts()) == ([0, 1, 2], [], [1])


def test_a_job_that_another_holds_waits_until_it_is_let_go(command):
    first, second = planned = jobs.plan_jobs(suite_of("").rows, 2, Path("out"))
    first.folder.mkdir(parents=True)
    with (first.folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)

        def watch():
            if second.is_settled and not lock.closed:
                assert starts() == [1]
                lock.close()

        scheduling.run_jobs(planned, 2, Requests(), watch)
    assert starts() == [1, 1]


def test_a_shortened_budget_has_no_verdict_and_is_never_taken_for_the_full_one(command):
    assert command("--num_timesteps=100")["rows"][0]["verdict"] is None
    with pytest.raises(UsageError, match="timesteps was 100 and is 256"):
        command()
    with pytest.raises(UsageError, match="not of bdq-reacher"):
        reproduce.main(["bdq-reacher", "--out=out"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Name a suite"),
        ("ppo2-classic --seeds 0", "--seeds must be"),
        ("--list --jobs 2", "--jobs has no effect"),
        ("ppo2-classic --report_only", "holds no job"),
    ],
)
def test_bad_flags(flags, message):
    with pytest.raises(UsageError, match=message):
        reproduce.main(flags.split())
    assert not Path("runs").exists()


def test_the_list_has_costs(capsys):
    reproduce.main(["--list", "--seeds=6"])
    assert "bdq-reacher 1 6 60 min" in " ".join(capsys.readouterr().out.split())


def test_the_training_score_is_the_last_tenth_over_all_environments():
    for index, last in enumerate((10, 30)):
        Path(f"{index}.monitor.csv").write_text(f"#{{}}\nr,l,t\n1,25,0\n2,20,0\n{last},5,0\n")
    score, curve = metrics.measure({"timesteps": 100, "metric": "train_return"}, Path())
    assert (score, curve) == (20, [None] * 24 + [1] * 20 + [2] * 5 + [20])


def carried_out(row):
    (job,) = jobs.plan_jobs(suite_of(row).rows, 1, Path("out"))
    job.folder.mkdir(parents=True)
    return worker.carry_out(job.plan, job.folder), job.folder


def test_a_class_is_scored_as_evaluate_would():
    from baselines_repro import evaluate

    settings = "{ n_envs = 2, normalize = true, n_steps = 64, learning_rate = 'lin_1e-3' }"
    found, folder = carried_out(f"alg = 'PPO2'\nmetric = 'eval_return'\nepisodes = 3\nsettings = {settings}")
    assert found["score"] == evaluate.main([str(folder), "--episodes=3", "--seed=1000000"])["mean_return"]
    assert len(list(folder.glob("*.monitor.csv"))) == 2


def test_a_misspelt_setting_of_a_class():
    with pytest.raises(UsageError, match="Did you mean n_steps"):
        carried_out("alg = 'A2C'\nsettings.nsteps = 3")


def test_cloning_makes_its_own_demonstrations():
    found, folder = carried_out(
        "alg = 'gail'\ntimesteps = 0\nmetric = 'eval_return'\nepisodes = 2\n"
        "settings = { generator = 'bc', bc_iters = 5 }\nexpert = { alg = 'ppo2', timesteps = 0, episodes = 2 }"
    )
    with np.load(folder / "expert/demonstrations.npz") as recorded:
        assert found["expert"] == recorded["episode_returns"].sum() / 2
    assert found["score"] > 5


def test_jobs_share_an_expert_that_has_a_seed_and_clone_their_own_demonstrations():
    from baselines_repro import evaluate

    (row,) = suite_of(
        "alg = 'gail'\ntimesteps = 64\nmetric = 'eval_return'\nepisodes = 2\n"
        "settings = { timesteps_per_batch = 64, g_step = 1, bc_iters = 5 }\n"
        "expert = { alg = 'ppo2', timesteps = 64, episodes = 3, seed = 7, cloning = true, settings = { nsteps = 64 } }"
    ).rows
    recordings, stamps = set(), set()
    for job in jobs.plan_jobs([row], 2, Path("out")):
        job.folder.mkdir(parents=True)
        found = worker.carry_out(job.plan, job.folder)
        flags = [str(job.folder / "cloning"), "--episodes=2", f"--seed={1000000 + job.seed}"]
        assert found["cloning"] == evaluate.main(flags)["mean_return"]
        (expert,) = Path("out/experts").glob("CartPole-v1-*")
        stamps.add((expert / "progress.csv").read_text())
        with np.load(job.folder / "expert/demonstrations.npz") as recorded:
            recordings.add(recorded["obs"].tobytes())
    assert (len(stamps), len(recordings), jobs.read_json(expert / "config.json")["seed"]) == (1, 2, 7)
    assert jobs.read_json(job.folder / "cloning/config.json")["settings"]["generator"] == "bc"


def test_branching_is_scored_by_its_last_evaluations():
    from baselines_repro import logger

    network = "hiddens_common = [4], hiddens_actions = [4], hiddens_value = [4], buffer_size = 100"
    found, folder = carried_out(
        "alg = 'bdq'\nenv = 'Pendulum-v1'\ntimesteps = 44\nmetric = 'eval_return_last20'\n"
        f"settings = {{ {network}, eval_freq = 1, n_eval_episodes = 1, env_kwargs = {{ max_episode_steps = 2 }} }}"
    )
    logger.get_current().close()
    lines = [line for line in (folder / "log.txt").read_text().splitlines() if "evaluation averaged" in line]
    assert len(lines) == 23
    assert found["score"] == pytest.approx(np.mean([float(line.split()[-1][:-1]) for line in lines[3:]]))


def test_real_jobs_under_mpirun():
    suite_of("settings.nsteps = 128", "env = 'CartPol-v1'")
    done = python("-m", "baselines_repro.reproduce", "mine.toml", "--seeds=1", ranks=2)
    assert (done.returncode, done.stdout.count("Jobs: 2 to run")) == (1, 1), done.stdout + done.stderr
    out = Path("runs/reproduce/mine")
    good, bad = json.loads((out / "report.json").read_text())["rows"]
    assert (good["verdict"], good["all_settings"]["nsteps"], len(good["scores"])) == ("too few seeds", 128, 1)
    assert "Did you mean CartPole-v1" in bad["failures"][0]["error"]
    assert json.loads((out / "CartPole-v1/seed0/config.json").read_text())["ranks"] == 1
    assert {path.suffix for path in out.glob("report.*")} == {".json", ".html", ".csv", ".tex"}


def test_a_stopped_job_resumes_to_the_same_score():
    suite = suite_of("timesteps = 6e4\nsettings = { nsteps = 128 }")
    whole, broken = (jobs.plan_jobs(suite.rows, 1, Path(out)) for out in ("whole", "broken"))
    requests, log = Requests(), broken[0].folder / "progress.csv"
    scheduling.run_jobs(broken, 1, requests, lambda: setattr(requests, "stop", log.exists() and log.stat().st_size))
    scheduling.run_jobs(whole + broken, 2, Requests(), None)
    assert "Resuming after" in (broken[0].folder / "log.txt").read_text()
    assert broken[0].result["curve"] == whole[0].result["curve"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    ["ppo2-classic", "gail-cartpole --rows gail-4 bc-4", "zoo-classic --rows ppo2-CartPole-v1 trpo-Pendulum-v1"],
)
def test_the_cheap_suites_hold(flags):
    for row in reproduce.main(flags.split())["rows"]:
        assert row["verdict"] != "below"
        assert report.share_of_gain(row, row["mean"]) > 2 / 3  # An untrained agent with noisy seeds is inconclusive.
