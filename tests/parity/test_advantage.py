"""A2C, ACKTR and ACER against numbers recorded from OpenAI Baselines, at the recordings' stated tolerances."""

import math

import joblib
import numpy as np
import pytest

from baselines_repro.acer import acer
from baselines_repro.common.policies import build_policy
from baselines_repro.run import get_learn_function
from tests.parity.test_baselines_ppo2 import OUTPUTS, idle_env, whole_run
from tests.support import DATA, Recording, Rows, assert_all_close, variables


def start_from(recording, model):
    joblib.dump(recording.under("init/"), "initial")
    model.load("initial")
    return model


def replay_calls(case, calls, with_stats=math.inf, **more):
    """Yields each call's number, the weights after it, and those that were recorded, if any were."""
    recording = Recording(f"baselines/updates/{case}")
    config = recording.config
    model = get_learn_function(config["alg"])(env=idle_env(recording), **config["learn_kwargs"], **more)
    start_from(recording, model)
    for call in range(1, calls + 1):
        arguments = recording.under(f"call{call}/")
        expected = arguments.pop("stats")
        stats = model.train(states=None, **arguments)
        if call <= with_stats:
            np.testing.assert_allclose(stats, expected, **OUTPUTS)
        if recorded := recording.under(f"after{call}/"):
            yield call, variables(model.sess), recorded


@pytest.mark.parametrize(("case", "calls", "recorded"), [("a2c_discrete", 5, 2), ("acktr", 15, 8)])
def test_updates(case, calls, recorded):
    results = list(replay_calls(case, calls))
    assert len(results) == recorded
    for call, found, expected in results:
        assert_all_close(found, expected, atol=1e-5 if call < 10 else 5e-5)


def a2c_box_by_hand(recording, heads_move_first):
    """The weights after calls 1 and 5, for two tanh towers, a Gaussian and no clipping."""
    weights = {name[10:-2]: value.astype(float) for name, value in recording.under("init/").items()}
    squares = dict.fromkeys(weights, 1.0)

    def descend(name, gradient):
        squares[name] = 0.5 * squares[name] + 0.5 * gradient**2
        weights[name] = weights[name] - 0.007 * gradient / np.sqrt(squares[name] + 0.1)

    for call in range(1, 6):
        batch = recording.under(f"call{call}/")
        advantages = (batch["rewards"] - batch["values"])[:, None]
        for head in ("pi", "vf"):
            layers, seen = [f"{head}/mlp_fc0", f"{head}/mlp_fc1", head], [batch["obs"]]
            for layer in layers:
                output = seen[-1] @ weights[f"{layer}/w"] + weights[f"{layer}/b"]
                seen.append(np.tanh(output))
            if head == "pi":
                std = np.exp(weights["pi/logstd"])
                deviations = (batch["actions"] - output) / std
                slope = -advantages * deviations / std / len(output)
                descend("pi/logstd", (advantages * (1 - deviations**2)).mean(axis=0) - 0.01)
            else:
                slope = (output - batch["rewards"][:, None]) / len(output)
            for layer, inputs in zip(layers[::-1], seen[-2::-1], strict=True):
                before = weights[f"{layer}/w"]
                descend(f"{layer}/w", inputs.T @ slope)
                descend(f"{layer}/b", slope.sum(axis=0))
                through = weights[f"{layer}/w"] if heads_move_first and layer == head else before
                slope = slope @ through.T * (1 - inputs**2)
        if call in (1, 5):
            yield {f"a2c_model/{name}:0": value for name, value in weights.items() if "RMSProp" not in name}


def test_a2c_without_clipping_differs_only_by_a_race_in_the_original():
    """There, nothing made the step wait for back-propagation, which went through heads that had already moved."""
    recording = Recording("baselines/updates/a2c_box")
    by_hand = [a2c_box_by_hand(recording, heads_move_first) for heads_move_first in (False, True)]
    for (_, found, recorded), true, racing in zip(replay_calls("a2c_box", 5, with_stats=1), *by_hand, strict=True):
        assert_all_close(found, true, atol=1e-6)
        assert_all_close(recorded, racing, atol=1e-6)


def test_a_clean_start_changes_acktr_from_its_tenth_update():
    gaps = {
        call: max(np.abs(found[name] - value).max() for name, value in expected.items())
        for call, found, expected in replay_calls("acktr", 10, with_stats=10, clean_start=True)
    }
    assert gaps[9] < 1e-5 < 1e-3 < gaps[10]


@pytest.mark.parametrize(("compiled", "method"), [(False, "on the plain graph"), (True, "compiled")])
def test_a2c_whole_run(compiled, method):
    assert f"Updates are {method}" in whole_run("a2c_one_action", compile_updates=compiled)


@pytest.mark.parametrize(
    ("case", "compiled"), [("acer_plain", False), ("acer_trust_region", False), ("acer_trust_region", True)]
)
def test_acer_updates(case, compiled):
    recording = Recording(f"baselines/updates/{case}")
    config = recording.config
    policy = build_policy(idle_env(recording), config["network"], estimate_q=True, **config["network_kwargs"])
    model = acer.Model(policy, *recording.spaces, **config["Model_kwargs"], compile_updates=compiled)
    assert model._model.plan(5).startswith("compiled") == compiled
    start_from(recording, model)
    if trusting := config["Model_kwargs"]["trust_region"]:
        # The original's average raced with its use. In the first call, one layer's had moved before it was read.
        initial, first = recording.under("init/"), recording.under("call1/")
        early = {
            name: name.replace("/ExponentialMovingAverage", "") for name in initial if "fc1" in name and "Ave" in name
        }
        model.actor_critic.everything.set(
            {name: 0.99 * initial[name] + 0.01 * initial[own] for name, own in early.items()}
        )
        expected = first.pop("stats")
        np.testing.assert_allclose(model.train(states=None, **first)[1], expected, **OUTPUTS)
        assert_all_close(
            variables(model.sess), {name: recording[f"after1/{name}"] for name in variables(model.sess)}, 1e-5
        )
        start_from(recording, model)
    for call in range(1, 6):
        arguments = recording.under(f"call{call}/")
        expected = arguments.pop("stats")
        names, stats = model.train(states=None, **arguments)
        assert names == config["stat_names"]
        np.testing.assert_allclose(stats, expected, **({"rtol": 1e-2, "atol": 5e-4} if trusting else OUTPUTS))
        found = variables(model.sess, trainable=False)
        for name, value in recording.under(f"after{call}/").items():
            np.testing.assert_allclose(
                found[name], value, atol=5e-4 if trusting or "Average" in name else 1e-5, err_msg=name
            )


@pytest.mark.parametrize(("alg", "values"), [("a2c", "value"), ("acktr", "value"), ("acer", "q")])
def test_checkpoints(alg, values):
    Rows()
    recording, path = Recording(f"baselines/checkpoints/{alg}_cartpole"), f"baselines/checkpoints/{alg}_cartpole.joblib"
    kwargs = {**recording.config["learn_kwargs"], "total_timesteps": 0}
    model = get_learn_function(alg)(env=idle_env(recording), load_path=DATA / path, **kwargs)
    logits = model.sess.run(model.step_model.pd.logits, {model.step_model.X: recording["obs"]})
    np.testing.assert_allclose(logits, recording["logits"], **OUTPUTS)
    np.testing.assert_allclose(model.value(recording["obs"]), recording[values], **OUTPUTS)
    if alg != "acktr":  # The names of its K-FAC variables came from the nodes of its graph.
        assert_all_close(variables(model.sess, trainable=False), joblib.load(DATA / path), atol=0)
