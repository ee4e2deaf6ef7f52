"""Compiled programs give what TensorFlow does, and keep the session's variables right."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from baselines_repro.core.runtime.mirror import Mirror
from baselines_repro.core.runtime.running_sums import RunningMeanStd
from baselines_repro.core.runtime.session import Call, Session

X, Y = np.random.default_rng(0).normal(0, 2, (2, 5, 19)).astype(np.float32)


@pytest.fixture
def session():
    with tf.Graph().as_default(), Session(config=tf.ConfigProto(intra_op_parallelism_threads=1)) as session:
        yield session


def compiled(session, call, *values):
    with (mirror := Mirror.of(session)):
        results = mirror.run(call, values)
    assert results is not None, "It was not compiled."
    return results


def whole(x):
    return tf.cast(tf.abs(x), tf.int32) % 4


nn = tf.nn
KINDS = {
    "arithmetic": lambda x, y: [x + y, x - y[0], x * y[:, :1], x / y, -x, tf.squared_difference(x, y), x * 2 + 1],
    "powers": lambda x, y: [tf.square(x), tf.sqrt(x * x + 1), tf.rsqrt(x * x + 1), tf.reciprocal(x), (x * x) ** y],
    "logarithms": lambda x, y: [tf.exp(x), tf.expm1(x), tf.log(tf.abs(x)), tf.log1p(x * x), tf.div_no_nan(x, y * 0)],
    "angles": lambda x, y: [tf.sin(x), tf.cos(x), tf.tan(x / 9), tf.atan(x), tf.atan2(x, y)],
    "special": lambda x, y: [tf.erf(x), tf.erfc(x), tf.lgamma(x * x + 0.5), tf.digamma(x * x + 0.5)],
    "rounding": lambda x, y: [tf.floor(x), tf.ceil(x), tf.round(x), tf.sign(x), x // 0.7, tf.stop_gradient(x % 0.7)],
    "bounds": lambda x, y: [tf.maximum(x, y), tf.minimum(x, 0.5), tf.clip_by_value(x, -1, 1), tf.clip_by_norm(x, 1)],
    "choices": lambda x, y: [
        tf.where((x > y) & ~(x <= 0) | tf.equal(x, y), x, y),
        tf.where(x[:, 0] >= 0, x, y),
        tf.where_v2(x[0] < 0, x, 1.0),
        tf.reduce_any(x > 3, 1),
        tf.reduce_all(tf.not_equal(x, y)),
    ],
    "activations": lambda x, y: [f(x) for f in (tf.tanh, tf.sigmoid, nn.relu, nn.relu6, nn.leaky_relu, nn.softplus)],
    "more activations": lambda x, y: [nn.elu(x), nn.selu(x), nn.softmax(x), nn.log_softmax(x), nn.l2_loss(x)],
    "reductions": lambda x, y: [
        reduce(tf.reshape(tf.stack([x, y]), [2, -1, 19]), axis, keepdims=axis == 1)
        for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
        for axis in (None, 1, -1, [0, 2])
    ],
    "products": lambda x, y: [
        tf.matmul(x, y, transpose_a=True),
        tf.matmul(x, y, transpose_b=True),
        nn.bias_add(x[:, 2:7] @ y, y[0]),
        x[:1, :5] @ y[:, ::2],
        x[:, :1] @ y[:1],
        tf.matmul(tf.stack([x, y]), tf.stack([y, y]), adjoint_b=True),
        tf.add_n([x, y, x]),
    ],
    "arranging": lambda x, y: [
        tf.concat([x, y[:, 3:], tf.zeros_like(x)], 1) * 2,
        tf.concat([x, tf.ones_like(y)], 0),
        tf.transpose(x)[::-1, None, 1],
        tf.tile(x, [2, 3]),
        tf.pad(x, [[1, 0], [2, 3]]),
        tf.split(x, [4, -1], 1)[1],
        tf.unstack(x, 5)[2],
        tf.slice(x, [1, 2], [-1, 3]),
        tf.fill(tf.shape(x), y[0, 0]),
        tf.squeeze(tf.expand_dims(x, 1), 1),
    ],
    "indices": lambda x, y: [
        tf.argmax(x, 1),
        tf.argmin(x, 0, output_type=tf.int32),
        tf.one_hot(whole(y), 3) * x[..., None],
        tf.stop_gradient(tf.gather(x, whole(y[0]))),
        tf.stop_gradient(tf.gather(x, whole(y), axis=1)),
        tf.cast(x, tf.int64),
        tf.cast(tf.cast(whole(x), tf.bool), tf.float32),
    ],
}


@pytest.mark.parametrize("kind", KINDS)
def test_operations_and_their_gradients_are_tensorflows(session, kind):
    x, y = (tf.placeholder(tf.float32, [None, 19]) for _ in "xy")
    outputs = KINDS[kind](x, y)
    losses = [tf.reduce_sum(tf.square(output)) for output in outputs if output.dtype == tf.float32]
    gradients = [own for loss in losses for own in tf.gradients(loss, [x, y]) if own is not None]
    call = Call(session, [x, y], [*outputs, *gradients])
    for found, expected in zip(compiled(session, call, X, Y), call.in_session(X, Y), strict=True):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(found, expected, rtol=2e-5, atol=2e-6 * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("name", ["exp", "expm1", "tanh", "sigmoid"])
def test_the_exponentials_are_accurate_at_every_size_and_pass_on_what_is_not_finite(session, name):
    sizes = np.geomspace(1e-30, 80, 999)
    numbers = np.float32([*sizes, *-sizes, 0, 1e9, -1e9, np.inf, -np.inf, np.nan])
    x = tf.placeholder(tf.float32, [None])
    with np.errstate(over="ignore"):
        expected = getattr(np, name, lambda x: 1 / (1 + np.exp(-x)))(numbers.astype(float))
    (found,) = compiled(session, Call(session, [x], [getattr(tf, name)(x)]), numbers)
    np.testing.assert_allclose(found, expected, 4e-7)


@pytest.mark.parametrize("rows", [1, 6, 13, 300])
def test_products_of_every_size_and_layout_are_right(session, rows):
    generator = np.random.default_rng(rows)
    x, y = (tf.placeholder(tf.float32, [None, None]) for _ in "xy")
    products = [x @ y, tf.matmul(x, x @ y, transpose_a=True), tf.matmul(x @ y, y, transpose_b=True)]
    call = Call(session, [x, y], products)
    for inner, columns in [(1, 1), (7, 16), (300, 17), (33, 40), (9, 64), (20, 150)]:
        a, b = generator.integers(-3, 4, (rows, inner)), generator.integers(-3, 4, (inner, columns))
        np.testing.assert_equal(compiled(session, call, a, b), [a @ b, a.T @ a @ b, a @ b @ b.T])


def test_adam_takes_tensorflows_steps(session):
    x, weights = tf.placeholder(tf.float32, [None, 19]), tf.Variable(Y.T, use_resource=True)
    loss = tf.reduce_mean(tf.tanh(x @ weights / 9) ** 2)
    with tf.control_dependencies([loss]):
        call = Call(session, [x], [loss], [tf.train.AdamOptimizer(0.01).minimize(loss)])
    ends = []
    for run in (call.in_session, lambda batch: compiled(session, call, batch)):
        session.run(tf.global_variables_initializer())
        ends.append([[run(X + step)[0] for step in range(5)], *session.run(tf.global_variables())])
    for expected, found in zip(*ends, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-7)


@pytest.fixture
def counting(session):
    total = tf.Variable(0.0, use_resource=True)
    before = total.read_value()
    with tf.control_dependencies([before]):
        call = Call(session, [], [before], [total.assign(before + 1, read_value=False)])
    session.run(total.initializer)
    return total, lambda: compiled(session, call)[0]


READERS = {
    "run": lambda session, total: session.run(total),
    "eval": lambda session, total: total.eval(),
    "make_callable": lambda session, total: session.make_callable(total.read_value())(),
    "Call": lambda session, total: Call(session, [], [total.read_value()])()[0],
    "Keras": lambda session, total: session._make_callable_from_options(
        CallableOptions(fetch=[total.read_value().name])
    )()[0],
}


@pytest.mark.parametrize("reader", READERS)
def test_the_session_sees_what_a_program_wrote(session, counting, reader):
    total, count = counting
    read = READERS[reader]
    assert [count(), count(), read(session, total), count(), read(session, total)] == [0, 1, 2, 2, 3]


def test_a_program_sees_what_the_session_wrote(session, counting):
    total, count = counting
    count(), total.load(10)
    assert count() == 10
    Call(session, [], [], [total.assign_add(10, read_value=False)])()
    assert count() == 21


def test_a_session_that_is_not_ours_is_given_its_variables_back_at_once():
    with tf.Graph().as_default(), tf.Session() as session:
        total = tf.Variable(0.0, use_resource=True)
        double = Call(session, [], [], [total.assign(2 * total, read_value=False)])
        for start in (1, 5):
            total.load(start), compiled(session, double)
            assert total.eval() == 2 * start


def test_running_sums_keep_their_precision_and_are_followed(session):
    statistics, x = RunningMeanStd(shape=[19]), tf.placeholder(tf.float32, [None, 19])
    call = Call(session, [x], [(x - statistics.mean) / statistics.std])
    session.run(tf.global_variables_initializer())
    for batch in (X, 100 + Y):
        statistics.update(batch)
        np.testing.assert_allclose(compiled(session, call, X)[0], call.in_session(X)[0], rtol=1e-6)


BEYOND = {
    "random": lambda x: x + 0 * tf.random.normal(tf.shape(x)),
    "a shape from the data": lambda x: tf.zeros(tf.cast(x[0, :1] * 0 + 2, tf.int32)),
    "doubles": lambda x: tf.cast(tf.cast(x, tf.float64) + 1e9 - 1e9, tf.float32),
    "large integers": lambda x: whole(x) * 100_000_001,
    "an operation without a kernel": tf.cumsum,
}


@pytest.mark.parametrize("kind", BEYOND)
def test_what_no_program_can_do_is_left_to_the_session(session, kind):
    x = tf.placeholder(tf.float32, [None, 19])
    call = Call(session, [x], [BEYOND[kind](x)])
    with Mirror.of(session):
        np.testing.assert_array_equal(call(X)[0], call.in_session(X)[0])


def test_feeds_that_do_not_fit_get_tensorflows_error(session):
    x = tf.placeholder(tf.float32, [None, 19])
    with Mirror.of(session), pytest.raises(tf.errors.InvalidArgumentError):
        Call(session, [x], [x @ Y.T])(X[:, :3])
