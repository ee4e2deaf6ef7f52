"""Each threshold is far above what the untrained policy scores, and each test checks that too."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
from baselines_repro import PPO2, evaluate, run
from baselines_repro.ppo2.ppo2 import learn
from tests.support import Rows, batch_of, mean_return
from tests.tasks import Echo, FindTheSquare, Recall, TwoSensors

STEADY = "--gamma=0.99 --lr=lin_1e-3 --bootstrap_time_limits"


def score(make, steps, envs=4, episodes=30, **settings):
    Rows()
    learn(env=batch_of(make, envs), total_timesteps=steps, seed=0, **settings).save("policy")
    return mean_return(baselines_repro.load("policy").predict, make(), episodes)


@pytest.mark.parametrize(("steps", "solved"), [(0, False), (100_000, True)])
def test_cartpole(steps, solved):
    settings = ["--num_env=8", "--nsteps=32", "--nminibatches=1", "--noptepochs=20", "--gamma=0.98", "--lam=0.8"]
    settings += ["--value_network=copy", "--lr=lin_1e-3", "--cliprange=lin_0.2"]
    run.main(["--env", "CartPole-v1", "--num_timesteps", str(steps), "--seed", "0", "--log_path", "log", *settings])
    assert (evaluate.main(["log/policy.zip", "--episodes", "20"])["mean_return"] > 450) == solved


@pytest.mark.parametrize(("network", "solved"), [({"network": "lstm", "nlstm": 16}, True), ({"network": "mlp"}, False)])
def test_only_an_lstm_remembers(network, solved):
    found = score(Recall, 6000, envs=8, episodes=100, nsteps=8, nminibatches=1, lr=5e-3, **network)
    assert found > 0.95 if solved else found < 0.65


@pytest.mark.parametrize(
    "space",
    [spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(3), spaces.Box(-1, 1, (1, 2))],
    ids=lambda space: type(space).__name__,
)
@pytest.mark.slow
def test_every_kind_of_action(space):
    settings = {"network": "mlp", "nsteps": 32, "gamma": 0.0, "lr": 3e-3, "value_network": "copy"}
    assert score(lambda: Echo(space), 0, **settings) < 7.5
    assert score(lambda: Echo(space), 8000, **settings) > 8.5


def test_dict_observations():
    settings = {"network": "mlp", "nsteps": 32, "lr": 5e-3, "episodes": 100}
    assert score(TwoSensors, 0, **settings) < 0.85
    assert score(TwoSensors, 5000, **settings) == 1


@pytest.mark.slow
def test_a_cnn_finds_the_square():
    settings = {"network": "cnn_small", "nsteps": 32, "gamma": 0.0, "lr": 1e-3}
    assert score(FindTheSquare, 0, **settings) < 4
    assert score(FindTheSquare, 8000, **settings) > 7.5


def test_the_class_learns_cartpole():
    """With the zoo's settings. At a constant rate, whether the last policy is a good one is a matter of rounding."""
    settings = {"n_steps": 32, "nminibatches": 1, "noptepochs": 20, "lam": 0.8, "gamma": 0.98, "ent_coef": 0.0}
    settings |= {"learning_rate": lambda left: 1e-3 * left, "cliprange": lambda left: 0.2 * left}
    model = PPO2("MlpPolicy", batch_of("CartPole-v1", 8), seed=0, **settings)
    assert mean_return(model.predict, gymnasium.make("CartPole-v1"), 10) < 300
    assert mean_return(model.learn(100_000).predict, gymnasium.make("CartPole-v1"), 10) > 400


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "steps", "least"),
    [("Hopper-v4", 1e6, 1000), ("HalfCheetah-v4", 1e6, 1000), ("dm_control/cartpole-balance-v0", 3e5, 700)],
)
def test_long_runs(env, steps, least):
    run.main(["--env", env, "--num_timesteps", str(steps), "--seed", "0", "--log_path", "log"])
    first_returns = np.genfromtxt("log/progress.csv", delimiter=",", names=True)["eprewmean"][0]
    assert first_returns < least < json.loads(Path("log/result.json").read_text())["mean_return"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "steps", "least"),
    [
        *((f"--alg=deepq --env=CartPole-v0 {STEADY} --seed={seed}", 1e5, 190) for seed in range(3)),
        *((f"--alg=sac --env=Pendulum-v1 --learning_starts=1000 --seed={seed}", 6e4, -200) for seed in range(3)),
        ("--alg=bdq --env=Reacher-v4 --seed=0", 1e5, -10),
    ],
)
def test_long_runs_from_replay(flags, steps, least):
    scores = []
    for budget in (0, steps):
        run.main([*flags.split(), "--num_timesteps", str(budget), "--log_path", f"log{budget}"])
        scores.append(evaluate.main([f"log{budget}", "--episodes", "100"])["mean_return"])
    assert scores[0] < least < scores[1]
