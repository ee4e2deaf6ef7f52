"""Against numbers recorded from Stable Baselines' SAC, at the recordings' stated tolerances."""

from types import SimpleNamespace

import numpy as np
import pytest

from baselines_repro import SAC
from tests.support import Recording, assert_all_close
from tests.tasks import ReplayEnv

CASES = ["sac_auto", "sac_fixed", "sac_auto_init_layernorm"]
SETTINGS = ("batch_size", "gamma", "learning_rate", "tau", "ent_coef", "target_entropy", "policy_kwargs")
OUTPUTS = {"rtol": 1e-4, "atol": 1e-5}
WITH_LOGP = {"rtol": 1e-4, "atol": 1e-4}


def build(recording, **more):
    env = ReplayEnv(
        {"obs": np.zeros((9, 1, 5), np.float32), "rewards": np.zeros((8, 1)), "dones": np.zeros((8, 1), bool)},
        *recording.spaces,
    )
    model = SAC(recording.config["policy"], env, **{name: recording.config[name] for name in SETTINGS}, **more)
    fresh = model.get_parameters()
    model.load_parameters(recording.under("init/"))
    return model, fresh


def replay_steps(model, steps):
    """Have the model draw the recorded batches and noise."""
    batches = (tuple(step[name] for name in ("obs", "actions", "rewards", "next_obs", "dones")) for step in steps)
    noises = (step["noise"] for step in steps)
    model.replay_buffer = SimpleNamespace(sample=lambda size: next(batches), add=lambda *step: None, can_sample=bool)
    model._generator = SimpleNamespace(standard_normal=lambda shape, dtype: next(noises))


@pytest.mark.parametrize("case", CASES)
def test_three_steps(case):
    recording = Recording(f"stable_baselines/{case}")
    (model, fresh), steps = build(recording), [recording.under(f"step{index}/") for index in (1, 2, 3)]
    assert list(fresh) == [variable.name for variable in model.params + model.target_params]
    assert list(fresh) == recording["variable_names"].tolist()
    for name, expected in recording.under("fresh/").items():
        np.testing.assert_allclose(np.abs(fresh[name]).max(), np.abs(expected).max(), rtol=0.5, err_msg=name)
    assert model.target_entropy == recording.config["target_entropy_value"]

    replay_steps(model, steps)
    policy = model.policy_tf
    for index, step in enumerate(steps, 1):
        feed = {model.observations_ph: step["obs"], model.next_observations_ph: step["next_obs"]}
        feed |= {model.rewards_ph: step["rewards"][:, None], model.terminals_ph: step["dones"][:, None]}
        feed |= {model.actions_ph: step["actions"], policy.noise: step["noise"]}
        outputs = {
            "mu": policy.act_mu,
            "std": policy.std,
            "policy_out": policy.policy,
            "qf1_pi": policy.qf1,
            "qf2_pi": policy.qf2,
        }
        outputs |= {"deterministic_action": model.deterministic_action, "value_target": model.value_target}
        outputs |= dict(zip(("qf1", "qf2", "value_fn"), model.step_ops[4:7], strict=True))
        assert_all_close(step, model.sess.run(outputs, feed), **OUTPUTS)
        np.testing.assert_allclose(model.sess.run(model.step_ops[7], feed), step["logp_pi"], **WITH_LOGP)
        gradients = {f"grad/{variable.name}": own for pairs in model._model.gradients for own, variable in pairs}
        assert gradients.keys() == {name for name in step if name.startswith("grad/")}
        assert_all_close(step, model.sess.run(gradients, feed), **WITH_LOGP)

        returned = model._train_step(index, None, recording.config["learning_rate"])
        np.testing.assert_allclose(returned, step["train_step_return"], **WITH_LOGP)
        model.sess.run(model.target_update_op)
        if index != 2:
            assert_all_close(model.get_parameters(), recording.under(f"after{index}/"), atol=1e-5)


@pytest.mark.parametrize(("case", "compile_updates"), [*((case, False) for case in CASES), ("sac_auto", True)])
def test_learn_takes_the_same_steps(case, compile_updates):
    recording = Recording(f"stable_baselines/{case}")
    model, _ = build(recording, learning_starts=0, compile_updates=compile_updates)
    replay_steps(model, [recording.under(f"step{index}/") for index in (1, 2, 3)])
    assert_all_close(model.learn(3).get_parameters(), recording.under("after3/"), atol=1e-5)


def test_the_textbook_value_loss():
    recording = Recording("stable_baselines/sac_fixed")
    (model, _), step = build(recording, rowwise_value_loss=True), recording.under("step1/")
    replay_steps(model, [step])
    targets = np.minimum(step["qf1_pi"], step["qf2_pi"]) - recording.config["ent_coef"] * step["logp_pi"][:, None]
    found = model._train_step(0, None, 0.0)[3]
    assert found == pytest.approx(0.5 * np.mean((step["value_fn"] - targets) ** 2), rel=1e-4)
    assert found != pytest.approx(step["value_loss"], rel=1e-3)


def test_without_a_value_network_the_losses_are_the_later_papers():
    recording = Recording("stable_baselines/sac_fixed")
    (first, _), step = build(recording), recording.under("step1/")
    model = SAC("MlpPolicy", first.env, use_value_network=False, **{name: recording.config[name] for name in SETTINGS})
    own = {name: value for name, value in recording.under("init/").items() if name in model.get_parameters()}
    model.load_parameters(own | {name.replace("model/", "target/"): own[name] for name in own if "/qf" in name})
    # With equal weights and the same observations on both sides, the recording has every part of eq. 3.
    feed = dict.fromkeys((model.observations_ph, model.next_observations_ph), step["obs"])
    feed |= dict.fromkeys((model.policy_tf.noise, model.target_policy.noise), step["noise"])
    soft = np.minimum(step["qf1_pi"], step["qf2_pi"]) - recording.config["ent_coef"] * step["logp_pi"][:, None]
    target, policy_loss = model.sess.run([model.value_target, model.step_ops[0]], feed)
    np.testing.assert_allclose(target, soft, **WITH_LOGP)
    np.testing.assert_allclose(policy_loss, -soft.mean(), **WITH_LOGP)
