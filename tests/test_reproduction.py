"""The properties that every algorithm must have. A new algorithm joins by a line in ALGORITHMS."""

import functools

import gymnasium
import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro
from baselines_repro.common.atari_wrappers import make_atari, wrap_deepmind
from baselines_repro.common.tf_util import make_session
from baselines_repro.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.core.training.loop import Hook, attached
from baselines_repro.ppo2.microbatched_model import MicrobatchedModel
from baselines_repro.run import get_learn_function
from tests.support import Rows, assert_all_close, assert_all_equal, batch_of, new_default_graph, variables
from tests.tasks import FindTheSquare

# Settings for a short run that still trains, and the networks that the algorithm supports.
ALGORITHMS = {
    "ppo2": ({"nsteps": 16, "nminibatches": 1, "noptepochs": 2, "lr": 1e-3}, ["mlp", "cnn", "lstm", "cnn_lnlstm"]),
}
WITH_MICROBATCHES = {"ppo2": MicrobatchedModel}
NETWORKS = [(alg, network) for alg, (_, networks) in ALGORITHMS.items() for network in networks]


def learn_with(alg, **kwargs):
    return get_learn_function(alg)(**{"network": "mlp", "seed": 0, **ALGORITHMS[alg][0], **kwargs})


def assert_differ(first, second):
    assert any(not np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("alg", WITH_MICROBATCHES)
def test_microbatches(alg):
    def weights_after(steps, **kwargs):
        session = new_default_graph()
        get_learn_function(alg)(
            network="mlp", env=batch_of("CartPole-v1"), nsteps=32, total_timesteps=steps, seed=0, **kwargs
        )
        return variables(session)

    plain = weights_after(32)
    assert_differ(plain, weights_after(0))
    assert_all_close(
        weights_after(32, model_fn=functools.partial(WITH_MICROBATCHES[alg], microbatch_size=2)), plain, 1e-5
    )


@pytest.mark.parametrize(("alg", "network"), NETWORKS)
def test_serialization(alg, network):
    observation = FindTheSquare().reset(seed=1)[0]

    def describe(model, session):
        recurrent = {} if model.initial_state is None else {"S": model.initial_state, "M": [False]}
        actions = [model.step(observation, **recurrent)[0] for _ in range(400)]
        return (
            variables(session, trainable=False),
            np.mean(actions),
            np.std(actions),
            model.value(observation, **recurrent),
        )

    with tf.Graph().as_default(), make_session().as_default() as session:
        model = learn_with(alg, network=network, env=batch_of(FindTheSquare, 2), total_timesteps=96)
        model.save("model")
        saved = describe(model, session)
    with tf.Graph().as_default(), make_session().as_default() as session:
        model = learn_with(
            alg, network=network, env=batch_of(FindTheSquare, 2), total_timesteps=0, seed=1, load_path="model"
        )
        loaded = describe(model, session)

    assert_all_equal(loaded[0], saved[0])
    np.testing.assert_allclose(loaded[1:3], saved[1:3], atol=0.25)
    assert loaded[3] == saved[3]
    np.testing.assert_allclose(baselines_repro.load("model")._policy.value(observation), saved[3], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("alg", ALGORITHMS)
def test_coexistence(alg):
    env, models = batch_of("CartPole-v1"), []
    for seed in (1, 2):
        make_session(make_default=True, graph=tf.Graph())
        models.append(learn_with(alg, env=env, total_timesteps=0, seed=seed))
    observation = env.observation_space.sample().clip(-1, 1)
    first, second = (model.step(observation) for model in models)
    assert first[0][0] in env.action_space
    assert second[0][0] in env.action_space
    assert first[1] != second[1]


def pong():
    return wrap_deepmind(make_atari("PongNoFrameskip-v4"))


@pytest.mark.parametrize(("make", "network"), [(lambda: gymnasium.make("CartPole-v1"), "mlp"), (pong, "cnn")])
@pytest.mark.parametrize("alg", ALGORITHMS)
def test_environment_after_learn(alg, make, network):
    env = SubprocVecEnv([make])
    learn_with(alg, network=network, env=env, total_timesteps=32)
    assert env.reset()[0] in env.observation_space
    env.close()
    assert [process.exitcode for process in env.ps] == [0]


class Interrupt(Hook):
    def on_update(self, loop, stats):
        if loop.updates == 3:
            write_archive("state", loop.state_dict())
            loop.stop()


class Resume(Hook):
    def on_start(self, loop):
        loop.load_state_dict(read_archive("state"))


@pytest.mark.parametrize(
    ("make_env", "settings"),
    [
        (lambda seed: batch_of("CartPole-v1", 2, seed), {}),
        (lambda seed: batch_of("CartPole-v1", 2, seed), {"compile_updates": True}),
        (lambda seed: VecFrameStack(batch_of("CartPole-v1", 2, seed), 2), {"network": "lstm", "nlstm": 8}),
        (lambda seed: VecNormalize(batch_of("Reacher-v4", 1, seed)), {}),
    ],
    ids=["cartpole", "compiled", "recurrent", "mujoco"],
)
@pytest.mark.parametrize("alg", ALGORITHMS)
def test_resume(alg, make_env, settings):
    def run(seed, *hooks):
        session, log, env = new_default_graph(), Rows(), make_env(seed)
        with attached(*hooks):
            learn_with(alg, env=env, seed=seed, total_timesteps=16 * 8 * env.num_envs, log_interval=1, **settings)
        return variables(session, trainable=False), log.column("eprewmean")

    unbroken, scores = run(0)
    interrupted, first_scores = run(0, Interrupt())
    resumed, later_scores = run(99, Resume())
    assert_differ(interrupted, unbroken)
    assert_all_equal(resumed, unbroken)
    np.testing.assert_array_equal(first_scores + later_scores, scores)
