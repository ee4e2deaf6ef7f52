import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro
from baselines_repro import DQN, PPO2, SAC, TRPO, UsageError, evaluate
from baselines_repro.common.vec_env import VecNormalize
from baselines_repro.core.checkpoints import archive
from baselines_repro.core.checkpoints.variables import read_checkpoint
from baselines_repro.ppo2.ppo2 import learn
from gail import Mujoco_Dset
from tests.support import DATA, batch_of

FORMATS = DATA / "formats" / "1"
EXPECTED = json.loads((FORMATS / "expected.json").read_text())
OBSERVATION = np.array([0.5, -0.5, 1.0])


@pytest.mark.parametrize(
    "name", ["dense.zip", "graph.zip", "stable_api.zip", "sac.zip", "ppo1.zip", "trpo.zip", "act.pkl"]
)
def test_files_of_format_1_act_as_they_did(name):
    found = baselines_repro.load(FORMATS / name).predict(OBSERVATION)[0]
    np.testing.assert_allclose(found, EXPECTED[name.partition(".")[0]], atol=1e-5)
    assert evaluate.main([str(FORMATS / name), "--episodes", "1"])["lengths"] == [200]


def test_files_of_format_1_open_in_their_own_loaders():
    act = pickle.loads((FORMATS / "act.pkl").read_bytes())
    np.testing.assert_allclose(act.step(OBSERVATION, stochastic=False)[0][0], EXPECTED["act"])
    np.testing.assert_allclose(DQN.load(FORMATS / "dqn.zip").action_probability(np.ones(4)), EXPECTED["dqn"], atol=1e-5)
    assert SAC.load(FORMATS / "sac.zip", env="Pendulum-v1").learn(101).num_timesteps == 101
    assert TRPO.load(FORMATS / "trpo.zip", env="Pendulum-v1").learn(200).num_timesteps == 200
    assert Mujoco_Dset(FORMATS / "demonstrations.npz").rets.tolist() == [3, 4]


def test_files_of_format_1_go_on_training():
    env = VecNormalize(batch_of("Pendulum-v1"))
    learn(network="mlp", num_hidden=4, env=env, total_timesteps=8, nsteps=8, load_path=FORMATS / "dense.zip")
    assert env.ob_rms.count > 64
    assert PPO2.load(FORMATS / "stable_api.zip", env=env).learn(32).num_timesteps == 32


def test_nested_values_come_back_as_they_went():
    contents = {"a": [1, (2.5, None), {3: "x", "$array": np.arange(3, dtype=np.uint8)}], "inf": float("inf")}
    archive.write_archive("file", contents)
    found = archive.read_archive("file")
    np.testing.assert_equal(found, {**contents, "format": "baselines-repro", "version": 1})
    assert isinstance(found["a"][1], tuple)


def test_a_failed_save_leaves_the_old_file(monkeypatch):
    archive.write_archive("file", {"a": 1})

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        archive.write_archive("file", {"a": 2})
    assert (archive.read_archive("file")["a"], list(Path().iterdir())) == (1, [Path("file")])


def test_pickled_arrays_in_any_layout():
    arrays = [np.asfortranarray(np.arange(6.0).reshape(2, 3)), np.float32(2), np.arange(3, dtype=">i4")]
    joblib.dump(arrays, "joblib")
    Path("pickle").write_bytes(pickle.dumps(arrays, protocol=4))
    for name in ("joblib", "pickle"):
        np.testing.assert_equal(read_checkpoint(name, "abc").variables, dict(zip("abc", arrays, strict=True)))


def test_damaged_files_get_a_clear_error():
    data, generator, refused = (FORMATS / "dense.zip").read_bytes(), np.random.default_rng(0), 0
    for place in generator.integers(len(data), size=150):
        with pytest.raises(UsageError):
            baselines_repro.load(io.BytesIO(data[:place]))
        try:
            baselines_repro.load(io.BytesIO(data[:place] + generator.bytes(4) + data[place + 4 :]))
        except UsageError:
            refused += 1
    assert refused > 10


def rewritten(name, change):
    contents = archive.read_archive(FORMATS / f"{name}.zip")
    change(contents)
    archive.write_archive("changed", contents)
    return "changed"


def test_a_newer_or_foreign_file_is_named():
    with pytest.raises(UsageError, match=r"version 2.*Upgrade"):
        baselines_repro.load(rewritten("dense", lambda contents: contents.update(version=2)))
    with zipfile.ZipFile("foreign.zip", "w") as foreign:
        foreign.writestr("data", "{}")
    with pytest.raises(UsageError, match="not of a saved model"):
        baselines_repro.load("foreign.zip")


def test_a_file_cannot_make_evaluate_import_anything():
    Path("marks.py").write_text("open('marker', 'w')")
    path = rewritten("dense", lambda contents: contents["task"].update(env="marks:Task-v0"))
    with pytest.raises(UsageError, match="--env marks:Task-v0"):
        evaluate.main([path])
    assert not Path("marker").exists()


@pytest.mark.parametrize(
    ("build", "message"),
    [(lambda: tf.read_file("secret"), "ReadFile"), (lambda: tf.fill([50_000, 1000], 1.0), "more than")],
)
def test_a_saved_graph_may_only_compute_and_only_so_much(build, message):
    with tf.Graph().as_default() as graph:
        build()
    nodes = graph.as_graph_def()
    for node in nodes.node:
        node.input[:] = [f"{name}:0" for name in node.input]

    def prepend(contents):
        contents["acting"]["nodes"] = np.append(
            np.frombuffer(nodes.SerializeToString(), np.uint8), contents["acting"]["nodes"]
        )

    with pytest.raises(UsageError, match=message):
        baselines_repro.load(rewritten("graph", prepend))
