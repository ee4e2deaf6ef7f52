import importlib.util
import subprocess
import sys

import numpy as np
import pytest

from baselines_repro import evaluate
from baselines_repro.core.envs import catalogue

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("gymnasium_robotics"), reason="It needs the extra.")


def test_todays_arm_is_made_and_old_ids_lead_to_tasks_that_load():
    assert catalogue.current_id("FetchPush-v1") == "FetchPush-v4"
    env = catalogue.make("FetchPush-v4")
    env.reset(seed=0)
    assert env.step(np.zeros(4))[0]["observation"].shape == (25,) and catalogue.family_of(env.spec) == "robotics"
    # gymnasium-robotics registers this id too, for mujoco-py.
    assert catalogue.current_id("Hopper-v2") == "Hopper-v4"


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    ["baselines_repro.legacy -m baselines.run --env=FetchReach-v1", "baselines_repro.run --env=FetchReach-v4"],
)
def test_it_learns_to_reach(command):
    settings = ["--alg=her", "--num_timesteps=5000", "--seed=0", "--log_path=out"]
    subprocess.run([sys.executable, "-m", *command.split(), *settings], check=True, capture_output=True)
    assert evaluate.main(["out", "--episodes=50"])["success_rate"] >= 0.9
