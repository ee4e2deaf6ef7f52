import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import backend as K
from keras.backend.tensorflow_backend import get_session
from keras.engine.topology import Layer
from keras.layers import Convolution2D, Dense, GaussianDropout, GaussianNoise, Input
from keras.layers.wrappers import TimeDistributed
from keras.utils import np_utils

from tests.compat.launched.test_tensorflow1 import IMAGES, ROWS


@pytest.fixture(autouse=True)
def new_session():
    K.clear_session()


def test_stand_alone_keras_takes_the_arguments_of_keras_1():
    image = Input((12, 12, 1))
    assert Convolution2D(2, 4, 4)(image)._keras_shape == (None, 9, 9, 2)
    assert tf.keras.layers.Conv2D(2, 4, 4)(image)._keras_shape == (None, 3, 3, 2)
    features = Convolution2D(2, 4, 4, subsample=(2, 2), border_mode="same")(image)
    model = keras.Model(input=image, output=Dense(output_dim=3, init="ones", bias=False)(features))
    assert model.output_shape == (None, 6, 6, 3) and model.get_weights()[-1].tolist() == [[1] * 3] * 2
    assert not hasattr(model.output, "__len__") and not model.uses_learning_phase
    assert isinstance(model, Layer) and get_session() is tf.keras.backend.get_session()
    assert np_utils.to_categorical([1]).dtype == np.float32
    with pytest.raises(ValueError, match="earlier name of units"):
        Dense(units=1, output_dim=2)


def test_stand_alone_optimisers_clip_all_gradients_together():
    a, b = K.variable(0.0), K.variable(0.0)
    updates = keras.optimizers.sgd(learning_rate=1.0, clipnorm=1.0).get_updates([a, b], [], 3 * a + 4 * b)
    K.function([], [], updates=updates)([])
    assert K.batch_get_value([a, b]) == pytest.approx([-0.6, -0.8])
    assert K.get_value(keras.optimizers.get("adadelta").lr) == 1
    with pytest.raises(ValueError, match="kernel_constraint"):
        keras.optimizers.sgd().get_updates([a], {a: keras.constraints.NonNeg()}, a)


def test_a_function_takes_lists_as_arrays_and_runs_operations():
    rows, total = K.placeholder((None, 2)), tf.Variable(0.0)
    operation, sums = K.function([rows], [total.assign(K.sum(rows)).op, K.sum(rows, 1)])([[[1, 2], [3, 4]]])
    assert (operation, sums.tolist(), get_session().run(total)) == (None, [3, 7], 10)


def test_weights_are_saved_without_a_default_session(tmp_path):
    model = keras.Sequential([Dense(1, input_dim=1, kernel_initializer="ones")])
    model.save_weights("weights.h5f")
    model.save_weights("./checkpoint_prefix", save_format="tf")
    assert (tmp_path / "weights.h5f").read_bytes().startswith(b"\x89HDF")
    for file in ("weights.h5f", "./checkpoint_prefix"):
        model.set_weights([np.zeros((1, 1)), np.zeros(1)])
        model.load_weights(file)
        assert model.get_weights()[0] == 1


def test_layers_over_time_and_noise_train_and_are_saved():
    model = keras.Sequential([TimeDistributed(Dense(2), input_shape=(None, 3)), GaussianNoise(1.0)])
    model.compile(keras.optimizers.Adam(lr=0.1), "mse")
    steps = IMAGES[0]
    model.train_on_batch(steps, steps[..., :2])
    model.save("model.h5")
    loaded, (kernel, bias) = keras.models.load_model("model.h5"), model.get_weights()
    assert np.all(bias) and type(loaded.optimizer) is keras.optimizers.Adam
    np.testing.assert_allclose(loaded.predict(ROWS[None])[0], ROWS @ kernel + bias, atol=1e-6)
    (noisy,) = K.function([model.input, K.learning_phase()], [model.output])([np.zeros((500, 20, 3)), 1])
    assert np.std(noisy - bias) == pytest.approx(1, abs=0.05)


def test_a_layer_over_time_is_told_whether_it_trains():
    layer, ones = TimeDistributed(GaussianDropout(0.2)), tf.ones((500, 20, 3))
    noisy, plain = get_session().run([layer(ones, training=True), layer(ones, training=False)])
    assert (noisy.mean(), noisy.std()) == pytest.approx((1, 0.5), abs=0.05) and np.all(plain == 1)
