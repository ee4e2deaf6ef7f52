import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from baselines_repro import UsageError
from baselines_repro.common import tf_util
from baselines_repro.ppo2.ppo2 import learn
from tests.support import batch_of


def test_functions_and_flat_variables():
    with tf.Graph().as_default(), tf_util.make_session(1):
        x, scale = tf.placeholder(tf.float32, [None, 2], "x"), tf.placeholder(tf.float32, [], "scale")
        weight, unused = tf.Variable([1.0, 2.0]), tf.Variable(5.0)
        loss = scale * tf.reduce_sum(x * weight)
        call = tf_util.function([x, scale], [loss, tf_util.flatgrad(loss, [weight, unused])], givens={scale: 1})
        tf_util.initialize()
        np.testing.assert_equal(call(np.array([3, 4])), [11, [3, 4, 0]])
        tf_util.SetFromFlat([weight, unused])(np.array([0, 1, 2]))
        tf_util.initialize()
        assert call([[3, 4]], scale=2)[0] == 8
        tf_util.save_variables("saved")
        tf_util.SetFromFlat([unused])([9])
        tf_util.load_variables("saved")
        np.testing.assert_array_equal(tf_util.GetFlat([weight, unused])(), [0, 1, 2])


def test_a_graph_that_is_entered_gets_its_own_session():
    outer = tf_util.get_session()
    with tf.Graph().as_default() as graph:
        assert learn(network="mlp", env=batch_of("CartPole-v1"), total_timesteps=0).sess.graph is graph
        assert tf_util.get_session().graph is graph
    assert tf_util.get_session() is outer is tf.get_default_session()
    assert not tf.trainable_variables()


def test_a_closed_session_is_named():
    with tf.Graph().as_default(), tf.Session():
        model = learn(network="mlp", env=batch_of("CartPole-v1"), total_timesteps=0)
    with pytest.raises(UsageError, match="has been closed"):
        model.step(np.zeros(4))


@pytest.mark.parametrize("close", [False, True])
def test_learn_again_after_resetting_the_default_graph(close):
    first = learn(network="mlp", env=batch_of("CartPole-v1"), total_timesteps=0)
    if close:
        tf.get_default_session().close()
    tf.reset_default_graph()
    second = learn(network="mlp", env=batch_of("CartPole-v1"), total_timesteps=0)
    assert first.sess is not second.sess is tf.get_default_session()
    assert tf.trainable_variables()[0].name == "ppo2_model/pi/mlp_fc0/w:0"
