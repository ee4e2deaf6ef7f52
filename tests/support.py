"""Helpers that several test files share."""

import functools
import json
import multiprocessing.util
import os
import socket
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from baselines_repro import logger
from baselines_repro.bench import Monitor
from baselines_repro.common.vec_env import DummyVecEnv

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"


def make_space(description):
    kind = description["type"]
    if kind == "Box":
        low, high = (np.broadcast_to(description[key], description["shape"]) for key in ("low", "high"))
        return spaces.Box(
            low.astype(description["dtype"]), high.astype(description["dtype"]), dtype=description["dtype"]
        )
    return getattr(spaces, kind)(description["nvec" if kind == "MultiDiscrete" else "n"])


class Recording:
    def __init__(self, name):
        with np.load(DATA / f"{name}.npz") as arrays:
            self.arrays = dict(arrays)
        text = str(self.arrays["config"]) if "config" in self.arrays else (DATA / f"{name}.json").read_text()
        self.config = json.loads(text)

    def __getitem__(self, key):
        return self.arrays[key]

    def under(self, prefix):
        return {key.removeprefix(prefix): value for key, value in self.arrays.items() if key.startswith(prefix)}

    @property
    def spaces(self):
        return make_space(self.config["observation_space"]), make_space(self.config["action_space"])


def assert_all_close(found, expected, atol, rtol=0.0):
    """Every entry of `expected`, of which there must be some."""
    assert expected
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, atol=atol, rtol=rtol, err_msg=name)


def assert_all_equal(found, expected):
    assert found.keys() == expected.keys()
    assert_all_close(found, expected, atol=0)


def batch_of(make, count=1, seed=0):
    """Monitored, seeded environments. `make` is an id or a function."""
    create = make if callable(make) else lambda: gymnasium.make(make)
    venv = DummyVecEnv([lambda: Monitor(create(), None, allow_early_resets=True)] * count)
    venv.seed(seed)
    return venv


def variables(session, trainable=True):
    chosen = session.graph.get_collection("trainable_variables" if trainable else "variables")
    return dict(zip((variable.name for variable in chosen), session.run(chosen), strict=True))


def new_default_graph():
    import tensorflow as tf

    from baselines_repro.common.tf_util import make_session

    return make_session(num_cpu=1, make_default=True, graph=tf.Graph())


class Rows(logger.KVWriter, logger.SeqWriter):
    """Installs itself as the logger's only output, and keeps what is written."""

    def __init__(self):
        self.rows, self.lines = [], []
        logger.Logger.CURRENT = logger.Logger(None, [self])

    def writekvs(self, kvs):
        self.rows.append(dict(kvs))

    def writeseq(self, seq):
        self.lines.append(" ".join(seq))

    def column(self, key):
        return [row[key] for row in self.rows]

    @property
    def text(self):
        return "\n".join(self.lines)


def mean_return(predict, env, episodes):
    """Of a function like `predict`, on a single Gymnasium environment."""
    total = 0.0
    for seed in range(episodes):
        (observation, _), state, done = env.reset(seed=1000 + seed), None, False
        while not done:
            action, state = predict(observation, state, deterministic=True)
            observation, reward, terminated, truncated, _ = env.step(action)
            total, done = total + reward, terminated or truncated
    return total / episodes


def _users_environment():
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    return kept | {"PYTHONPATH": str(ROOT)}


def python(*arguments, ranks=None, timeout=300, **environment):
    """Run this interpreter in the current folder, under mpirun if `ranks` is given."""
    launcher = [str(Path(sys.executable).with_name("mpirun")), "-np", str(ranks)] if ranks else []
    return subprocess.run(
        [*launcher, sys.executable, *map(str, arguments)],
        env=_users_environment() | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
        stdin=subprocess.DEVNULL,
    )


def warm_python(*arguments, **options):
    """Like `python`, with TensorFlow imported already. Not for a test of what happens as a process starts."""
    return python("-I", "-S", ROOT / "tests/warm.py", _warm_server()[0], *arguments, **options)


@functools.cache
def _warm_server():
    address = f"{multiprocessing.util.get_temp_dir()}/warm"
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        return address, subprocess.Popen(
            [sys.executable, "-c", "import tests.warm; tests.warm.serve()", str(listener.fileno())],
            cwd=ROOT,
            env=_users_environment() | {"TF_ENABLE_ONEDNN_OPTS": "0"},  # As `run` chooses for a dense network.
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
