"""NumPy must compute what TensorFlow does, for every operation that it stands in for."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from baselines_repro.core.runtime import operations
from baselines_repro.core.runtime.subgraph import Subgraph
from baselines_repro.core.saved import graphs, interpreter


def every_operation(x):
    """x is [B, 6, 5, 2]."""
    rows, kernel = tf.reshape(x, [tf.shape(x)[0], 60]), np.random.default_rng(0).normal(size=(3, 2, 2, 4)).astype("f")
    positive, choices = tf.abs(rows) + 0.5, tf.cast(tf.abs(rows[:, 0]) * 2, tf.int32)
    yield from (unary(positive) for unary in (tf.sqrt, tf.rsqrt, tf.log, tf.log1p))
    yield from (unary(rows) for unary in (tf.sign, tf.square, tf.exp, tf.tanh, tf.sin, tf.cos, tf.negative, tf.sigmoid))
    yield from (getattr(tf.nn, name)(3 * rows) for name in ("relu", "relu6", "elu", "selu", "leaky_relu", "softplus"))
    yield from (tf.nn.softsign(rows), tf.nn.swish(rows), tf.nn.softmax(rows), tf.identity(rows), tf.stop_gradient(rows))
    binaries = (tf.add, tf.subtract, tf.multiply, tf.realdiv, tf.pow, tf.maximum, tf.minimum, tf.squared_difference)
    yield from (binary(positive, rows[:, :1]) for binary in (*binaries, tf.less, tf.greater, tf.equal))
    yield from (tf.raw_ops.Add(x=rows, y=rows), tf.add_n([rows, positive]), tf.nn.bias_add(x, [1.0, 2.0]))
    yield from (
        tf.raw_ops.ClipByValue(t=rows, clip_value_min=-0.5, clip_value_max=0.5),
        tf.where_v2(rows > 0, rows, 1.0),
    )
    for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_prod):
        yield from (reduce(x, axis=-1), reduce(x, axis=[1, 3], keepdims=True))
    yield from (tf.expand_dims(rows, 1), tf.squeeze(x[:, :1], 1), tf.transpose(x, [2, 0, 3, 1]), tf.tile(rows, [1, 2]))
    yield from (x[..., 1], x[:, None, 1:-1:2, ::-1], tf.pad(rows, [[0, 0], [1, 2]]), tf.fill(tf.shape(rows), 2.0))
    yield from (
        tf.concat([rows, positive], -1),
        tf.stack([rows, positive], 1),
        *tf.unstack(x, axis=3),
        *tf.split(rows, 3, 1),
    )
    yield from (tf.gather(kernel, tf.minimum(choices, 2)), tf.one_hot(choices, 3), tf.raw_ops.ZerosLike(x=rows))
    yield from (tf.matmul(rows, rows, transpose_b=True), tf.matmul(rows, rows, transpose_a=True))
    yield from (tf.matmul(x, x, adjoint_a=True), tf.placeholder_with_default(rows, None))
    for padding in ("SAME", "VALID"):
        for stride in (1, 2, 4):
            yield from (tf.nn.conv2d(x, kernel, stride, padding), tf.nn.max_pool2d(x, 3, stride, padding))


def test_every_operation_agrees_with_tensorflow():
    images = np.random.default_rng(1).normal(size=(3, 6, 5, 2)).astype("f")
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None, 6, 5, 2])
        outputs = {f"{index}: {output.op.type}": output for index, output in enumerate(every_operation(x))}
        expected = session.run(outputs, {x: images})
        subgraph = Subgraph.lift({"x": x}, outputs, {}, graphs.ACTING_OPERATIONS)
    assert {
        node.op for node in subgraph.nodes.node
    } == operations.OF_INPUTS.keys() | operations.OF_ATTRIBUTES_AND_INPUTS
    assert interpreter.can_interpret(subgraph)
    for name, found in zip(outputs, interpreter.Interpreted(subgraph, {"x": "f"}, {})(images), strict=True):
        np.testing.assert_allclose(found, expected[name], rtol=1e-4, atol=1e-5, err_msg=name, strict=True)


@pytest.mark.parametrize(
    "build", [tf.erf, lambda x: tf.nn.conv2d(x, np.ones((2, 2, 1, 1), "f"), 1, "SAME", dilations=2)]
)
def test_it_leaves_the_rest_to_tensorflow(build):
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [None, 6, 6, 1])
        assert not interpreter.can_interpret(Subgraph.lift({"x": x}, {"y": build(x)}, {}, graphs.ACTING_OPERATIONS))
