"""Against numbers recorded from OpenAI Baselines, through its interface, at the recordings' stated tolerances."""

from types import SimpleNamespace

import joblib
import numpy as np
import pytest

import baselines_repro
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.ppo2.ppo2 import learn
from baselines_repro.ppo2.runner import Runner
from baselines_repro.run import get_learn_function
from tests.support import DATA, Recording, Rows, assert_all_close, variables
from tests.tasks import ReplayEnv

OUTPUTS = {"rtol": 1e-4, "atol": 1e-5}
TRAIN_CASES = sorted(path.stem for path in (DATA / "baselines/ppo2_train").glob("*.npz"))


def idle_env(recording):
    observation_space, action_space = recording.spaces
    table = {"obs": np.zeros((1, recording.config["num_envs"], *observation_space.shape), observation_space.dtype)}
    return ReplayEnv(table, observation_space, action_space)


def test_every_training_recording_is_here():
    assert len(TRAIN_CASES) == 7


@pytest.mark.parametrize("case", TRAIN_CASES)
def test_initial_weights_and_five_updates(case):
    recording = Recording(f"baselines/ppo2_train/{case}")
    model = learn(env=idle_env(recording), **recording.config["learn_kwargs"])

    fresh, initial = variables(model.sess, trainable=False), recording.under("init/")
    assert list(fresh) == [variable["name"] for variable in recording.config["variables"]]
    for name, expected in initial.items():
        found = fresh[name]
        if expected.ndim > 1 and expected.any():  # Orthogonal, and so equal up to the sign of each singular vector.
            found, expected = (matrix.reshape(-1, matrix.shape[-1]) for matrix in (found, expected))
            found = found * np.sign((found * expected).sum(axis=int(len(found) < found.shape[1]), keepdims=True))
        np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=name)

    joblib.dump(initial, "initial")
    model.load("initial")
    assert model.loss_names == recording.config["stat_names"]
    for call in range(1, 6):
        arguments = recording.under(f"call{call}/")
        expected_stats = arguments.pop("stats")
        np.testing.assert_allclose(model.train(**arguments), expected_stats, **OUTPUTS)
        if call in (1, 5):
            assert_all_close(variables(model.sess), recording.under(f"after{call}/"), atol=1e-5)


def whole_run(case, rank_prefix="", **overrides):
    recording = Recording(f"baselines/whole_run/{case}")
    kwargs = {
        name: (lambda left, rate=value["times_frac"]: rate * left) if isinstance(value, dict) else value
        for name, value in recording.config["learn_kwargs"].items()
    }
    env, log = ReplayEnv(recording.under(f"{rank_prefix}env/"), *recording.spaces), Rows()
    joblib.dump(recording.under("init/"), f"initial{rank_prefix[:-1]}")
    own_learn = get_learn_function(recording.config["alg"])
    model = own_learn(env=env, load_path=f"initial{rank_prefix[:-1]}", **kwargs, **overrides)

    assert_all_close(variables(model.sess), recording.under("final/"), atol=5e-5)
    assert env.cursor == recording["env_steps"]
    if rank_prefix != "rank1/":
        assert_all_close({key: log.column(key) for key in log.rows[0]}, recording.under("log/"), **OUTPUTS)
    return log.text


@pytest.mark.parametrize(
    ("case", "compiled", "method"),
    [
        (case, *way)
        for case in ("ppo2_one_action", "ppo2_value_copy", "ppo2_lstm_one_action")
        for way in ((False, "stepwise"), (True, "fused"))
    ],
)
def test_whole_run(case, compiled, method):
    assert f"Updates are {method}" in whole_run(case, compile_updates=compiled)


def test_runner_computes_the_recorded_returns():
    recording = Recording("baselines/components/gae")
    env = ReplayEnv(recording.under("env/"), *recording.spaces)
    zeros = np.zeros(env.num_envs)
    model = SimpleNamespace(
        initial_state=None,
        step=lambda obs, S, M: (zeros, recording["values"][env.cursor], None, zeros),
        value=lambda obs, S, M: recording["values"][env.cursor],
    )
    runner = Runner(env=env, model=model, **{name: recording.config[name] for name in ("nsteps", "gamma", "lam")})
    for run in (1, 2):
        obs, returns, masks, _, values, *_ = runner.run()
        found = {"obs": obs, "returns": returns, "masks": masks, "values": values}
        assert_all_close(found, recording.under(f"run{run}/"), **OUTPUTS)


@pytest.mark.parametrize("use_tf", [False, True])
def test_vec_normalize(use_tf):
    recording = Recording("baselines/components/vec_normalize")
    env = VecNormalize(ReplayEnv(recording.under("env/"), *recording.spaces), use_tf=use_tf)
    first, steps = env.reset(), [env.step(None) for _ in range(200)]
    found = {"obs": [first, *(step[0] for step in steps)], "rewards": [step[1] for step in steps], "ret": env.ret}
    for name in ("ob_rms", "ret_rms"):
        found |= {f"{name}/{moment}": getattr(getattr(env, name), moment) for moment in ("mean", "var", "count")}
    assert_all_close(found, {name: recording[name] for name in found}, atol=1e-6)


def from_checkpoint(case, wrap=lambda env: env):
    recording = Recording(f"baselines/checkpoints/{case}")
    kwargs = {**recording.config["learn_kwargs"], "total_timesteps": 0}
    env = wrap(idle_env(recording))
    return recording, env, learn(env=env, load_path=DATA / f"baselines/checkpoints/{case}.joblib", **kwargs)


def test_cartpole_checkpoint_with_its_optimiser():
    recording, _, model = from_checkpoint("ppo2_cartpole")
    logits = model.sess.run(model.act_model.pd.logits, {model.act_model.X: recording["obs"]})
    np.testing.assert_allclose(logits, recording["logits"], **OUTPUTS)
    np.testing.assert_allclose(model.value(recording["obs"]), recording["value"], **OUTPUTS)
    stored = joblib.load(DATA / "baselines/checkpoints/ppo2_cartpole.joblib")
    assert_all_close(variables(model.sess, trainable=False), stored, atol=0)


def test_lstm_checkpoint():
    recording, env, model = from_checkpoint("ppo2_lstm")
    policy, state = model.act_model, model.initial_state
    for rows in np.arange(32).reshape(-1, env.num_envs):
        obs, masks = recording["obs"][rows], recording["masks"][rows]
        logits = model.sess.run(policy.pi, {policy.X: obs, policy.S: state, policy.M: masks})
        _, values, state, _ = model.step(obs, S=state, M=masks)
        found = {"logits": logits, "value": values, "states": state}
        assert_all_close(found, {name: recording[name][rows] for name in found}, **OUTPUTS)


def test_checkpoint_restores_its_normaliser():
    recording, env, model = from_checkpoint("ppo2_pendulum_vecnormalize", VecNormalize)
    np.testing.assert_allclose(env.normalize_obs(recording["raw_obs"]), recording["obs"], **OUTPUTS)
    np.testing.assert_allclose(model.value(recording["obs"]), recording["value"], **OUTPUTS)
    model.save("converted")
    actions, _ = baselines_repro.load("converted").predict(recording["raw_obs"])
    np.testing.assert_allclose(actions, np.clip(recording["mean"], -2, 2), **OUTPUTS)
