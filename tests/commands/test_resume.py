import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

import baselines_repro
from baselines_repro import UsageError, logger, run
from baselines_repro.commands import disks, run_setup
from baselines_repro.commands.checkpoints import Checkpoints
from baselines_repro.core.checkpoints import archive
from gail import save_demonstrations
from run_scripts.soak import result_of
from tests.support import DATA, ROOT, new_default_graph, python
from tests.test_reproduction import ALGORITHMS

PPO2 = ["--env=CartPole-v1", "--num_timesteps=128", "--nsteps=16", "--nminibatches=1", "--log_interval=1"]
HER = {"num_env": 2, "n_cycles": 2, "n_batches": 2, "batch_size": 8, "hidden": 8, "n_test_rollouts": 1}


class Killed(BaseException):
    pass


@pytest.fixture
def train(monkeypatch):
    """Runs the command, and sends it signals when these shares of its updates are done. SIGKILL is only pretended."""
    on_update = Checkpoints.on_update

    def train(*flags, folder="log", **shares):
        def signalled(hook, loop, stats):
            for name in [name for name, share in shares.items() if loop.updates >= share * loop.total_updates]:
                del shares[name]
                if name == "SIGKILL":
                    raise Killed
                signal.raise_signal(getattr(signal, name))
            on_update(hook, loop, stats)

        monkeypatch.setattr(Checkpoints, "on_update", signalled)
        new_default_graph()
        try:
            return run.main([*flags, f"--log_path={folder}"])
        finally:
            logger.reset()

    return train


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "alg",
    [*ALGORITHMS, "her"],
)
def test_a_killed_run_ends_where_an_unbroken_one_does(train, alg):
    save_demonstrations("expert.npz", [np.random.default_rng(0).random((40, 4))], [np.arange(40) % 2])
    task, settings = (
        ("BitFlippingContinuous-v0", HER) if alg == "her" else (ALGORITHMS[alg].task, ALGORITHMS[alg].settings)
    )
    flags = [f"--alg={alg}", f"--env={task}", "--seed=0", *(f"--{name}={value}" for name, value in settings.items())]
    flags += ["--num_timesteps=128", "--env_kwargs={'max_episode_steps': 20}"]
    train(*flags, folder="unbroken")
    with pytest.raises(Killed):
        train(*flags, "--resume", SIGUSR1=0.45, SIGKILL=0.9)
    train(*flags, "--resume")
    assert "Resuming after" in Path("log/log.txt").read_text()
    assert result_of(Path("log")) == result_of(Path("unbroken"))
    assert len(result_of(Path("log"))["0.0.monitor.csv"]) > 1
    assert not Path("log/checkpoint.zip").exists()


def test_a_requeued_command_needs_no_logic(train, capsys):
    flags = [*PPO2, "--resume", "--save_path=policy.zip", "--checkpoint_seconds=1e-9", "--keep=2"]
    with pytest.raises(SystemExit, match="143"):
        train(*flags, SIGTERM=0.5)
    assert not json.loads(Path("log/result.json").read_text())["finished"]
    assert baselines_repro.load("log/checkpoint.zip").env_id == "CartPole-v1"
    train(*flags)
    assert sorted(path.name for path in Path("log/policies").iterdir()) == ["0000000112.zip", "0000000128.zip"]
    assert json.loads(Path("log/result.json").read_text())["total_timesteps"] == 128
    train("--config=log", folder="unbroken")  # With the seed that was drawn.
    assert Path("policy.zip").read_bytes() == Path("unbroken/policy.zip").read_bytes()

    before = files_in(".")
    assert train(*flags) is None
    assert "has finished" in capsys.readouterr().out
    with pytest.raises(UsageError, match=r"policy.zip is there already"):
        train(*PPO2, "--save_path=policy.zip", folder="other")
    assert files_in(".") == before


def test_what_is_refused_changes_no_file(train):
    with pytest.raises(Killed):
        train(*PPO2, SIGUSR1=0.3, SIGKILL=0.7)
    config, checkpoint = json.loads(Path("log/config.json").read_text()), Path("log/checkpoint.zip").read_bytes()

    def assert_refused(message, *flags):
        before = files_in("log")
        with pytest.raises(UsageError, match=message):
            train(*PPO2, *flags)
        assert files_in("log") == before

    assert_refused("add --resume")
    assert_refused("--gamma was 0.99 and is 0.9", "--resume", "--gamma=0.9")
    Path("another.zip").write_text("another run's")
    assert_refused("another.zip is there already", "--resume", "--save_path=another.zip")
    with disks.holding(Path("log")):
        assert_refused("Another run is still writing", "--resume")
    settings = config["settings"] | {"reward_scale": 1.0}  # as DDPG's are
    Path("log/config.json").write_text(json.dumps(config | {"reward_scale": 2, "settings": settings}))
    assert_refused("--reward_scale was 2 and is 1", "--resume")
    Path("log/config.json").write_text(json.dumps(config | {"settings": {}}))
    assert_refused("--nsteps was None and is 16", "--resume")
    Path("log/config.json").write_text(json.dumps(config | {"ranks": 2}))
    assert_refused("the number of ranks was 2 and is 1", "--resume")
    Path("log/config.json").write_text(json.dumps(config | {"seed": 1}))
    assert_refused("--seed was", "--resume")
    Path("log/config.json").write_text(json.dumps(config))
    Path("log/checkpoint.zip").write_bytes(checkpoint[:-99])
    assert_refused("checkpoint.zip is damaged.*--load_path", "--resume")
    Path("log/checkpoint.zip").unlink()
    assert_refused("checkpoint.zip is gone", "--resume")
    with pytest.raises(UsageError, match="--log_path"):
        run.main([*PPO2, "--resume"])


def test_a_config_of_the_users_own_is_not_overwritten(train):
    Path("config.json").write_text("{}")
    with pytest.raises(UsageError, match="is not from a run"):
        train(*PPO2, folder=".")
    assert files_in(".") == {Path("config.json"): b"{}"}


def test_a_resume_needs_only_the_folder_and_keeps_the_logs_if_it_cannot_start(train, monkeypatch):
    train(*PPO2, "--num_timesteps=0", "--save_path=start.zip", folder="first")
    with pytest.raises(SystemExit):
        train(*PPO2, "--load_path=start.zip", "--save_video_interval=999", "--save_video_length=1", SIGTERM=0.5)
    Path("start.zip").unlink()
    before = result_of(Path("log"))
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(run_setup, "make_session", None)
        train("--config=log", "--resume")
    assert result_of(Path("log")) == before
    new_default_graph()
    run.main(["--config=log", "--resume"])
    assert len(result_of(Path("log"))["progress.csv"]) == 8


def test_a_full_disk_leaves_the_last_checkpoint(train, monkeypatch):
    def full_disk(descriptor):
        if Path("log/policy.zip").exists():
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"checkpoint.zip: No space left"):
        patch.setattr(os, "fsync", full_disk)
        train(*PPO2, "--checkpoint_seconds=1e-9")
    Path("log/.of-a-killed-save.partial").write_bytes(b"PK")
    train(*PPO2, "--resume")
    assert "Resuming after 16 steps" in Path("log/log.txt").read_text()
    assert not list(Path("log").glob(".*"))


def test_episodes_that_cannot_be_restored_restart(train):
    flags = [*PPO2, "--env=FrozenLake-v1", "--resume"]
    with pytest.raises(Killed):
        train(*flags, SIGUSR1=0.5, SIGKILL=0.8)
    train(*flags)
    assert Path("log/log.txt").read_text().count("episodes restart") == 1
    steps = [int(row["misc/total_timesteps"]) for row in result_of(Path("log"))["progress.csv"]]
    assert steps == list(range(16, 129, 16))


def test_an_episode_that_is_abandoned_is_no_part_of_the_next(train):
    flags = ["--alg=trpo", "--env=tests.tasks:Echo-v0", "--num_timesteps=64", "--timesteps_per_batch=16", "--resume"]
    with pytest.raises(SystemExit):
        train(*flags, SIGTERM=0.5)
    train(*flags)
    assert {row["EpLenMean"] for row in result_of(Path("log"))["progress.csv"]} == {"10.0"}


def test_large_arrays_and_long_lists_come_back():
    contents = {"replay": np.arange(2**21 + 1.0).reshape(3, -1), "returns": [0.5] * 300, "seeds": [2**100] * 300}
    archive.write_archive("file", contents)
    found = archive.map_archive(Path("file"))
    assert isinstance(found["replay"].base, np.memmap)
    np.testing.assert_equal({name: found[name] for name in contents}, contents)


def test_a_checkpoint_of_format_1_resumes(train):
    Path("log").mkdir()
    for path in (DATA / "formats/1/run").iterdir():
        Path("log", path.name).write_bytes(path.read_bytes())
    train("--config=log", "--resume")
    assert "Resuming after 64 steps" in Path("log/log.txt").read_text()
    assert len(result_of(Path("log"))["progress.csv"]) == 8


@pytest.mark.slow
def test_soak():
    job = python(ROOT / "run_scripts/soak.py", timeout=3000)
    assert job.returncode == 0, job.stdout + job.stderr
