"""K-FAC on a script's own graph."""

import gym
import numpy as np
import pytest
import tensorflow as tf
from baselines import logger
from baselines.acktr import acktr_cont, kfac, kfac_utils
from baselines.acktr.policies import GaussianMlpPolicy
from baselines.acktr.value_functions import NeuralNetValueFunction
from stable_baselines.acktr.kfac import KfacOptimizer as StableOptimizer

X, Y, NOISE = np.random.RandomState(0).randn(3, 8, 2).astype(np.float32)


@pytest.fixture(autouse=True)
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


def regression(optimizer):
    """The step, the queue runner, and the layer's weights with its bias as their last row."""
    kernel, bias = tf.Variable(tf.zeros([2, 2])), tf.Variable(tf.zeros([2]))
    output = tf.nn.bias_add(tf.matmul(X, kernel), bias)
    loss, sampled = (tf.reduce_sum(tf.square(output - own)) / 16 for own in (Y, tf.stop_gradient(output + NOISE)))
    return *optimizer.minimize(loss, sampled), tf.concat([kernel, [bias]], 0)


@pytest.mark.parametrize("clip_kl", [100.0, 1e-4])
def test_a_natural_step_divides_by_the_damped_fisher_matrix_within_the_trust_region(session, clip_kl):
    optimizer = kfac.KfacOptimizer(0.5, momentum=0, clip_kl=clip_kl, kfac_update=1, cold_iter=1, cold_lr=0)
    step, runner, weights = regression(optimizer)
    session.run(tf.global_variables_initializer())
    session.run(step)

    inputs = np.column_stack([X, np.ones(8)])
    gradient, fisher = (-inputs.T @ Y / 8).ravel(), np.kron(inputs.T @ inputs / 8, NOISE.T @ NOISE / 8)
    natural = np.linalg.solve(fisher + 0.01 * np.eye(6), gradient)
    share = min(1, np.sqrt(clip_kl / (0.25 * natural @ gradient)))
    np.testing.assert_allclose(session.run(weights).ravel(), -0.5 * share * natural, rtol=1e-4)
    (factor,) = optimizer.stats[tf.trainable_variables()[0]]["fprop_concat_stats"]
    np.testing.assert_allclose(session.run(factor), inputs.T @ inputs / 8, rtol=1e-5)
    assert runner is None


def test_the_first_steps_are_clipped_sgd_and_a_queue_runner_can_be_started(session):
    step, runner, weights = regression(StableOptimizer(cold_lr=0.1, async_eigen_decomp=True, max_grad_norm=0.01))
    session.run(tf.global_variables_initializer())
    threads = runner.create_threads(session, coord=(coordinator := tf.train.Coordinator()), start=True)
    session.run(step)
    coordinator.request_stop()
    coordinator.join(threads)
    assert np.linalg.norm(session.run(weights)) == pytest.approx(0.1 * 0.01)


def test_gradients_need_their_factors_first():
    weight = tf.Variable(1.0)
    with pytest.raises(ValueError, match="compute_and_apply_stats"):
        kfac.KfacOptimizer().apply_gradients([(tf.ones([]), weight)])


def test_gmatmul_multiplies_along_any_axis(session):
    matrix, tensor = np.float32(X[:2]), np.arange(24, dtype=np.float32).reshape(3, 2, 4)
    products = kfac_utils.gmatmul(matrix, tensor, True, reduce_dim=1), kfac_utils.gmatmul(tensor, matrix, reduce_dim=1)
    for product in session.run(products):
        np.testing.assert_allclose(product, np.einsum("ji,ajb->aib", matrix, tensor), rtol=1e-5)


def test_the_earlier_acktr_trains_both_of_its_networks(session):
    logger.configure("log", ["csv"])
    env = gym.make("Pendulum-v0")
    env._max_episode_steps = 10
    with tf.variable_scope("vf"):
        values = NeuralNetValueFunction(3, 1)
    with tf.variable_scope("pi"):
        policy = GaussianMlpPolicy(3, 1)
    before = session.run(tf.trainable_variables())
    acktr_cont.learn(env, policy, values, 0.9, 0.9, timesteps_per_batch=15, num_timesteps=30)
    assert all((old != new).any() for old, new in zip(before, session.run(tf.trainable_variables()), strict=True))
    assert len(logger.read_csv("log/progress.csv")["KL"].dropna()) == 2
