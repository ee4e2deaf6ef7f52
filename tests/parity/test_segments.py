"""Against numbers recorded from Baselines' TRPO, PPO1, MpiAdam and discriminator, at their stated tolerances."""

import functools
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import gail
from baselines_repro import ppo1, trpo_mpi
from baselines_repro.common import set_global_seeds, tf_util
from baselines_repro.common.cg import cg
from baselines_repro.common.mpi_adam import MpiAdam
from baselines_repro.core.training.attaching import attached
from baselines_repro.core.training.loop import Hook
from tests.support import DATA, Recording, Rows, assert_all_close, new_default_graph, variables
from tests.tasks import ReplayEnv

OUTPUTS = {"rtol": 1e-4, "atol": 1e-5}


def replay(name):
    recording = Recording(f"baselines/{name}")
    joblib.dump(recording.under("init/"), "initial")
    return recording, ReplayEnv(recording.under("env/"), *recording.spaces), new_default_graph(), Rows()


def assert_near(found, expected):
    assert np.linalg.norm(found - expected) < 1e-2 * np.linalg.norm(expected)


@pytest.mark.parametrize("compile_updates", [False, True])
@pytest.mark.parametrize("case", ["box", "discrete", "backtrack"])
def test_one_iteration_of_trpo(case, compile_updates):
    recording, env, session, log = replay(f"updates/trpo_mpi_{case}")
    config, seen = recording.config, {}

    class ForceActions(Hook):
        def on_rollout_end(self, loop):
            loop.agent.collector.actions[0] = recording["seg/ac"]
            policy_update, solve = loop.agent.policy_update, loop.agent.policy_update.natural_direction

            def watched(batch, gradient):
                seen.update(
                    batch,
                    g=gradient,
                    fvp_g=policy_update.fisher_times(batch, gradient),
                    stepdir=solve(batch, gradient)[0],
                )
                return solve(batch, gradient)

            policy_update.natural_direction = watched

    with attached(ForceActions()):
        trpo_mpi.learn(env=env, load_path="initial", compile_updates=compile_updates, **config["learn_kwargs"])
    assert ("a compiled solve" in log.text) == compile_updates
    expected = {"advantages": "atarg", "returns": "seg/tdlamret", "values": "seg/vpred", "g": "g", "fvp_g": "fvp_g"}
    assert_all_close(seen, {name: recording[key] for name, key in expected.items()}, **OUTPUTS)
    assert_near(seen["stepdir"], recording["stepdir"])

    found, initial, after = variables(session), recording.under("init/"), recording.under("after1/")
    assert list(found) == [variable["name"] for variable in config["variables"]]
    change = np.concatenate([(found[name] - initial[name]).ravel() for name in config["flat_order"]])
    assert_near(change, recording["stepsize"] * recording["fullstep"])
    assert (recording["stepsize"] < 1) == (case == "backtrack")
    assert_all_close(found, {name: after[name] for name in config["vf_flat_order"]}, atol=1e-5)
    np.testing.assert_allclose(
        [log.rows[0][name] for name in config["loss_names"]], recording["losses_after"], rtol=2e-2
    )
    assert sorted(log.rows[0]) == (DATA / "baselines/logs/trpo_mpi/progress.csv").read_text().splitlines()[0].split(",")


def assert_whole_run(recording, env, session, log):
    assert env.cursor == recording["env_steps"]
    assert_all_close(variables(session, trainable=False), recording.under("final/"), atol=5e-5)
    assert_all_close({key: log.column(key) for key in log.rows[0]}, recording.under("log/"), **OUTPUTS)


@pytest.mark.parametrize("compile_updates", [False, True])
def test_whole_run_of_trpo(compile_updates):
    recording, env, *_ = run = replay("whole_run/trpo_mpi_value")
    settings = recording.config["learn_kwargs"] | {"count_every_step": False}  # As the recording counted its budget.
    trpo_mpi.learn(env=env, load_path="initial", compile_updates=compile_updates, **settings)
    assert_whole_run(*run)


@pytest.mark.parametrize("compile_updates", [False, True])
def test_whole_run_of_ppo1(compile_updates):
    recording, env, session, _ = run = replay("whole_run/ppo1_value")
    kwargs = dict(recording.config["learn_kwargs"], count_every_step=False)
    set_global_seeds(kwargs.pop("set_global_seeds"))
    size, layers = kwargs.pop("MlpPolicy")

    def check_the_start(names, _):
        if names["iters_so_far"] == 0:
            assert_all_close(variables(session, trainable=False), recording.under("init/"), atol=1e-6)

    policy_fn = functools.partial(ppo1.mlp_policy.MlpPolicy, hid_size=size, num_hid_layers=layers)
    ppo1.pposgd_simple.learn(env, policy_fn, callback=check_the_start, compile_updates=compile_updates, **kwargs)
    assert_whole_run(*run)


def test_mpi_adam():
    recording, _ = Recording("baselines/components/mpi_adam"), new_default_graph()
    adam = MpiAdam([tf.get_variable(f"v{index}", shape) for index, shape in enumerate(recording.config["shapes"])])
    adam.setfromflat(recording["theta"][0])
    for gradient, rate, expected in zip(
        recording["grads"], recording["stepsizes"], recording["theta"][1:], strict=True
    ):
        adam.update(gradient, rate)
        np.testing.assert_allclose(adam.getflat(), expected, atol=1e-6)


def test_conjugate_gradient():
    root, b = np.random.default_rng(0).normal(size=(4, 4)), np.arange(4.0)
    np.testing.assert_allclose(cg(lambda x: root @ root.T @ x, b), np.linalg.solve(root @ root.T, b), rtol=1e-5)


def test_the_discriminator():
    recording, session = Recording("baselines/updates/gail_classifier"), new_default_graph()
    env = SimpleNamespace(observation_space=recording.spaces[0], action_space=recording.spaces[1])
    classifier = gail.TransitionClassifier(env, **recording.config["kwargs"])
    assert list(classifier.loss_name) == recording.config["loss_names"]
    joblib.dump(recording.under("init/"), "initial")
    tf_util.load_variables("initial")
    batch = [recording[f"{side}_{part}"] for side in ("generator", "expert") for part in ("obs", "acs")]
    found = {"reward_before_rms": classifier.get_reward(*batch[:2])}
    classifier.obs_rms.update(np.concatenate(batch[::2]))
    found |= session.run({"rms_mean": classifier.obs_rms.mean, "rms_std": classifier.obs_rms.std})
    *found["losses"], found["grad"] = classifier.lossandgrad(*batch)
    found["reward"] = classifier.get_reward(*batch[:2])
    assert_all_close(found, {name: recording[name] for name in found}, **OUTPUTS)
