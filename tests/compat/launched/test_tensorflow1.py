import importlib
import pickle
from unittest import mock

import cloudpickle
import numpy as np
import pytest
import tensorflow as tf
import tensorflow.contrib.layers as layers
from tensorflow.contrib import rnn, slim

import baselines_repro
from tests.support import Rows

RANDOM = np.random.RandomState(0)
ROWS, IMAGES = RANDOM.randn(8, 3).astype("f"), RANDOM.randn(2, 6, 6, 3).astype("f")


@pytest.fixture(autouse=True)
def new_graph():
    tf.reset_default_graph()


def run(fetches, feed=None):
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches, feed)


def shapes():
    return {variable.op.name: variable.shape.as_list() for variable in tf.global_variables()}


def test_every_way_of_importing_gives_version_1():
    import tensorflow.compat.v1 as v1
    import tensorflow.contrib.slim
    from tensorflow import placeholder
    from tensorflow.python.client import device_lib
    from tensorflow.python.ops import math_ops, rnn_cell
    from tensorflow.python.pywrap_tensorflow import NewCheckpointReader
    from tensorflow.train import AdamOptimizer

    for module in (tf, v1, tensorflow, importlib.import_module("tensorflow"), pytest.importorskip("tensorflow")):
        assert module.__version__ == "1.15.5" and module.placeholder is placeholder
        assert module.train.AdamOptimizer is AdamOptimizer and module.contrib.layers.conv2d is slim.conv2d
    assert importlib.import_module("tensorflow.contrib.layers") is layers
    assert rnn_cell.LSTMCell is rnn.LSTMCell is tf.nn.rnn_cell.LSTMCell
    assert math_ops.add is tf.add and NewCheckpointReader is tf.train.NewCheckpointReader
    assert device_lib.list_local_devices() and tf.app.flags.FLAGS is tf.flags.FLAGS
    assert not tf.executing_eagerly()


def test_keras_and_our_own_code_keep_version_2():
    for name, file in (("keras.src", "keras/src.py"), ("baselines_repro", baselines_repro.__file__)):
        found = {"__name__": name}
        exec(compile("import tensorflow as tf; seen = tf.__version__, tf.TensorShape([None])[0]", file, "exec"), found)
        assert found["seen"][0].startswith("2.") and found["seen"][1] is None


def test_shapes_hold_dimensions():
    x = tf.placeholder(tf.float32, [None, 4, 5])
    assert [size.value for size in x.get_shape()] == [None, 4, 5]
    assert np.prod(x.shape[1:]).value == 20
    assert tf.reshape(x, [-1, x.shape[1] * x.shape[2]]).shape.as_list() == [None, 20]
    assert layers.fully_connected(x, x.shape[1]).shape.as_list() == [None, 4, 4]


def test_modules_go_to_workers_with_the_functions_that_use_them():
    import gym

    modules = [tf, layers, np, gym, layers.conv2d, layers.max_pool2d]
    assert pickle.loads(cloudpickle.dumps(modules)) == modules


def test_names_can_be_patched_for_a_while():
    from baselines import logger

    before = tf.Session, logger.get_dir
    with mock.patch("tensorflow.Session", 1), mock.patch("baselines.logger.get_dir", 2):
        assert (tf.Session, baselines_repro.logger.get_dir) == (1, 2)
    assert (tf.Session, logger.get_dir) == before


def test_a_missing_name_is_met_with_the_nearest_or_a_reason():
    with pytest.raises(AttributeError, match=r"not offer tensorflow.contrib.layers.fully_conected.*fully_connected"):
        _ = tf.contrib.layers.fully_conected
    with pytest.raises(ImportError, match=r"not offer tensorflow.contrib.whatever.*layers"):
        from tensorflow.contrib import whatever  # noqa: F401
    with pytest.raises(ImportError, match="removed estimators"):
        import tensorflow.estimator  # noqa: F401
    with pytest.raises(ImportError, match="removed estimators"):
        from tensorflow import estimator  # noqa: F401


def test_layers_have_their_old_variables():
    x = tf.layers.max_pooling2d(tf.layers.conv2d(tf.constant(IMAGES), 4, 3), 2, 2)
    x = tf.layers.batch_normalization(tf.layers.conv2d_transpose(x, 2, 2, use_bias=False), training=True)
    x = tf.layers.Dense(2)(tf.layers.dense(tf.layers.dropout(tf.layers.flatten(x)), 5))
    assert run(x).shape == (2, 2) and len(tf.get_collection(tf.GraphKeys.UPDATE_OPS)) == 2
    assert shapes() == {
        **{"conv2d/kernel": [3, 3, 3, 4], "conv2d/bias": [4], "conv2d_transpose/kernel": [2, 2, 2, 4]},
        **{f"batch_normalization/{name}": [2] for name in ("gamma", "beta", "moving_mean", "moving_variance")},
        **{"dense/kernel": [18, 5], "dense/bias": [5], "dense_1/kernel": [5, 2], "dense_1/bias": [2]},
    }


def test_contrib_layers_have_their_old_variables_and_are_reused():
    def network(x, reuse):
        with tf.variable_scope("q", reuse=reuse):
            x = layers.max_pool2d(layers.convolution2d(x, num_outputs=4, kernel_size=3), 2)
            x = layers.conv2d_transpose(x, 2, 3, stride=2, normalizer_fn=layers.batch_norm)
            x = layers.layer_norm(layers.fully_connected(layers.flatten(x), 5))
            return layers.fully_connected(layers.dropout(x, is_training=False), 2, None)

    images = tf.placeholder(tf.float32, [None, 6, 6, 3])
    np.testing.assert_array_equal(*run([network(images, False), network(images, True)], {images: IMAGES}))
    assert shapes() == {
        **{"q/Conv/weights": [3, 3, 3, 4], "q/Conv/biases": [4], "q/Conv2d_transpose/weights": [3, 3, 2, 4]},
        **{f"q/Conv2d_transpose/BatchNorm/{name}": [2] for name in ("beta", "moving_mean", "moving_variance")},
        **{"q/fully_connected/weights": [72, 5], "q/fully_connected/biases": [5]},
        **{"q/LayerNorm/beta": [5], "q/LayerNorm/gamma": [5]},
        **{"q/fully_connected_1/weights": [5, 2], "q/fully_connected_1/biases": [2]},
    }


def test_dense_layers_default_to_relu_and_take_defaults_from_arg_scope():
    plain = layers.fully_connected(ROWS, 4, scope="plain")
    with slim.arg_scope([slim.fully_connected], activation_fn=tf.tanh, weights_regularizer=slim.l2_regularizer(0.1)):
        scoped = slim.stack(ROWS, slim.fully_connected, [4], scope="fc")
    weights = [slim.get_variables(scope, "weights")[0] for scope in ("plain", "fc/fc_1")]
    plain, scoped, (first, second), penalty = run([plain, scoped, weights, tf.losses.get_regularization_loss()])
    np.testing.assert_allclose(plain, np.maximum(ROWS @ first, 0), atol=1e-6)
    np.testing.assert_allclose(scoped, np.tanh(ROWS @ second), atol=1e-6)
    assert penalty == pytest.approx(0.05 * np.sum(second**2))


def test_initialisers_and_regularisers_have_their_old_scales():
    xavier, he = run(
        [layers.xavier_initializer(seed=0)([3, 3, 40, 60]), slim.variance_scaling_initializer(seed=0)([500, 90])]
    )
    assert np.abs(xavier).max() == pytest.approx(np.sqrt(6 / 900), rel=1e-3)
    assert np.abs(he).max() == pytest.approx(2 * np.sqrt(1.3 * 2 / 500), rel=1e-3)
    weights = [tf.constant([3.0, -4.0])]
    regularizers = layers.l1_l2_regularizer(1.0, 2.0), layers.l2_regularizer(0.0)
    assert run([layers.apply_regularization(each, weights) for each in regularizers]) == [32.0, 0.0]


@pytest.mark.parametrize(
    ("normalize", "degrees"),
    [
        (lambda x, on: layers.batch_norm(x, decay=0.5, is_training=on), 1),
        (lambda x, on: layers.batch_norm(x, decay=0.5, is_training=on, updates_collections=None), 1),
        (lambda x, on: tf.layers.batch_normalization(x, momentum=0.5, training=on), 0),
    ],
)
def test_batch_normalisation_learns_its_statistics_only_in_training(normalize, degrees):
    training = tf.placeholder(tf.bool, [])
    step = normalize(tf.constant(ROWS), training), tf.get_collection(tf.GraphKeys.UPDATE_OPS)
    with tf.Session() as session:
        tf.global_variables_initializer().run()
        trained, *tested = (session.run(step, {training: on})[0] for on in (True, False, False))
    np.testing.assert_allclose(trained, (ROWS - ROWS.mean(0)) / np.sqrt(ROWS.var(0) + 1e-3), atol=1e-5)
    expected = (ROWS - ROWS.mean(0) / 2) / np.sqrt((1 + ROWS.var(0, ddof=degrees)) / 2 + 1e-3)
    np.testing.assert_allclose(tested, [expected, expected], atol=1e-5)


def test_a_diagonal_normal_is_one_event():
    p, q = (tf.contrib.distributions.MultivariateNormalDiag(tf.fill([5, 2], loc), [1.0, 1.0]) for loc in (0.0, 1.0))
    sample, log_prob, entropy, kl = run([p.sample(3), p.log_prob([0.0, 0.0]), p.entropy(), p.kl_divergence(q)])
    assert sample.shape == (3, 5, 2)
    np.testing.assert_allclose([-log_prob, entropy - 1], np.full((2, 5), np.log(2 * np.pi)), rtol=1e-6)
    np.testing.assert_allclose(kl, np.ones(5))


def test_cells_unroll_and_train():
    cell = rnn.MultiRNNCell([rnn.BasicLSTMCell(4), tf.nn.rnn_cell.GRUCell(2)])
    outputs, _ = tf.nn.dynamic_rnn(cell, tf.constant(IMAGES[0]), dtype=tf.float32)
    assert shapes()["rnn/multi_rnn_cell/cell_0/basic_lstm_cell/kernel"] == [7, 16]
    assert all(np.any(gradient) for gradient in run(tf.gradients(outputs, tf.trainable_variables())))


def test_keras_layers_join_the_graph_and_models_fit():
    from keras.layers import Dense
    from tensorflow.keras.layers import LSTM, BatchNormalization, LayerNormalization
    from tensorflow.keras.optimizers import Adam

    x = LayerNormalization()(LSTM(4)(tf.keras.layers.Conv1D(2, 3, activation="relu")(tf.constant(IMAGES[0]))))
    assert run(x).shape == (6, 4) and len(tf.trainable_variables()) == 7
    model = tf.keras.Sequential([Dense(8, input_shape=(3,)), BatchNormalization(), Dense(1)])
    model.compile(Adam(lr=0.05), "mse")
    losses = model.fit(ROWS, ROWS[:, :1], epochs=30, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 3 and model.predict(ROWS).shape == (8, 1)
    model.save("model.h5")
    np.testing.assert_array_equal(tf.keras.models.load_model("model.h5").predict(ROWS), model.predict(ROWS))


def test_a_variable_can_start_as_a_copy_of_another():
    source = tf.get_variable("source", [3])
    np.testing.assert_array_equal(*run([source, tf.Variable(source.initialized_value())]))


def test_savers_and_summaries_work_at_the_top_level(tmp_path):
    count = tf.Variable(1.0, name="count")
    saver, writer = tf.train.Saver(), tf.summary.FileWriter("events", tf.get_default_graph())
    with tf.Session() as session:
        count.load(3.0)
        saver.save(session, "./model")
        session.run(count.initializer)
        saver.restore(session, tf.train.latest_checkpoint("."))
        writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="count", simple_value=count.eval())]), 7)
    writer.close()
    last = list(tf.train.summary_iterator(str(next((tmp_path / "events").iterdir()))))[-1]
    assert (last.step, last.summary.value[0].simple_value) == (7, 3.0)


@pytest.mark.parametrize(
    ("algorithm", "task", "settings"),
    [
        ("PPO2", "Pendulum-v1", {"n_steps": 32}),
        ("TRPO", "Pendulum-v1", {"timesteps_per_batch": 64}),
        ("DQN", "CartPole-v1", {"learning_starts": 40}),
        ("SAC", "Pendulum-v1", {"learning_starts": 40, "batch_size": 16}),
    ],
)
def test_our_compiled_updates_work_in_graph_mode(algorithm, task, settings):
    tf.compat.v1.disable_v2_behavior()  # As scripts of 2020 began.
    log = Rows()
    model = getattr(baselines_repro, algorithm)("MlpPolicy", task, verbose=1, seed=0, compile_updates=True, **settings)
    before = model.get_parameters()
    after = model.learn(64).get_parameters()
    assert "compiled" in log.text
    assert any(np.any(after[name] != before[name]) for name in before if "/w" in name or "kernel" in name)
