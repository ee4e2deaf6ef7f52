import functools
import sys

import numpy as np
import onnxruntime
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import baselines_repro
from baselines_repro import UsageError, convert
from baselines_repro.core.nests import map_nest
from baselines_repro.core.runtime.subgraph import IMAGE_OPERATIONS, PURE_OPERATIONS
from baselines_repro.core.saved.export.acting_graph import input_names, sample_observations
from baselines_repro.core.saved.export.onnx_file import as_model, translated
from baselines_repro.core.saved.export.onnx_operations import TRANSLATIONS
from baselines_repro.ppo2 import ppo2
from tests.export.agents import IMAGE, LOPSIDED, VECTOR, saved, scrambled, task
from tests.observations.tasks import Forbidding, sensors_space
from tests.old_files.samples import MODELS
from tests.old_files.test_recorded import ZOO
from tests.support import DATA, batch_of, python

RELEASED = [path for path in sorted((DATA / "formats/1").glob("*.zip")) if path.stem != "vae"]


def assert_acts_alike(path, *flags, **given):
    """Over three steps of 1 row and of 37, which is no multiple of any network's fixed batch."""
    convert.main([str(path), "policy.onnx", *flags])
    session, policy = onnxruntime.InferenceSession("policy.onnx"), baselines_repro.load(path, **given)
    shapes = {each.name: each.shape[1:] for each in session.get_inputs()}
    for rows in (1, 37):
        steps, state = sample_observations(policy.observation_space, 3 * rows), None
        carried = {"state": np.zeros((rows, *shapes["state"]), np.float32)} if "state" in shapes else {}
        for step in range(3):
            observations = map_nest(lambda part, step=step: part[step::3], steps)
            if "action_mask" in shapes:
                observations["action_mask"][np.arange(rows), np.arange(rows) % 4] = 0
            expected, state = policy.predict(observations, state)
            actions, *states = session.run(None, input_names(observations) | carried)
            assert actions.shape == expected.shape and actions.dtype == expected.dtype
            np.testing.assert_allclose(actions, expected, atol=1e-5, rtol=0)
            carried = dict(zip(carried, states, strict=True))


@pytest.mark.parametrize("path", [*RELEASED, MODELS / "td3.zip", MODELS / "dqn.pkl"], ids=lambda path: path.stem)
def test_released_and_old_files(path):
    assert_acts_alike(path)


@pytest.mark.parametrize(("algorithm", "env_id"), [(name, env_id) for name in ZOO for env_id in ZOO[name]])
def test_the_zoo(shared, algorithm, env_id):
    assert_acts_alike(shared / f"public/zoo/{algorithm}/{env_id}.pkl")


@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        (spaces.Discrete(4, start=2), spaces.Discrete(3, start=-1)),
        (spaces.MultiDiscrete([3, 2]), spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [0, 5]])),
        (spaces.MultiBinary(6), spaces.MultiBinary(3)),
        (spaces.Box(-1, 1, (2, 3)), spaces.Box(-1, 1, (2, 2), np.int64)),
    ],
    ids=str,
)
def test_each_kind_of_space(observations, actions):
    assert_acts_alike(saved("A2C", make=functools.partial(task, observations, actions)))


@pytest.mark.parametrize("distribution", ["beta", "tanh_normal", "real_nvp"])
def test_bounded_distributions(distribution):
    assert_acts_alike(saved("A2C", policy_kwargs={"distribution": distribution}))


def test_a_recurrent_policy_behind_a_normaliser():
    assert_acts_alike(saved("A2C", "MlpLnLstmPolicy", count=3, normalized=True, policy_kwargs={"n_lstm": 4}, n_steps=2))


def test_images():
    assert_acts_alike(saved("SAC", "CnnPolicy", functools.partial(task, IMAGE), buffer_size=64))


@pytest.mark.parametrize(
    "make", [Forbidding, functools.partial(task, sensors_space(), LOPSIDED)], ids=["mask", "parts"]
)
def test_observations_with_parts(make):
    ppo2.learn(network="mlp", env=batch_of(make), total_timesteps=0, seed=0).save("agent.zip")
    assert_acts_alike(scrambled("agent.zip"))


def test_branches_of_actions():
    from deepq_branching import bdq

    bdq.learn(env=task(VECTOR, LOPSIDED), network="mlp", total_timesteps=0, seed=0).save("agent.zip")
    assert_acts_alike(scrambled("agent.zip"))


def test_a_feature_that_hardly_varies_keeps_its_precision():
    narrow = spaces.Box(4.2, 4.2005, (3,), np.float64)
    assert_acts_alike(saved("A2C", make=functools.partial(task, narrow), normalized=True))


def test_the_file_needs_only_onnxruntime():
    convert.main([str(DATA / "formats/1/dense.zip"), "policy.ONNX"])
    script = "import onnxruntime as o; s = o.InferenceSession('policy.ONNX'); print(*(x.name for x in s.get_inputs()))"
    assert python("-I", "-c", script).stdout == "observation\n"


def test_refusals(monkeypatch, tmp_path):
    path = str(DATA / "formats/1/dense.zip")
    with pytest.raises(UsageError, match="name of an ONNX file"):
        convert.main([path, "policy.onnx", "--to", "sb3"])
    monkeypatch.delitem(TRANSLATIONS, "Tanh")
    with pytest.raises(UsageError, match="uses Tanh"):
        convert.main([path, "policy.onnx"])
    monkeypatch.setitem(TRANSLATIONS, "Tanh", lambda w, op, x: w("Exp", x))
    with pytest.raises(UsageError, match="other actions"):
        convert.main([path, "policy.onnx"])
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "baselines_repro.core.saved.export.onnx_file")
    with pytest.raises(UsageError, match=r"pip install '.\[onnx\]'"):
        convert.main([path, "policy.onnx"])
    assert not list(tmp_path.iterdir())


def uses_of_operations(x):
    """What users' networks may do with images [B, 6, 8, 2]."""
    flat, rows = tf.reshape(x, [-1, 96]), tf.shape(x)[0]
    kernel, y = np.float32(np.random.default_rng(1).normal(size=(3, 2, 2, 3))), flat[:, ::-1]
    unary = "abs sign reciprocal square exp expm1 sin cos tan atan erf erfc floor ceil round negative sigmoid softplus"
    binary = "maximum minimum less less_equal greater greater_equal equal not_equal squared_difference atan2 floormod"
    yield from (getattr(tf.math, name)(flat) for name in unary.split())
    yield from (getattr(tf.math, name)(flat, y) for name in [*binary.split(), "floordiv", "divide_no_nan"])
    yield from (getattr(tf.math, name)(abs(flat)) for name in ("sqrt", "rsqrt", "log", "log1p"))
    yield from (
        getattr(tf.nn, name)(flat) for name in ("relu6", "leaky_relu", "elu", "selu", "softsign", "log_softmax")
    )
    yield from (getattr(tf, f"reduce_{name}")(x, [1, -1]) for name in ("sum", "mean", "max", "min", "prod"))
    yield from (tf.reduce_all(x > -2, 1, keepdims=True), tf.reduce_any(x > 2, -1), tf.argmin(flat, 1), tf.argmax(x, -2))
    yield from (
        x[..., 1],
        x[:, None, 1:-1:2, -1],
        x[:, 4:0:-2],
        x[:, -1, ..., None],
        tf.slice(x, [0, 1, 2, 0], [-1] * 4),
    )
    yield from (*tf.split(x, [2, -1], 2), *tf.unstack(x, axis=3), tf.stack([flat, y], -1), tf.reverse(x, [1, 3]))
    yield from (
        tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], constant_values=3),
        tf.tile(flat, [1, 2]),
        tf.add_n([flat, y]),
    )
    yield from (tf.cumsum(x, 2, exclusive=True, reverse=True), tf.einsum("bhwc,bhwd->bcd", x, x), tf.matmul(x, x, True))
    yield from (tf.where(flat[:, 0] > 0, flat, y), tf.fill([rows, 2], 3.0), tf.ones_like(x), tf.range(rows) // 2 % 2)
    yield from (tf.squeeze(x[:, :1], [1]), tf.gather(x, [2, 0], axis=2), tf.broadcast_to(flat[:, :1], [rows, 3]))
    yield from (tf.nn.conv2d(x, kernel, 2, "SAME"), tf.nn.conv2d(x, kernel, 1, [[0, 0], [1, 2], [0, 3], [0, 0]]))
    yield from (tf.nn.depthwise_conv2d(x, kernel, [1] * 4, "SAME"), tf.nn.space_to_depth(x, 2))
    yield from (tf.nn.max_pool2d(x, 3, 2, "SAME"), tf.nn.avg_pool2d(x, 3, 2, "SAME"), tf.pow(abs(flat), y))


def test_operations_compute_what_tensorflow_does():
    images = np.float32(np.random.default_rng(0).normal(size=(3, 6, 8, 2)))
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None, 6, 8, 2])
        outputs = {f"{index} {tensor.op.type}": tensor for index, tensor in enumerate(uses_of_operations(x))}
        expected, model = session.run(outputs, {x: images}), as_model(translated({"images": x}, outputs))
    found = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"images": images})
    for name, value in zip(outputs, found, strict=True):
        assert value.shape == expected[name].shape and value.dtype == expected[name].dtype, name
        np.testing.assert_allclose(value, expected[name], rtol=1e-4, atol=1e-5, err_msg=name)


def test_only_rare_operations_lack_a_translation():
    always_constant = {"Const", "Rank"}
    lacking = (PURE_OPERATIONS | IMAGE_OPERATIONS) - TRANSLATIONS.keys() - always_constant
    assert lacking == {"Lgamma", "Digamma", "Polygamma", "L2Loss"}
