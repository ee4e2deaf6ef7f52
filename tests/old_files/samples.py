"""A file of each old format, where the repository has none that an original wrote."""

import io
import pickle
import zipfile
from pathlib import Path

import joblib
import numpy as np
import tensorflow.compat.v1 as tf

from tests.support import DATA

MODELS, CHECKPOINTS = DATA / "stable_baselines/models", DATA / "baselines/checkpoints"


class Call:
    """Pickles as a call of a name that need not exist."""

    def __init__(self, name, *arguments):
        self.name, self.arguments = name, arguments


class _Pickler(pickle._Pickler):
    def save(self, value, save_persistent_id=True):
        if not isinstance(value, Call):
            return super().save(value, save_persistent_id)
        self.write(pickle.GLOBAL + "{}\n{}\n".format(*value.name.rsplit(".", 1)).encode())
        self.save(value.arguments)
        return self.write(pickle.REDUCE)


def dumps(value):
    _Pickler(file := io.BytesIO(), protocol=3).dump(value)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saver_files(variables):
    """The files of a Saver's checkpoint called model, which is left in the folder saver."""
    with tf.Graph().as_default(), tf.Session() as session:
        own = {name.removesuffix(":0"): tf.Variable(value) for name, value in variables.items()}
        session.run(tf.global_variables_initializer())
        tf.train.Saver(own).save(session, "saver/model", write_meta_graph=False)
    return {path.name: path.read_bytes() for path in Path("saver").iterdir()}


def dill_function(file, **closure):
    code = Call("dill._dill._create_code", 0, b"", file, "<lambda>", tuple(closure), ())
    cells = tuple(Call("dill._dill._create_cell", value) for value in closure.values())
    return Call("dill._dill._create_function", code, {}, "<lambda>", None, cells, {})


def dill_act(members, q_file="baselines/deepq/models.py"):
    functions = {"make_obs_ph": dill_function("simple.py"), "q_func": dill_function(q_file, hiddens=[3])}
    return dumps((zipped(members), {**functions, "num_actions": 2}))


def q_variables():
    """Of `deepq.models.mlp([3])` on CartPole, and the actions that they choose."""
    generator = np.random.default_rng(3)
    shapes = {"/weights": (4, 3), "/biases": (3,), "_1/weights": (3, 2), "_1/biases": (2,)}
    own = {name: generator.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    observations, (first, first_bias, last, last_bias) = generator.normal(size=(32, 4)), own.values()
    actions = (np.maximum(observations @ first + first_bias, 0) @ last + last_bias).argmax(1)
    assert 0.1 < actions.mean() < 0.9
    named = {f"deepq/q_func/fully_connected{name}:0": value for name, value in own.items()}
    return named | {"deepq/eps:0": np.float32(0)}, observations, actions


def joblib_bytes(value):
    joblib.dump(value, file := io.BytesIO())
    return file.getvalue()
