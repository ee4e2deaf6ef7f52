"""The layers are tested in NumPy. Opening the files needs the extra sb3, which CI lacks."""

import functools

import numpy as np
import pytest
from gymnasium import spaces

import baselines_repro
from baselines_repro import UsageError, convert
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.saved.export.acting_graph import sample_observations
from baselines_repro.core.saved.export.counterpart import Counterpart
from tests.export.agents import ELU, IMAGE, VECTOR, saved, task
from tests.old_files.test_recorded import ZOO
from tests.support import DATA

CHOICES = functools.partial(task, VECTOR, spaces.Discrete(4))
PICTURES = functools.partial(task, IMAGE, spaces.Discrete(4))
SHARED = {"net_arch": [7, {"pi": [5], "vf": [3, 4]}]}
AGENTS = {
    "normalised": lambda: saved("PPO2", normalized=True, gamma=0.9),
    "shared layers": lambda: saved("A2C", make=CHOICES, policy_kwargs=SHARED | ELU),
    "one-hot": lambda: saved("PPO2", make=functools.partial(task, spaces.Discrete(5), spaces.MultiDiscrete([2, 3]))),
    "images": lambda: saved("PPO2", "CnnPolicy", PICTURES),
    "dueling": lambda: saved("DQN", make=CHOICES),
    "dueling on images": lambda: saved("DQN", "CnnPolicy", PICTURES, buffer_size=32),
    "SAC": lambda: saved("SAC"),
    "TD3": lambda: saved("TD3", policy_kwargs={"layers": [6, 5]}),
}


def through(weights, name, x, activation):
    indices = sorted({int(key.split(".")[-2]) for key in weights if key.startswith(f"{name}.")})
    for index in indices:
        x = (activation(x) if index else x) @ weights[f"{name}.{index}.weight"].T + weights[f"{name}.{index}.bias"]
    return x


def test_a_dueling_network_becomes_plain_layers_with_the_same_values():
    policy = baselines_repro.load(path := AGENTS["dueling"]())
    counterpart, observations = Counterpart.of(read_any(path), policy), sample_observations(VECTOR, 20)
    assert (counterpart.algorithm, counterpart.net_arch) == ("DQN", [128, 128])
    values = through(counterpart.weights, "q_net.q_net", observations, lambda x: np.maximum(x, 0))
    np.testing.assert_allclose(values, policy._policy.evaluate(observations).head, atol=1e-5)


def test_shared_layers_go_into_both_networks():
    policy = baselines_repro.load(path := saved("A2C", policy_kwargs=SHARED, gamma=0.9))
    counterpart, observations = Counterpart.of(read_any(path), policy), sample_observations(VECTOR, 20)
    assert counterpart.net_arch == {"pi": [7, 5], "vf": [7, 3, 4]} and counterpart.settings["gamma"] == 0.9
    weights, expected = counterpart.weights, policy._policy.evaluate(observations)
    features = np.tanh(through(weights, "mlp_extractor.value_net", observations, np.tanh))
    values = features @ weights["value_net.weight"][0] + weights["value_net.bias"]
    np.testing.assert_allclose(values, expected.values, atol=1e-5)
    np.testing.assert_array_equal(weights["log_std"], np.ravel(expected.logstd))


@pytest.mark.parametrize(
    ("name", "reason"), [("sac", "layer normalisation"), ("graph", "a recurrent state"), ("acer", "the algorithm acer")]
)
def test_a_refusal_says_why(name, reason):
    with pytest.raises(UsageError, match=f"no counterpart in Stable-Baselines3, because it has {reason}"):
        convert.main([str(DATA / f"formats/1/{name}.zip"), "new.zip", "--to", "sb3"])


def assert_acts_alike(path, capsys):
    sb3 = pytest.importorskip("stable_baselines3")
    convert.main([str(path), "new.zip", "--to", "SB3"])
    policy, said = baselines_repro.load(path), capsys.readouterr().out
    env = sb3.common.vec_env.DummyVecEnv([functools.partial(task, policy.observation_space, policy.action_space)])
    observations = seen = sample_observations(policy.observation_space, 100)
    if "VecNormalize.load" in said:
        env = sb3.common.vec_env.VecNormalize.load("new_vecnormalize.pkl", env)
        seen = env.normalize_obs(observations)
    model = getattr(sb3, said.split("stable_baselines3.")[1].split(".")[0]).load("new.zip", env)
    np.testing.assert_allclose(model.predict(seen, deterministic=True)[0], policy.predict(observations)[0], atol=1e-5)
    assert model.learn(1).num_timesteps


@pytest.mark.parametrize("name", AGENTS)
def test_the_converted_agent_acts_alike_and_trains_on(name, capsys):
    pytest.importorskip("stable_baselines3")
    assert_acts_alike(AGENTS[name](), capsys)


@pytest.mark.parametrize(("algorithm", "env_id"), [(own, env) for own in ("ppo2", "a2c", "sac") for env in ZOO[own]])
def test_the_zoo(shared, algorithm, env_id, capsys):
    assert_acts_alike(shared / f"public/zoo/{algorithm}/{env_id}.pkl", capsys)
