"""Figures in docs/observations.md. With -s, each prints its score."""

import pytest

from baselines_repro import evaluate, run
from tests.actions.tasks import CountIllegal

pytestmark = pytest.mark.slow

PPO2 = "--num_env=16 --nsteps=64 --nminibatches=8 --noptepochs=10 --gamma=0.95 --lam=0.9 --value_network=copy"
CARDS = f"{PPO2} --env=CardGame-v0 --num_timesteps=4e4 --lr=lin_3e-3"
PENDULUM = f"{PPO2} --env=Pendulum-v1 --num_timesteps=1e5 --lr=lin_2e-3 --ent_coef=0.01"
PENDULUM += " --normalize --bootstrap_time_limits=True"
OWN = {"beta": "--lr=lin_6e-3 --ent_coef=0", "real_nvp": "--ent_coef=0.05"}


def score(flags, seed, episodes, *task):
    run.main([*flags.split(), f"--seed={seed}", "--log_path=log", *task])
    return evaluate.main(["log", f"--episodes={episodes}", "--seed=100", *task])["mean_return"]


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("masked", [True, False])
def test_the_card_game(masked, seed):
    CountIllegal.moves = 0
    found = score(
        f"{CARDS} --env_kwargs={{'masked':{masked}}}", seed, 500, "--wrapper=tests.actions.tasks:CountIllegal"
    )
    print(f"Illegal moves: {CountIllegal.moves}")
    assert (CountIllegal.moves == 0) == masked
    assert found > 4.95 or not masked


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("name", ["gaussian", "beta", "tanh_normal", "real_nvp"])
def test_pendulum(name, seed):
    assert score(f"{PENDULUM} --distribution={name} {OWN.get(name, '')}", seed, 30) > -250


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_pendulum_untrained(seed):
    assert score(f"{PENDULUM} --distribution=beta --num_timesteps=0", seed, 30) < -1000
