"""Against numbers recorded from Stable Baselines 2, through its interface, at the recordings' stated tolerances."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

from baselines_repro import PPO2
from tests.support import DATA, Recording, assert_all_close
from tests.tasks import ReplayEnv

OUTPUTS = {"rtol": 1e-4, "atol": 1e-5}
CASES = sorted({path.stem for path in (DATA / "stable_baselines").glob("ppo2_*.npz")} - {"ppo2_rollout"})
SETTINGS = (
    "n_steps",
    "nminibatches",
    "learning_rate",
    "cliprange",
    "cliprange_vf",
    "ent_coef",
    "vf_coef",
    "max_grad_norm",
)


def test_every_recording_is_here():
    assert len(CASES) == 9


@pytest.mark.parametrize("case", CASES)
def test_three_steps(case):
    recording = Recording(f"stable_baselines/{case}")
    config = recording.config
    env = ReplayEnv({"obs": np.zeros((1, config["n_envs"], 5))}, *recording.spaces)
    model = PPO2(config["policy"], env, policy_kwargs=config["policy_kwargs"], **{key: config[key] for key in SETTINGS})

    assert [variable.name for variable in model.params] == list(recording["variable_names"])
    for name, fresh in model.get_parameters().items():  # An orthogonal matrix's norm is fixed by its gain.
        assert np.linalg.norm(fresh) == pytest.approx(np.linalg.norm(recording[f"fresh/{name}"]), rel=1e-5), name
    model.load_parameters(recording.under("init/"))
    with model.graph.as_default():
        gradients = dict(zip(recording["variable_names"], tf.gradients(model.loss, model.params), strict=True))
    policy = model.train_model
    wanted = {
        "advs": model.advs_ph,
        "loss": model.loss,
        "new_values": policy.value_flat,
        "deterministic_action": policy.deterministic_action,
        "dist_params": policy.proba_distribution.flatparam(),
        **{f"grad/{name}": gradient for name, gradient in gradients.items() if gradient is not None},
    }

    for step in (1, 2, 3):
        given = recording.under(f"step{step}/")
        feed = {policy.obs_ph: given["obs"], model.action_ph: given["actions"], model.rewards_ph: given["returns"]}
        feed |= {model.old_vpred_ph: given["values"], model.old_neglog_pac_ph: given["neglogpacs"]}
        feed |= {model.clip_range_ph: config["cliprange"]}
        if (config["cliprange_vf"] or 0) > 0:
            feed[model.clip_range_vf_ph] = config["cliprange_vf"]
        if "states" in given:
            feed |= {policy.states_ph: given["states"], policy.dones_ph: given["masks"]}
        assert_all_close(model.sess.run(wanted, feed), {name: given[name] for name in wanted}, **OUTPUTS)

        arrays = [given[name] for name in ("obs", "returns", "masks", "actions", "values", "neglogpacs")]
        stats = model._train_step(
            config["learning_rate"], config["cliprange"], *arrays, step, None, given.get("states")
        )
        np.testing.assert_allclose(stats, [given[name] for name in model.loss_names], **OUTPUTS)
        if step in (1, 3):
            assert_all_close(model.get_parameters(), recording.under(f"after{step}/"), atol=1e-5)


def test_rollout():
    recording = Recording("stable_baselines/ppo2_rollout")
    config = recording.config

    def by_step(name, last):
        return np.concatenate([recording[name].reshape(3, 32, *last.shape[1:]).swapaxes(0, 1), last[None]])

    table = {
        "obs": by_step("obs", recording["last_obs"]),
        "dones": by_step("masks", recording["last_dones"])[1:],
        "rewards": recording["rewards"].reshape(3, 32).T,
    }
    batches = []

    class Spy(PPO2):
        def _train_step(self, learning_rate, cliprange, obs, returns, masks, actions, values, neglogpacs, **others):
            batches.append({"obs": obs, "returns": returns, "masks": masks, "values": values})
            return [0.0] * 5

    env = ReplayEnv(table, spaces.Box(-np.inf, np.inf, (4,)), spaces.Discrete(2))
    settings = {name: config[name] for name in ("policy_kwargs", "n_steps", "gamma", "lam")}
    model = Spy("MlpPolicy", env, nminibatches=1, noptepochs=1, **settings)
    model.load_parameters(recording.under("init/"))
    model.learn(96)

    (batch,) = batches
    found, expected = np.lexsort(batch["obs"].T), np.lexsort(recording["obs"].T)
    unshuffled = {name: array[found] for name, array in batch.items()}
    assert_all_close(unshuffled, {name: recording[name][expected] for name in batch}, **OUTPUTS)
    log_probabilities = model.action_probability(recording["obs"], actions=recording["actions"], logp=True)
    np.testing.assert_allclose(-log_probabilities[:, 0], recording["neglogpacs"], **OUTPUTS)
