import sys
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from baselines_repro.legacy.tensorflow1 import views


@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default():
        yield


def test_a_graphs_tensor_has_the_exact_type():
    given = tf.placeholder(tf.float32, [2])
    assert type(given) is type(given + tf.Variable(1.0)) is tf.Tensor


def test_the_import_that_loads_tensorflow_gets_the_view_that_loading_it_completed(monkeypatch):
    def load(name):
        monkeypatch.undo()
        vars(views.view("tensorflow.just_loaded"))["added"] = True

    monkeypatch.setattr(views, "importlib", SimpleNamespace(import_module=load))
    assert vars(views.view("tensorflow.just_loaded"))["added"]


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_variable_can_be_fed_and_fetched_by_name(use_resource):
    rate, rows = (tf.Variable(value, name="rate", use_resource=use_resource) for value in (1.0, [1.0, 2.0]))
    total = rate * tf.gather(rows, 1)
    with tf.Session() as session:
        assert session.run(total, {rate: 2, rows: [0, 3]}) == 6
        session.run(tf.global_variables_initializer())
        named = session.graph.get_tensor_by_name("rate:0")
        session.graph.finalize()
        assert [session.run(total, {key: 5}) for key in (rate, "rate:0", named)] == [10] * 3
        assert session.run([total, {"by name": "rate:0"}, named]) == [2, {"by name": 1}, 1]


def test_without_our_algorithms_a_variable_is_a_reference_and_can_change_shape(monkeypatch):
    for name in ("baselines", "stable_baselines", "bdq", "gailtf", "baselines_repro.core.runtime"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    rows = tf.Variable([1.0])
    with tf.Session() as session:
        session.run(tf.assign(rows, [1.0, 2.0], validate_shape=False))
        np.testing.assert_array_equal(session.run(rows), [1, 2])
    assert rows.op.type == "VariableV2"


@pytest.mark.parametrize("config", [None, tf.ConfigProto(intra_op_parallelism_threads=1)])
def test_a_graph_that_names_an_absent_gpu_runs(config):
    with tf.device("/gpu:7"):
        rate = tf.Variable(2.0)
    with tf.Session(config=config) as session:
        session.run(rate.initializer)
        assert session.run(rate) == 2
