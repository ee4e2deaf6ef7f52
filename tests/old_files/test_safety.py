"""No old file runs code, chooses a path, or gets past a loader with anything but a clear error."""

import base64
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import baselines_repro
import deepq_branching
from baselines_repro import DQN, HER, PPO2, UsageError, convert, deepq, evaluate
from baselines_repro.common.tf_util import load_state, load_variables
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.ppo2.ppo2 import learn
from baselines_repro.stable_api.common.vec_env import VecNormalize
from tests.old_files import samples
from tests.old_files.samples import CHECKPOINTS, MODELS, Call
from tests.support import batch_of

MARKS = Call("io.open", "marker", "w")


class Marks:
    def __reduce__(self):
        return open, ("marker", "w")


def marking_files():
    model = samples.unzipped(MODELS / "td3.zip")
    pickled = {":serialized:": base64.b64encode(samples.dumps(MARKS)).decode()}
    np.savez(objects := io.BytesIO(), w=np.array([Marks()]))
    return [
        samples.dumps(MARKS),
        samples.joblib_bytes({"ppo2_model/pi/w:0": Marks()}),
        samples.joblib_bytes({"ppo2_model/pi/w:0": np.array([Marks()])}),
        samples.dumps(({"policy": MARKS, "noptepochs": MARKS, "observation_space": MARKS}, [MARKS])),
        samples.dumps((samples.zipped({"model": samples.dumps(MARKS)}), {"q_func": MARKS})),
        samples.zipped(model | {"data": json.dumps(json.loads(model["data"]) | {"observation_space": pickled})}),
        samples.zipped(model | {"parameters": objects.getvalue(), "parameter_list": '["w"]'}),
    ]


def test_no_loader_runs_a_files_code():
    env = batch_of("CartPole-v1")
    model = learn(network="mlp", num_hidden=2, env=env, total_timesteps=0, nsteps=4)
    loaders = [
        *(baselines_repro.load, deepq.load, deepq.load_act, deepq_branching.load, PPO2.load, DQN.load, HER.load),
        *(model.load, load_variables, load_state, PPO2("MlpPolicy", env).load_parameters),
        lambda path: VecNormalize.load(path, env),
        lambda path: VecNormalize(env).load_running_average("."),
        lambda path: evaluate.main([path]),
        lambda path: convert.main([path, "new.zip"]),
    ]
    for data in marking_files():
        Path("obs_rms.pkl").write_bytes(data)
        for load in loaders:
            with pytest.raises(UsageError):
                load("obs_rms.pkl")
    assert not Path("marker").exists()
    pickle.loads(samples.dumps(MARKS)).close()
    assert Path("marker").exists()


def test_a_zips_members_choose_no_path(tmp_path):
    members = samples.saver_files(samples.q_variables()[0])
    before = set(tmp_path.parent.rglob("escaped*"))
    data = samples.dill_act({f"../escaped{name}": data for name, data in members.items()})
    assert "deepq/eps:0" in read_any(io.BytesIO(data))["variables"]
    assert set(tmp_path.parent.rglob("escaped*")) == before


def test_a_small_file_cannot_ask_for_much():
    nested = (0,)
    for _ in range(200):
        nested = (nested, nested)
    doubling = pickle.dumps(nested, 3)[2:-1]
    as_a_key = b"\x80\x03}" + doubling + b"Ns."
    as_a_setting = b"\x80\x03}(Vpolicy\nNVnoptepochs\n" + doubling + b"u]\x86."
    for data in (as_a_key, as_a_setting, b"\x80\x05\x96" + (2**60).to_bytes(8, "little")):
        with pytest.raises(UsageError):
            read_any(io.BytesIO(data))


FORMATS = {
    "joblib": lambda: (CHECKPOINTS / "ppo2_lstm.joblib").read_bytes(),
    "zip": (MODELS / "td3.zip").read_bytes,
    "pkl": (MODELS / "acer.pkl").read_bytes,
    "normalizer": (MODELS / "vecnormalize.pkl").read_bytes,
    "dill": lambda: samples.dill_act(samples.saver_files(samples.q_variables()[0])),
    "save_act": lambda: samples.dill_act({"model": samples.joblib_bytes(samples.q_variables()[0])}),
}


def damaged(data, count):
    """Pairs of a cut copy and a corrupt one."""
    generator = np.random.default_rng(0)
    for place in generator.integers(len(data) - 4, size=count):
        yield data[:place], data[:place] + generator.bytes(4) + data[place + 4 :]


@pytest.mark.parametrize("name", FORMATS)
def test_damaged_files_get_a_clear_error(name):
    refused = 0
    for cut, corrupt in damaged(FORMATS[name](), 100):
        with pytest.raises(UsageError, match=r"damaged|past a limit"):
            read_any(io.BytesIO(cut))
        try:  # A pickle has no checksum, so other numbers in an array are as good as the right ones.
            read_any(io.BytesIO(corrupt))
        except UsageError:
            refused += 1
    assert refused > 5


@pytest.mark.parametrize("part", ["model.index", "model.data-00000-of-00001"])
def test_damaged_savers_get_a_clear_error(part):
    for versions in damaged(samples.saver_files(samples.q_variables()[0])[part], 40):
        Path("saver", part).write_bytes(versions[0])
        with pytest.raises(UsageError, match="damaged"):
            read_any("saver")
        Path("saver", part).write_bytes(versions[1])
        try:
            found = read_any("saver")["variables"]
        except UsageError:
            continue
        np.testing.assert_equal(found, samples.q_variables()[0])  # Only padding was hit.
