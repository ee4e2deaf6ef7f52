"""Files that the originals wrote give what the originals gave."""

import json

import gymnasium
import numpy as np
import pytest

import baselines_repro
import deepq_branching
from baselines_repro import convert, deepq, evaluate
from baselines_repro.core.registry import CLASSES, algorithm_name
from baselines_repro.stable_api.common.vec_env import VecNormalize
from tests.support import DATA, Recording, batch_of

ZOO = {
    "a2c": ["Acrobot-v1", "LunarLanderContinuous-v2", "MountainCarContinuous-v0"],
    "ddpg": ["Pendulum-v0"],
    "dqn": ["CartPole-v1", "MountainCar-v0"],
    "ppo2": ["CartPole-v1", "LunarLander-v2", "MountainCar-v0", "Pendulum-v0"],
    "sac": ["LunarLanderContinuous-v2", "Pendulum-v0"],
    "trpo": ["CartPole-v1", "LunarLanderContinuous-v2", "Pendulum-v0"],
}
SAVED = ["ppo2_cartpole", "ppo2_pendulum_relu_normalized", "sac_pendulum", "sac_mountaincar_layernorm_fixed"]


def replayed_returns(policy, env_id, initial_states):
    """All episodes side by side, from the states in which the recorded ones began."""
    envs = [gymnasium.make(env_id.replace("Pendulum-v0", "Pendulum-v1")) for _ in initial_states]
    observations, returns = {}, np.zeros(len(envs))
    for index, (env, state) in enumerate(zip(envs, initial_states, strict=True)):
        env.reset(seed=0)
        task = env.unwrapped
        task.state = np.array(state)
        observations[index] = getattr(task, "_get_obs", getattr(task, "_get_ob", task.state.copy))()
    while observations:
        for index, action in zip(list(observations), policy.predict(list(observations.values()))[0], strict=True):
            observations[index], reward, terminated, truncated, _ = envs[index].step(action)
            returns[index] += reward
            if terminated or truncated:
                del observations[index]
    return returns


@pytest.mark.parametrize(("algorithm", "env_id"), [(name, env_id) for name in ZOO for env_id in ZOO[name]])
def test_the_zoo(shared, algorithm, env_id):
    base = shared / "public/zoo" / algorithm / env_id
    policy, recorded = baselines_repro.load(f"{base}.pkl"), np.load(f"{base}.predict.npz")
    np.testing.assert_allclose(policy.predict(recorded["obs"])[0], recorded["actions"], atol=1e-4)
    earned = json.loads(base.with_suffix(".return.json").read_text())
    if "Lunar" not in env_id:
        returns = replayed_returns(policy, env_id, earned["initial_states"])
        assert returns.mean() == pytest.approx(earned["mean_return"], abs=0.2)


@pytest.mark.parametrize(("algorithm", "env_id"), [(name, ids[-1]) for name, ids in ZOO.items()])
def test_a_zoo_agent_goes_on_training(shared, algorithm, env_id):
    base = shared / "public/zoo" / algorithm / env_id
    env = batch_of(env_id.replace("Pendulum-v0", "Pendulum-v1"))
    if is_normalized := json.loads(base.with_suffix(".return.json").read_text())["normalize"]:
        env = VecNormalize(env)
    cls, recorded = getattr(baselines_repro, CLASSES[algorithm_name(algorithm)]), np.load(f"{base}.predict.npz")
    shorter = {"n_steps": 32, "timesteps_per_batch": 32, "learning_starts": 0, "batch_size": 16, "nb_rollout_steps": 32}
    model = cls.load(base, env, **{name: value for name, value in shorter.items() if name in cls._saved_settings})
    found = model.predict(recorded["policy_input"], deterministic=True)[0]
    np.testing.assert_allclose(found, recorded["actions"], atol=1e-4)
    if is_normalized:
        np.testing.assert_allclose(env.normalize_obs(recorded["obs"]), recorded["policy_input"], atol=1e-5)
    before = model.get_parameters()
    after = model.learn(64).get_parameters()
    assert any(value.ndim == 2 and not np.array_equal(value, after[name]) for name, value in before.items())


@pytest.mark.parametrize("name", SAVED)
def test_stable_baselines_zips(shared, name):
    base = shared / "reference/stable_baselines/saved" / name
    recorded = np.load(f"{base}.predict.npz")
    convert.main([f"{base}.zip", "new.zip"])
    np.testing.assert_allclose(
        baselines_repro.load("new.zip").predict(recorded["obs"])[0], recorded["actions"], atol=1e-4
    )


def test_stable_baselines_normalizers(shared):
    for base, restore in {
        "reference/stable_baselines/saved/ppo2_pendulum_relu_normalized": ".vecnormalize.pkl",
        "public/zoo/ppo2/MountainCar-v0": "",
    }.items():
        recorded = np.load(shared / f"{base}.predict.npz")
        if restore:
            env = VecNormalize.load(shared / f"{base}{restore}", batch_of("Pendulum-v1"))
        else:
            (env := VecNormalize(batch_of("MountainCar-v0"))).load_running_average(shared / base)
        np.testing.assert_allclose(env.normalize_obs(recorded["obs"]), recorded["policy_input"], atol=1e-5)


def assert_acts_as_recorded(path, recording):
    config, arrays = recording.config, recording.arrays
    activation = None if config["learn_kwargs"].get("network") == "lstm" else "tanh"
    policy = baselines_repro.load(path, env=config["env_id"], activation=activation)
    expected = arrays.get("action", arrays["logits"].argmax(-1) if "logits" in arrays else arrays.get("mean"))
    observations, state, found = arrays.get("raw_obs", arrays["obs"]), None, []
    for rows in np.split(np.arange(32), 8):
        actions, state = policy.predict(observations[rows], state, arrays["masks"][rows] if "masks" in arrays else None)
        found.append(actions)
    np.testing.assert_allclose(np.concatenate(found), expected.clip(-2, 2), atol=1e-4)


@pytest.mark.parametrize("path", sorted((DATA / "baselines/checkpoints").glob("*.joblib")), ids=lambda path: path.stem)
def test_joblib_checkpoints(path):
    assert_acts_as_recorded(path, Recording(f"baselines/checkpoints/{path.stem}"))


def test_a_saver_checkpoint(shared):
    base = shared / "reference/baselines/checkpoints/trpo_mpi_cartpole"
    assert_acts_as_recorded(f"{base}.ckpt", Recording(base))
    scores = evaluate.main([f"{base}.ckpt.index", "--env=CartPole-v0", "--activation=tanh", "--episodes=2"])
    assert scores["mean_return"] > 150


@pytest.mark.parametrize("name", ["deepq_mlp", "deepq_callable"])
def test_act_pickles(shared, name):
    path, recorded = (
        shared / f"reference/baselines/checkpoints/{name}.save_act.pkl",
        Recording(f"baselines/checkpoints/{name}"),
    )
    np.testing.assert_array_equal(deepq.load_act(path)(recorded["obs"], stochastic=False), recorded["action"])
    assert evaluate.main([str(path), "--env=CartPole-v0", "--episodes=2"])["mean_return"] > 150


def test_the_branching_act_file(shared):
    path, recorded = shared / "reference/branching/act.pkl", np.load(shared / "reference/branching/act.predict.npz")
    np.testing.assert_array_equal(deepq_branching.load(path)(recorded["obs"], stochastic=False), recorded["greedy"])
    found = baselines_repro.load(path).predict(recorded["obs"])[0]
    np.testing.assert_allclose(found, recorded["continuous_actions"], atol=1e-6)
