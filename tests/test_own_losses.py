"""A loss that a contributor writes may have variables of its own, and a mistake in it is named."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from baselines_repro import PPO2, UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.learner import Learner
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.runtime.weights import Weights


def ppo_with(losses):
    return type("WithLosses", (PPO2,), {"auxiliary_losses": losses})("MlpPolicy", "CartPole-v1", n_steps=8)


@pytest.mark.parametrize("name", ["temperature", "temperature:0"])
def test_a_variable_is_trained_and_saved_beside_its_moments_under_any_name(name):
    with tf.Graph().as_default(), tf.Session() as session:
        own = {name: tf.Variable(1.0)}
        loss = tf.square(own[name])
        learner = Learner(session, own, loss, [loss], {}, {}, Adam(1e-8), Ranks(), None)
        weights = Weights(session, own | learner.optimizer.variables)
        weights.initialize()
        learner.train_minibatch({}, {"lr": 0.25})
        saved = weights.get()
    values = [saved[key] for key in (name, "temperature/Adam:0", "temperature/Adam_1:0")]
    assert values == pytest.approx([0.75, 0.2, 0.004], rel=1e-4)


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        (lambda returns: tf.reduce_mean(returns), "must return a dictionary"),
        (lambda returns: None, "must return a dictionary"),
        (lambda returns: {"mine": returns}, "mine must be a scalar tensor"),
        (lambda returns: {"mine": 0.0}, "mine must be a scalar tensor"),
        (lambda returns: {"value_loss": tf.reduce_mean(returns)}, "logs value_loss already"),
        (lambda returns: {"explained_variance": tf.reduce_mean(returns)}, "logs explained_variance already"),
    ],
)
def test_a_mistake_in_the_auxiliary_losses_is_named(losses, message):
    with pytest.raises(UsageError, match=message):
        ppo_with(lambda self, minibatch: losses(minibatch["returns"]))


def test_a_loss_is_added_to_a_policy_that_was_trained_without_it():
    plain = PPO2("MlpPolicy", "CartPole-v1")
    plain.save("plain.zip")
    model = ppo_with(lambda self, minibatch: {"mine": tf.square(tf.get_variable("own", []))})
    model.load_parameters("plain.zip", exact_match=False)
    loaded = model.get_parameters()
    assert all(np.array_equal(loaded[name], value) for name, value in plain.get_parameters().items())
