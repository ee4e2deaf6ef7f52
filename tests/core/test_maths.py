import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

from baselines_repro.common.distributions import make_pdtype
from baselines_repro.core.acting.sampling import sampler_for
from baselines_repro.core.algorithms.ppo import clipped_surrogate, clipped_value_loss
from baselines_repro.core.experience.rollout import generalized_advantages
from baselines_repro.core.networks.distributions import sampled_from


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


def test_advantages_stop_at_endings_and_between_environments():
    rewards, values = np.array([[1.0, 1, 1], [0, 0, 8]]), np.array([[0.0, 2, 0, 4], [0, 0, 0, 0]])
    dones = np.array([[False, True, False], [False, False, False]])
    found = generalized_advantages(rewards, values, dones, gamma=0.5, lam=0.5)
    np.testing.assert_array_equal(found, [[2 - 0.25, -1, 3], [0.5, 2, 8]])


def test_no_gradient_flows_through_a_clipped_gain(session):
    ratio = tf.constant([1.5, 1.5, 0.5, 0.5])
    loss = clipped_surrogate(ratio, tf.constant([1.0, -1, 1, -1]), 0.2)
    value, (gradient,) = session.run([loss, tf.gradients(loss, ratio)])
    assert value == pytest.approx(-(1.2 - 1.5 + 0.5 - 0.8) / 4)
    np.testing.assert_array_equal(gradient, [0, 0.25, -0.25, 0])


@pytest.mark.parametrize(("clip_range", "expected"), [(0.5, 0.5 * 2.5**2), (-1.0, 0.5 * 1**2)])
def test_value_clipping(session, clip_range, expected):
    values, old_values, returns = (tf.constant([number]) for number in (2.0, 0.0, 3.0))
    assert session.run(clipped_value_loss(values, old_values, returns, tf.constant(clip_range))) == expected


@pytest.mark.parametrize(
    "space", [spaces.Box(-1, 1, (2,)), spaces.Discrete(3), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(3)], ids=str
)
def test_numpys_samples_follow_the_graphs_distribution(session, space):
    generator, family, sampler = np.random.default_rng(0), make_pdtype(space), sampler_for(space)
    parameters = generator.normal(scale=0.4, size=(2, 1, *family.param_shape())).astype(np.float32)
    first, second = (family.pdfromflat(tf.constant(np.repeat(own, 50_000, axis=0))) for own in parameters)
    head, logstd = (None if tensor is None else session.run(tensor) for tensor in sampled_from(first))
    actions = sampler.choose(head + sampler.noise(generator, head.shape, logstd))
    wanted = [first.neglogp(actions), second.neglogp(actions), first.entropy(), first.kl(second), first.mode()]
    own, others, entropy, divergence, mode = session.run(wanted)

    np.testing.assert_allclose(sampler.neglogp(head, logstd, actions), own, rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(sampler.choose(head), mode)
    assert own.mean() == pytest.approx(entropy[0], abs=0.02)
    assert (others - own).mean() == pytest.approx(divergence[0], rel=0.05, abs=0.005)
