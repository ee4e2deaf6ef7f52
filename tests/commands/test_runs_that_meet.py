"""What happens to a run's paths while it trains costs neither its training nor anyone else's files."""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

import pytest

import baselines_repro
from baselines_repro import UsageError, logger, run
from baselines_repro.commands.checkpoints import Checkpoints
from baselines_repro.core import destinations
from baselines_repro.core.checkpoints.archive import replacing
from baselines_repro.reproduction import jobs, out_folder
from baselines_repro.reproduction.suite_files import load_suite
from run_scripts.soak import result_of
from tests.commands.test_resume import PPO2, Killed, files_in
from tests.support import new_default_graph

BUSY = ["--checkpoint_seconds=1e-9", "--keep=1", "--save_interval=1", "--eval_interval=32", "--eval_episodes=1"]


@pytest.fixture
def train(monkeypatch):
    """Runs the command, and calls `meanwhile` after update 3 of 8."""
    on_update = Checkpoints.on_update

    def train(*flags, folder="log", meanwhile=lambda: None, killed_after=None):
        def disturbed(hook, loop, stats):
            if loop.updates == 3:
                meanwhile()
            on_update(hook, loop, stats)
            if loop.updates == killed_after:
                raise Killed

        monkeypatch.setattr(Checkpoints, "on_update", disturbed)
        new_default_graph()
        try:
            return run.main([*PPO2, "--seed=0", *flags, f"--log_path={folder}"])
        finally:
            logger.reset()

    return train


def put_files(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("not the run's")
    return {Path(folder, name): b"not the run's" for name in names}


@pytest.mark.parametrize(("action", "home"), [(lambda: Path("log").rename("new"), "new"), (None, "log-1")])
def test_a_run_whose_folder_goes_keeps_everything_and_spares_what_takes_its_place(train, action, home):
    theirs = {}

    def meanwhile():
        action() if action else shutil.rmtree("log")
        theirs.update(put_files("log", "policy.zip", "checkpoint.zip", "result.json", "progress.csv", "evaluation.csv"))

    train(*BUSY, "--tensorboard", meanwhile=meanwhile)
    train(*BUSY, folder="undisturbed")
    assert files_in("log") == theirs
    assert result_of(Path(home)) == result_of(Path("undisturbed"))
    for name in ("policy.zip", "best_policy.zip", "evaluation.csv", "checkpoints/00008"):
        assert Path(home, name).read_bytes() == Path("undisturbed", name).read_bytes()
    assert json.loads(Path(home, "result.json").read_text())["policy"] == str(Path(home, "policy.zip").resolve())
    assert not Path(home, "checkpoint.zip").exists()


def test_a_run_whose_folder_was_deleted_can_be_resumed(train):
    with pytest.raises(Killed):
        train("--checkpoint_seconds=1e-9", meanwhile=lambda: shutil.rmtree("log"), killed_after=5)
    train("--resume")
    assert "Resuming after 80 steps" in Path("log/log.txt").read_text()
    assert len(result_of(Path("log"))["progress.csv"]) == 8


def test_a_screen_that_is_a_deleted_file_is_not_taken_for_a_log(train):
    with tempfile.TemporaryFile("w+") as screen, contextlib.redirect_stdout(screen):
        train()
    assert [path.name for path in Path("log").glob("[!.]*") if not path.suffix] == []


def test_files_that_appear_or_are_the_users_stay_even_after_a_resume(train):
    theirs = put_files("log", "log.txt")
    names = "policy.zip", "policies/0000000001.zip", "checkpoints/00004"
    with pytest.raises(Killed):
        train(*BUSY, meanwhile=lambda: theirs.update(put_files("log", *names)), killed_after=5)
    train(*BUSY, "--resume")
    assert files_in("log").items() >= theirs.items()
    assert baselines_repro.load("log/policy-1.zip").env_id == "CartPole-v1"
    assert "Resuming after 80 steps" in Path("log/log-1.txt").read_text()
    assert not [*Path("log").glob("*.1"), *Path("log").glob("*-2.*"), *Path("log").glob("*shared*")]


def test_a_save_path_that_can_no_longer_be_written_costs_no_training(train):
    train("--save_path=models/a.zip", meanwhile=lambda: (Path("models").rmdir(), Path("models").touch()))
    assert baselines_repro.load("log/policy.zip").env_id == "CartPole-v1"


@pytest.mark.parametrize(
    ("action", "home"), [(lambda: Path("log").rename("new"), "new"), (lambda: shutil.rmtree("log"), "log")]
)
def test_a_folder_may_go_in_the_middle_of_a_write(action, home):
    with destinations.guarding(Path("log")), replacing("log/file") as file:
        file.write(b"before, ")
        action()
        file.write(b"after")
    assert files_in(".") == {Path(home, "file"): b"before, after"}


def test_a_suites_jobs_follow_their_folder_and_its_report_replaces_no_users_file():
    suite = load_suite("ppo2-classic")
    job = jobs.plan_jobs(suite.rows, 1, Path("out"))[0]
    with destinations.following(Path("out")):
        jobs.write_text(job.folder / jobs.SCORE, "{}")
        Path("out").rename("new")
        assert job.is_settled
    put_files("new", "report.csv")
    with pytest.raises(UsageError, match=r"report\.csv is from no report"):
        out_folder.all_jobs(suite, Path("new"))
