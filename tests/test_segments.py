"""TRPO and PPO1, through both interfaces."""

import functools

import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import baselines_repro
from baselines_repro import PPO1, TRPO, UsageError, trpo_mpi
from baselines_repro.a2c.utils import fc
from baselines_repro.common import tf_util
from baselines_repro.common.distributions import make_pdtype
from baselines_repro.core.acting.dense import noisy_forward
from baselines_repro.core.checkpoints.archive import read_archive
from baselines_repro.ppo1 import mlp_policy, ppo1
from tests.support import Rows, assert_all_equal, batch_of, mean_return
from tests.tasks import Echo

FAST = {
    trpo_mpi.learn: {"network": "mlp", "timesteps_per_batch": 200, "max_kl": 0.05, "gamma": 0},
    ppo1.learn: {"timesteps_per_actorbatch": 200, "optim_stepsize": 3e-3, "optim_epochs": 4, "gamma": 0},
}


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(-1, 1, (1, 2)),
        spaces.MultiDiscrete([2, 3]),
        spaces.MultiBinary(2),
    ],
    ids=str,
)
@pytest.mark.parametrize("learn", FAST)
@pytest.mark.slow
def test_they_learn(learn, space):
    Rows()
    for steps, learnt in ((0, False), (15000 if isinstance(space, spaces.Box) else 5000, True)):
        learn(env=Echo(space), total_timesteps=steps, seed=0, **FAST[learn]).save("policy")
        assert (mean_return(baselines_repro.load("policy").predict, Echo(space), 20) > 8.5) == learnt


@pytest.mark.parametrize(("kind", "settings"), [(TRPO, {"timesteps_per_batch": 200, "max_kl": 0.05}), (PPO1, {})])
def test_the_classes(kind, settings):
    log, steps = Rows(), []
    model = kind("MlpPolicy", Echo(), gamma=0, seed=0, verbose=1, tensorboard_log="tb", **settings)
    assert mean_return(model.predict, Echo(), 10) < 7
    model.learn(2500, callback=lambda names, _: steps.append(names["self"].num_timesteps)).save("model")
    assert steps == list(range(1, log.rows[-1]["TimestepsSoFar"] + 1))
    loaded = kind.load("model", env=Echo())
    assert mean_return(loaded.predict, Echo(), 10) > 9.5
    assert_all_equal(loaded.get_parameters(), model.get_parameters())
    loaded.vf_stepsize = loaded.max_kl = loaded.optim_stepsize = 0
    before, after = loaded.get_parameters(), loaded.learn(10).get_parameters()
    assert all(np.array_equal(before[name], after[name]) for name in before if name.startswith("model/"))


@pytest.mark.parametrize(
    ("budget", "length", "steps"),
    [
        ({"total_timesteps": 100, "count_every_step": False}, 30, 150),
        ({"total_timesteps": 100, "count_every_step": True}, 30, 100),
        ({"total_timesteps": 0, "max_episodes": 6}, 30, 200),
        ({"total_timesteps": 0, "max_iters": 1}, 30, 50),
        ({"total_timesteps": 120}, 10**9, 150),
    ],
)
def test_budgets(budget, length, steps):
    env, seen = batch_of(lambda: Echo(length=length)), []
    trpo_mpi.learn(
        network="mlp",
        env=env,
        timesteps_per_batch=50,
        callback=lambda names, _: seen.append(names["iters_so_far"]),
        **budget,
    )
    assert (env.envs[0].total_steps, seen) == (steps, list(range(steps // 50 + 1)))


@pytest.mark.parametrize(("learn", "settings"), [(ppo1.learn, {}), (trpo_mpi.learn, {"normalize_observations": True})])
def test_a_policy_that_standardises_or_clips_is_dense_and_acts_as_its_graph_does(learn, settings):
    pi = learn(env=gymnasium.make("Pendulum-v1"), total_timesteps=200, seed=0, **FAST[learn], **settings)
    pi.save("policy")
    assert "sums" in read_archive("policy")["acting"]["head"][0]
    observations = np.random.default_rng(0).normal(size=(50, 3)).astype("f") * 10
    expected, network = pi._policy.evaluate(observations), baselines_repro.load("policy")._policy.forward
    np.testing.assert_allclose(network(observations).values, expected.values, atol=1e-5)
    in_kernel = noisy_forward(*network.head.packed(1), observations[:5, None], np.zeros((1, 5, 1), "f"), 0)
    np.testing.assert_allclose(in_kernel, expected.head[:5], atol=1e-5)


class OwnPolicy:
    recurrent, calls = False, 0

    def __init__(self, name, ob_space, ac_space):
        with tf.variable_scope(name):
            ob = tf_util.get_placeholder("ob", tf.int32, [None])
            features = tf.one_hot(ob, ob_space.n)
            self.pd = make_pdtype(ac_space).pdfromflat(fc(features, "logits", ac_space.n, init_scale=0.01))
            self.vpred = fc(features, "value", 1)[:, 0]
        self._act = {True: tf_util.function([ob], [self.pd.sample(), self.vpred])}

    def act(self, stochastic, ob):
        self.calls += 1
        action, value = self._act[stochastic](np.array([ob]))
        return action[0], value[0]


def test_a_policy_of_ones_own_is_asked_to_act():
    pi = ppo1.learn(network=OwnPolicy, env=Echo(), total_timesteps=1000, seed=0, **FAST[ppo1.learn])
    pi.save("policy")
    assert pi.calls >= 1000
    assert baselines_repro.load("policy").predict([0, 1, 2])[0].tolist() == [0, 1, 2]


def test_the_stock_policy_by_itself():
    env = gymnasium.make("Pendulum-v1")
    make = functools.partial(mlp_policy.MlpPolicy, "pi", env.observation_space, env.action_space, hid_size=[4, 5])
    first, twin = make(gaussian_fixed_var=False), make(gaussian_fixed_var=False, reuse=True)
    tf_util.initialize()
    assert first.act(False, np.ones(3)) == twin.act(False, np.ones(3)) != first.act(True, np.ones(3))
    assert [own.shape.as_list() for own in first.get_trainable_variables()[6::2]] == [[3, 4], [4, 5], [5, 2]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: trpo_mpi.learn(network="lstm", env=Echo(), total_timesteps=0), "recurrent"),
        (lambda: trpo_mpi.learn(network="mlp", env=batch_of(Echo, 2), total_timesteps=0), "one environment"),
        (lambda: trpo_mpi.learn(network="mlp", env=Echo(), total_timesteps=0, entcoeff=1), "ent_coef"),
        (lambda: ppo1.learn(env=Echo(), total_timesteps=9, timesteps_per_actorbatch=8), "optim_batchsize=64"),
        (lambda: ppo1.learn(env=Echo(), total_timesteps=0, schedule="cosine"), "constant, linear"),
        (lambda: TRPO("MlpLstmPolicy", Echo()), "not recurrent"),
    ],
)
def test_bad_settings(call, message):
    with pytest.raises(UsageError, match=message):
        call()
