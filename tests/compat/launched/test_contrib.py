import numpy as np
import pytest
import tensorflow as tf
from scipy import stats
from tensorflow.contrib import distributions, layers, opt, rnn, slim
from tensorflow.contrib.training import HParams

from baselines_repro.legacy import finder
from baselines_repro.legacy.tensorflow1 import paths, views
from tests.compat.launched.test_tensorflow1 import IMAGES, ROWS, new_graph, run, shapes  # noqa: F401


def after(step, fetches):
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        step(session) if callable(step) else session.run(step)
        return session.run(fetches)


def test_every_listed_name_is_there():
    for path in paths.PATHS:
        module = views.imported(path, ["__name__"])
        listed = [name for _, names in finder._sources(path) for name in names or ()]
        assert [name for name in listed if not hasattr(module, name)] == [], path


def test_moved_internals_join_those_that_stayed():
    from tensorflow.python.framework import dtypes, ops
    from tensorflow.python.ops import array_ops, control_flow_ops
    from tensorflow.python.training import optimizer, training_ops
    from tensorflow.python.util import compat, nest

    pair = control_flow_ops.cond(
        tf.constant(True), lambda: array_ops.stack([1, 2]), lambda: array_ops.zeros(2, "int32")
    )
    assert isinstance(pair, ops.Tensor) and run(pair).tolist() == [1, 2] and pair.dtype == dtypes.int32
    assert nest.is_sequence([compat.as_bytes("")]) and optimizer.Optimizer is tf.train.Optimizer
    assert training_ops.apply_adam


def test_optimize_loss_multiplies_then_clips_the_global_norm():
    a, b = tf.Variable(0.0, name="a"), tf.Variable(0.0, name="b")
    step = tf.train.get_or_create_global_step()
    train = layers.optimize_loss(3 * a + 2 * b, None, 0.5, "SGD", gradient_multipliers={b: 2.0}, clip_gradients=1.0)
    assert after(train, [a, b, step]) == pytest.approx([-0.3, -0.4, 1])
    assert "OptimizeLoss/learning_rate" in shapes() and len(tf.get_collection(tf.GraphKeys.SUMMARIES)) == 3
    with pytest.raises(ValueError, match="Did you mean Adam"):
        layers.optimize_loss(a, None, 0.5, "Adem")


def test_slim_clips_each_gradient_and_runs_pending_updates():
    a, b, count = tf.Variable(0.0), tf.Variable(0.0), tf.Variable(0, trainable=False)
    tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, count.assign_add(1))
    train = slim.learning.create_train_op(3 * a + b / 2, tf.train.GradientDescentOptimizer(1.0), clip_gradient_norm=1)
    assert after(train, [a, b, count]) == pytest.approx([-1, -0.5, 1])


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: opt.AdamWOptimizer(0.25, 0.1), 2 * 0.75 - 0.1),
        (lambda: opt.MomentumWOptimizer(0.25, 0.1, 0.9), 2 * 0.75 - 0.4),
        (lambda: opt.extend_with_decoupled_weight_decay(tf.train.RMSPropOptimizer)(0.25, 0.1), 1.5 - 0.4 / 2.5**0.5),
        (lambda: opt.NadamOptimizer(0.1), 2 - 0.1 * 1.9),
    ],
)
def test_optimisers_take_their_step_on_dense_and_sparse_gradients(make, expected, use_resource):
    dense, table = (tf.Variable(start, use_resource=use_resource) for start in (2.0, [2.0, 2.0]))
    step = make().minimize(dense**2 + tf.reduce_sum(tf.gather(table, [1]) ** 2))
    np.testing.assert_allclose(np.hstack(after(step, [dense, table])), [expected, 2, expected], rtol=1e-5)


def test_scipy_minimises_within_bounds_and_constraints():
    x = tf.Variable(np.zeros(3))
    loss = tf.reduce_sum((x - [1, 2, 3]) ** 2)
    solver = opt.ScipyOptimizerInterface(loss, equalities=[x[0] - x[1]], var_to_bounds={x: (0, 2.5)}, method="SLSQP")
    np.testing.assert_allclose(after(solver.minimize, x), [1.5, 1.5, 2.5], atol=1e-4)


def test_rarer_layers_have_their_old_variables():
    normal = layers.instance_norm(layers.separable_conv2d(IMAGES, 4, 3, depth_multiplier=2, activation_fn=None))
    peak = layers.spatial_softmax(tf.reshape(100 * tf.one_hot(2, 6), [1, 2, 3, 1]))
    normal, peak, _ = run([normal, peak, layers.bias_add(layers.embed_sequence([[0, 4]], 5, 2))])
    np.testing.assert_allclose(normal.std((1, 2)), np.ones((2, 4)), atol=1e-3)
    np.testing.assert_allclose(peak, [[-1, 1]])
    assert shapes() == {
        **{"SeparableConv2d/depthwise_weights": [3, 3, 3, 2], "SeparableConv2d/pointwise_weights": [1, 1, 6, 4]},
        **{"SeparableConv2d/biases": [4], "InstanceNorm/beta": [4], "InstanceNorm/gamma": [4]},
        **{"spatial_softmax/temperature": [], "EmbedSequence/embeddings": [5, 2], "BiasAdd/biases": [2]},
    }


def test_cells_have_their_old_variables():
    inner = rnn.MultiRNNCell([rnn.GRUBlockCell(2), rnn.LSTMBlockCell(2), rnn.LayerNormBasicLSTMCell(2)])
    outputs, _ = rnn.static_rnn(rnn.OutputProjectionWrapper(inner, 1), [tf.constant(ROWS)] * 2, dtype=tf.float32)
    assert run(outputs[-1]).shape == (8, 1)
    norms = [
        f"{gate}/{part}" for gate in ("input", "transform", "forget", "output", "state") for part in ("gamma", "beta")
    ]
    assert [
        name.removeprefix("rnn/output_projection_wrapper/").removeprefix("multi_rnn_cell/") for name in shapes()
    ] == [
        *(f"cell_0/gru_cell/{name}" for name in ("w_ru", "b_ru", "w_c", "b_c")),
        *(f"cell_1/lstm_cell/{name}" for name in ("kernel", "bias")),
        *(f"cell_2/layer_norm_basic_lstm_cell/{name}" for name in ("kernel", *norms)),
        *("kernel", "bias"),
    ]


def test_distributions_agree_with_scipy_and_with_their_samples():
    covariance, probs = np.array([[2, 1], [1, 3]], "f"), np.array([0.2, 0.8], "f")
    normal = distributions.MultivariateNormalFullCovariance([1.0, 2.0], covariance)
    mixture = distributions.MixtureSameFamily(
        distributions.Categorical(probs=probs), distributions.Normal([0.0, 5], 1.0)
    )
    relaxed = distributions.RelaxedOneHotCategorical(1.0, probs=[0.5, 0.5])
    kl = normal.kl_divergence(distributions.MultivariateNormalDiag([1.0, 2.0]))
    exact = stats.multivariate_normal([1, 2], covariance)
    assert run([normal.log_prob([0.0, 1]), normal.entropy(), kl, mixture.prob(1.0), relaxed.prob([0.3, 0.7])]) == (
        pytest.approx(
            [exact.logpdf([0, 1]), exact.entropy(), (3 - np.log(5)) / 2, probs @ stats.norm.pdf([1, 4]), 1], 1e-5
        )
    )
    choices = distributions.OneHotCategorical(probs=probs), distributions.RelaxedOneHotCategorical(0.01, probs=probs)
    points, mixed, *chosen = run([each.sample(20_000, seed=0) for each in (normal, mixture, *choices)])
    np.testing.assert_allclose(np.cov(points.T), covariance, atol=0.1)
    np.testing.assert_allclose([mixed.mean() / 5, *np.mean(chosen, 1)[:, 1]], 0.8, atol=0.02)


def test_hyperparameters_keep_their_types():
    settings = HParams(rate=0.1, sizes=[64], clip=True, name="a").parse("rate=1,sizes=[8, 8],clip=false,name=7")
    assert settings.to_json() == '{"rate": 1.0, "sizes": [8, 8], "clip": false, "name": "7"}'
    for text, complaint in (("sizes=[0.5]", "type int"), ("sizes=3", "a list"), ("rat=1", "mean rate"), ("?", "read")):
        with pytest.raises(ValueError, match=complaint):
            settings.parse(text)


def test_a_saved_model_predicts():
    x, weight = tf.placeholder(tf.float32), tf.Variable(3.0)
    after(lambda session: tf.saved_model.simple_save(session, "saved", {"x": x}, {"y": weight * x}), [])
    predict = tf.contrib.predictor.from_saved_model("saved")
    assert predict({"x": 2}) == {"y": 6}
    with pytest.raises(ValueError, match="no input 'z'"):
        predict({"z": 2})


def test_contrib_summaries_are_written_at_the_global_step(tmp_path):
    tf.train.get_or_create_global_step()
    summary = tf.contrib.summary
    with summary.create_file_writer("events").as_default(), summary.always_record_summaries(), tf.Session() as session:
        summary.scalar("score", 3.0)
        session.run(tf.global_variables_initializer())
        summary.initialize(tf.get_default_graph())
        session.run(summary.all_summary_ops())
        session.run(summary.flush())
    *_, last = tf.train.summary_iterator(str(next((tmp_path / "events").iterdir())))
    assert last.summary.value[0].simple_value == 3
