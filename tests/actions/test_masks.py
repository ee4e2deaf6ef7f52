"""The tasks here raise on an illegal action, so playing one at all shows that its mask was honoured."""

import contextlib
import functools

import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import baselines_repro
from baselines_repro import PPO2, UsageError, evaluate, run
from baselines_repro.common.policies import build_policy
from baselines_repro.common.vec_env import DummyVecEnv, ShmemVecEnv, SubprocVecEnv, VecNormalize
from baselines_repro.core import registry
from baselines_repro.core.envs import catalogue
from baselines_repro.core.networks.distributions import CategoricalPd
from baselines_repro.core.networks.masking import masked
from baselines_repro.stable_api.common.evaluation import evaluate_policy
from baselines_repro.stable_api.common.policies import ActorCriticPolicy
from tests.actions.short_runs import CLASSES, SHORT, learn
from tests.actions.tasks import Doors, DoorsByKey, DoorsByMethod, OldDoors
from tests.support import batch_of, variables


def play(predict, env, steps=40):
    """Both ways of choosing, as a user's own loop would."""
    (observation, _), state = env.reset(seed=1), None
    for step in range(steps):
        masks = {"action_masks": env.action_masks()} if hasattr(env, "action_masks") else {}
        action, state = predict(observation, state, deterministic=step % 2, **masks)
        observation, _, done, _, _ = env.step(action)
        observation = env.reset()[0] if done else observation


def test_the_loss_is_that_of_the_legal_actions_alone():
    with tf.Graph().as_default(), tf.Session() as session:
        logits, others = tf.constant([[1.0, 50, -1, 0], [1, 2, 3, 4]]), tf.constant([[0.0, -9, 2, 7], [0, 0, 0, 0]])
        seen = {"action_mask": tf.constant([[1, 0, 1, 0], [0, 0, 0, 0]])}

        def terms(new, old, action):
            return tf.stack([new.neglogp([action] * 2), new.entropy(), old.kl(new)])

        found = terms(masked(CategoricalPd(logits), seen), masked(CategoricalPd(others), seen), 2)
        expected = terms(CategoricalPd(logits[:, ::2]), CategoricalPd(others[:, ::2]), 1)
        found, expected, (slopes,) = session.run([found, expected, tf.gradients(found, logits)])
    np.testing.assert_allclose(found[:, 0], expected[:, 0], rtol=1e-6)
    assert np.isfinite(found).all()
    assert (slopes != 0).tolist() == [[True, False, True, False], [False] * 4]


@pytest.mark.parametrize("algorithm", SHORT)
def test_every_learn_function(algorithm):
    model = learn(algorithm, DoorsByMethod())
    model.save("policy")
    play(baselines_repro.load("policy").predict, DoorsByMethod())


@pytest.mark.parametrize("name", CLASSES)
def test_every_class(name):
    kind, make = getattr(baselines_repro, name), lambda: gymnasium.wrappers.TimeLimit(DoorsByMethod(start=-2), 3)
    kind("MlpPolicy", make(), seed=0, **CLASSES[name]).learn(64).save("model.zip")
    model = kind.load("model.zip")
    play(model.predict, DoorsByMethod(start=-2))
    assert evaluate_policy(model, make(), 5, deterministic=False)[0] > 0
    chances = model.action_probability(np.zeros(2), action_masks=[0, 1, 0, 0, 1])
    assert (chances > 0).tolist() == [False, True, False, False, True]
    with pytest.raises(UsageError, match="Pass action_masks="):
        model.predict(np.zeros(2))


CASES = {
    "bool": (functools.partial(DoorsByKey, (4, 3), dtype=bool), {}),
    "float": (functools.partial(DoorsByKey, dtype=np.float64), {"normalize_observations": True}),
    "parts": (functools.partial(DoorsByMethod, (4, 3)), {"network": "lstm", "nlstm": 4, "nminibatches": 1}),
    "compiled": (functools.partial(DoorsByKey, (4, 3), dtype=bool), {"compile_updates": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_kinds_of_mask(case):
    make, settings = CASES[case]
    model = learn("ppo2", VecNormalize(batch_of(make, 2)), ent_coef=0.1, bootstrap_time_limits=True, **settings)
    assert all(np.isfinite(value).all() for value in variables(model.sess).values())
    model.save("policy")
    play(baselines_repro.load("policy").predict, make())


@pytest.mark.parametrize("vectorize", [DummyVecEnv, SubprocVecEnv, ShmemVecEnv])
def test_a_batch_shows_the_mask_of_an_old_task(vectorize):
    with contextlib.closing(vectorize([OldDoors] * 2)) as venv:
        observations = venv.reset()
        for _ in range(9):
            np.testing.assert_array_equal(observations["action_mask"], venv.env_method("action_masks"))
            observations = venv.step(observations["action_mask"].argmax(axis=1))[0]


class OwnPolicy(ActorCriticPolicy):
    """As Stable Baselines' manual writes one."""

    def __init__(self, *arguments, reuse=False):
        super().__init__(*arguments, reuse=reuse)
        with tf.variable_scope("model", reuse=reuse):
            x = self.processed_obs
            self._proba_distribution, self._policy, self.q_value = self.pdtype.proba_distribution_from_latent(x, x)
            self._value_fn = self.q_value[:, :1]
        self._setup_init()

    def step(self, obs, state=None, mask=None, deterministic=False):
        chosen = self.deterministic_action if deterministic else self.action
        action, value, neglogp = self.sess.run([chosen, self.value_flat, self.neglogp], {self.obs_ph: obs})
        return action, value, self.initial_state, neglogp

    def proba_step(self, obs, state=None, mask=None):
        return self.sess.run(self.policy_proba, {self.obs_ph: obs})

    def value(self, obs, state=None, mask=None):
        return self.sess.run(self.value_flat, {self.obs_ph: obs})


class Stuck(DoorsByMethod):
    def action_masks(self):
        return super().action_masks() & (self.steps != 2)


def test_a_policy_of_the_users():
    model = PPO2(OwnPolicy, DoorsByMethod(), n_steps=16, seed=0).learn(32)
    play(model.predict, DoorsByMethod())
    with pytest.raises(UsageError, match="allows no action"):
        model.predict(np.zeros(2), action_masks=np.zeros(5))
    model.set_env(Stuck())
    with pytest.raises(UsageError, match="allows no action"):
        model.learn(16)


def test_bad_masks():
    with pytest.raises(UsageError, match="allows no action"):
        learn("reinforce", Stuck())
    short = DoorsByMethod()
    short.action_masks = lambda: [True] * 4
    with pytest.raises(UsageError, match=r"gave 4 values, but the actions Discrete\(5\) need 5"):
        DummyVecEnv([lambda: short]).reset()
    for actions, message in ((spaces.Discrete(6), "of 6 values"), (spaces.Box(0, 1, (5,)), "needs Discrete or")):
        env = DoorsByKey()
        env.action_space = actions
        with pytest.raises(UsageError, match=message):
            build_policy(env, "mlp")

    policy = build_policy(DummyVecEnv([lambda: DoorsByMethod((2, 3))]), "mlp")()
    with policy.sess.graph.as_default():
        policy.sess.run(tf.global_variables_initializer())
    assert policy.step(np.zeros((2, 2)), action_masks=[[0, 1, 1, 0, 0], [1, 0, 0, 0, 1]])[0].tolist() == [
        [1, 0],
        [0, 2],
    ]
    assert policy.value(np.zeros(2), action_masks=np.zeros(5)).shape == (1,)
    for mask, message in (([1, 1, 0, 0, 0], "no action in part 1"), ([1] * 4, "mask of 5 values"), ("11111", "not '1")):
        with pytest.raises(UsageError, match=message):
            policy.step(np.zeros(2), action_masks=mask)
    with pytest.raises(UsageError, match="not trained with action masks"):
        build_policy(Doors(), "mlp")().step(np.zeros(2), action_masks=np.ones(5))


@pytest.mark.parametrize(("algorithm", "sizes"), [("bdq", (2, 3)), ("gail", (5,))])
def test_what_cannot_honour_a_mask_refuses_it(algorithm, sizes):
    with pytest.raises(UsageError, match=f"which {algorithm} cannot honour"):
        registry.algorithm_module(algorithm).learn(network="mlp", env=DoorsByMethod(sizes), total_timesteps=0)


def test_the_commands():
    task = ["--env", "tests.actions.tasks:DoorsByMethod"]
    run.main([*task, "--num_timesteps=32", "--nsteps=16", "--normalize", "--log_path=log"])
    for flags in ([], ["--stochastic"]):
        assert evaluate.main(["log", *task, *flags])["lengths"] == [4] * 10


def test_the_lowest_winning_card_takes_every_trick():
    env = catalogue.make("CardGame-v0")
    for seed in range(30):
        seen, _ = env.reset(seed=seed)
        for trick in range(5):
            card = next(card for card in np.flatnonzero(seen["action_mask"]) if card > seen["led"].argmax())
            seen, reward, done, _, _ = env.step(card)
            assert (reward, done) == (1, trick == 4)
    assert env.step(env.reset()[0]["hand"].argmin())[1:] == (-1, True, False, {"illegal": True})
