"""All the settings at once, from the command line."""

from pathlib import Path

import pytest

from baselines_repro import evaluate
from run_scripts.soak import result_of
from tests.commands.test_resume import Killed, train  # noqa: F401
from tests.support import warm_python

EVERYTHING = (
    "--env=GoalDriving-v0 --seed=0 --num_timesteps=320 --nsteps=16 --num_env=2 --log_interval=1 --normalize "
    "--encoders={'camera':'flat'} --num_hidden=8 --num_virtual_goals=2 --bootstrap_time_limits "
    "--update_period=3 --warm_up_steps=64 --normalize_values --clip_value_targets=3 --freeze_values_after=200"
)


@pytest.mark.parametrize(
    ("alg", "share"),
    [("a2c", 0.4), ("ppo2", 0.1), ("ppo2", 0.6), ("acktr", 0.4)],
)
def test_a_killed_run_ends_where_an_unbroken_one_does(train, alg, share):  # noqa: F811
    flags = [f"--alg={alg}", *EVERYTHING.split()]
    train(*flags, folder="unbroken")
    with pytest.raises(Killed):
        train(*flags, "--resume", SIGUSR1=share, SIGKILL=0.9)
    train(*flags, "--resume")
    assert "Resuming after" in Path("log/log.txt").read_text()
    assert result_of(Path("log")) == result_of(Path("unbroken"))
    assert len(evaluate.main(["log", "--episodes=2"])["returns"]) == 2


def test_ranks_share_the_value_scale_and_stay_identical():
    job = warm_python("-m", "tests.on_policy.mpi_checks", ranks=2)
    assert job.returncode == 0, job.stderr[-3000:]
    assert job.stdout.count("passed") == 2
