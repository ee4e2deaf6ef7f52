"""Baselines' interface to DDPG and TD3."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import baselines_repro
from baselines_repro import UsageError, evaluate, run
from baselines_repro.ddpg.ddpg import learn
from baselines_repro.ddpg.memory import Memory, RingBuffer
from tests.support import DATA, Rows, batch_of, warm_python
from tests.tasks import OldStyle

SHORT = {"nb_epoch_cycles": 2, "nb_rollout_steps": 10, "nb_train_steps": 2, "batch_size": 8, "num_hidden": 8, "seed": 0}
OBSERVATION = np.array([0.5, -0.5, 1.0])


@pytest.mark.parametrize("each", [False, True])
def test_every_environment_is_stored_counted_and_logged(each):
    rows, noise = Rows(), {"noise_type": "normal_0.3", "noise_for_each_env": each}
    settings = {"eval_env": OldStyle(), "nb_eval_steps": 10, "reward_scale": 3, "actor_lr": 0, **noise, **SHORT}
    model = learn("mlp", batch_of(OldStyle, 2), nb_epochs=2, **settings)
    before, actions, rewards, after, dones = model.memory.read_all()
    assert (len(before), dones.sum()) == (80, 16)
    np.testing.assert_allclose(rewards, 3 * actions, atol=1e-6)
    going_on = dones[:-2, 0] == 0
    np.testing.assert_array_equal(after[:-2][going_on], before[2:][going_on])
    assert (np.abs(actions[::2] - actions[1::2]).max() > 0.1) == each
    np.testing.assert_allclose(model.sess.run(model.obs_rms.mean), before.mean(axis=0), atol=1e-3)
    assert (rows.column("total/steps"), rows.column("eval/episodes")) == ([20, 40], [2, 2])
    assert rows.rows[-1]["rollout/return"] == pytest.approx(actions.sum() / 16, abs=1e-4)


def test_parameter_noise_adapts_spares_layer_norms_and_is_saved():
    Rows()
    settings = {**SHORT, "layer_norm": True, "noise_type": "adaptive-param_3", "nb_train_steps": 3}
    model = learn("mlp", batch_of("Pendulum-v1"), nb_epochs=1, param_noise_adaption_interval=2, **settings)
    assert model.param_noise.current_stddev == pytest.approx(3 * 1.01**4), "No action can move by 3."
    model.param_noise.desired_action_stddev = 0
    assert model.adapt_param_noise() > 0 and model.param_noise.current_stddev == pytest.approx(3 * 1.01**3)
    model.reset()
    weights = model._weights.get()
    for name in (name for name in weights if name.startswith("actor/")):
        assert np.array_equal(weights[name], weights[f"param_noise_{name}"]) == ("LayerNorm" in name)
    model.save("model")
    for noisy in (False, True):
        found = baselines_repro.load("model").predict(OBSERVATION, deterministic=not noisy)[0]
        np.testing.assert_allclose(found, model.step(OBSERVATION, apply_noise=noisy)[0][0], atol=1e-5)
    again = learn("mlp", batch_of("Pendulum-v1"), total_timesteps=0, load_path="model", **settings)
    assert again.param_noise.current_stddev == model.param_noise.current_stddev
    with pytest.raises(UsageError, match="normalize_observations=True"):
        learn("mlp", batch_of("Pendulum-v1"), nb_epochs=0, load_path="model", normalize_observations=False, **settings)


@pytest.mark.parametrize(("newest", "drawn"), [(False, {2, 3, 4}), (True, {2, 3, 4, 5, 6})])
def test_memory(newest, drawn):
    memory, ring = Memory(5, (1,), (2,), sample_newest=newest), RingBuffer(5, ())
    for step in range(7):
        memory.append([step, step], [0], step, [0, 0], False)
        ring.append(step)
    np.random.seed(0)
    assert set(memory.sample(200)["rewards"][:, 0]) == drawn
    assert [ring[index] for index in range(len(ring))] == [2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": gymnasium.make("CartPole-v1")}, "needs a Box action space"),
        ({"network": "lstm"}, "takes mlp or a dense network"),
        ({"noise_type": "pink_0.1"}, "noise_type is none, or such as"),
        ({"noise_type": "ou_0.1,normal_0.1"}, "one on the actions"),
        ({"nb_epochs": 1}, "not both"),
        ({"nb_rollout_step": 1}, "Did you mean nb_rollout_steps"),
        ({"nb_rollout_steps": 0}, "nb_rollout_steps must be"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(UsageError, match=message):
        learn(**{"network": "mlp", "env": OldStyle(), "total_timesteps": 0, **settings})


@pytest.mark.parametrize("name", ["ddpg", "ddpg_class", "td3"])
def test_files_of_format_1_act_as_they_did(name):
    path, expected = DATA / "formats/1" / f"{name}.zip", json.loads((DATA / "formats/1/ddpg.json").read_text())[name]
    policy = baselines_repro.load(path, seed=0)
    found = [policy.predict(OBSERVATION, deterministic=deterministic)[0] for deterministic in (True, False)]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert evaluate.main([str(path), "--episodes", "1"])["lengths"] == [200]
    if kind := {"ddpg_class": "DDPG", "td3": "TD3"}.get(name):
        found = getattr(baselines_repro, kind).load(path).predict(OBSERVATION)[0]
        np.testing.assert_allclose(found, expected[0], atol=1e-5)


def test_two_ranks_agree():
    job = warm_python("-m", "tests.ddpg.mpi_checks", ranks=2)
    assert job.returncode == 0, job.stderr[-3000:]
    assert Path("passed0").exists() and Path("passed1").exists()


PENDULUM = {
    "ddpg": "--noise_type=normal_0.2 --actor_lr=1e-3 --critic_lr=2e-3 --critic_l2_reg=0 --nb_train_steps=100 "
    "--activation=relu",
    "td3": "--action_noise=normal_0.2 --learning_rate=2e-3 --learning_starts=1000 --tau=0.02",
}


@pytest.mark.slow
@pytest.mark.parametrize("alg", PENDULUM)
@pytest.mark.parametrize(("steps", "solved"), [(0, False), (12_000, True)])
def test_pendulum(alg, steps, solved):
    flags = f"--alg {alg} --env Pendulum-v1 --num_timesteps {steps} --seed 0 --log_path log --gamma=0.98"
    run.main([*flags.split(), "--bootstrap_time_limits", *PENDULUM[alg].split()])
    assert (evaluate.main(["log/policy.zip", "--episodes", "50"])["mean_return"] > -250) == solved
