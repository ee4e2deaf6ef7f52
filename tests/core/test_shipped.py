import pytest

from baselines_repro import UsageError, evaluate, load
from baselines_repro.core.checkpoints.shipped import shipped_policies

# Each is far above random play, which earns 22, 20, -43, 0 and 2.
FLOORS = {"cartpole": 400, "hopper": 1000, "reacher": -12, "swimmer": 80, "walker2d": 1000}


@pytest.mark.parametrize("name", shipped_policies())
def test_a_shipped_policy_plays_well(name):
    assert evaluate.main([name, "--episodes=2"])["mean_return"] > FLOORS[name.removeprefix("trained:")]


def test_they_load_by_name():
    assert load("trained:Hopper").env_id == "Hopper-v4"
    with pytest.raises(UsageError, match="Choose from trained:cartpole, trained:hopper"):
        load("trained:ant")
