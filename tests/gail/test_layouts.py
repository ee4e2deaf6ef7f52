"""Demonstrations from Minari, D4RL and imitation."""

import json
from pathlib import Path

import gymnasium
import h5py
import minari
import numpy as np
import pyarrow.ipc
import pyarrow.parquet
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer

from baselines_repro import UsageError, convert, run
from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.core.checkpoints.archive import read_archive
from gail import Mujoco_Dset, save_demonstrations
from gail import __main__ as command
from gail.demonstrations import read_demonstrations
from tests.gail.layouts import TERMINATED, as_d4rl, as_imitations_npz, episodes, write_hdf5, write_npz
from tests.observations.tasks import Sensors
from tests.support import DATA, ROOT, assert_all_equal, new_default_graph

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")
IMITATION = DATA / "demonstrations/imitation"


@pytest.fixture(autouse=True)
def own_minari_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def in_minari(data_format="hdf5"):
    buffers = []
    for (observations, actions, rewards), terminated in zip(episodes(), TERMINATED, strict=True):
        last = np.arange(len(actions)) == len(actions) - 1
        flags = {"terminations": last & terminated, "truncations": last & (not terminated)}
        buffers.append(EpisodeBuffer(observations=observations, actions=actions, rewards=rewards, infos={}, **flags))
    minari.create_dataset_from_buffers("lab/swing-v0", buffers, "Pendulum-v1", data_format=data_format)
    return "lab/swing-v0"


def in_parquet():
    pyarrow.parquet.write_table(pyarrow.ipc.open_stream(*IMITATION.glob("*.arrow")).read_all(), "train.parquet")
    return "train.parquet"


def without(table, *keys):
    return {name: array for name, array in table.items() if name not in keys}


def in_ours():
    observations, actions, rewards = zip(*episodes(), strict=True)
    save_demonstrations("ours.npz", [own[:-1] for own in observations], actions, rewards)
    return "ours.npz"


LAYOUTS = {
    "Minari's id": in_minari,
    "Minari's folder": lambda: f"minari/{in_minari('arrow')}",
    "Minari's file": lambda: f"minari/{in_minari()}/data/main_data.hdf5",
    "D4RL": lambda: write_hdf5("set.hdf5", as_d4rl()),
    "D4RL's keys": lambda: write_npz("set.npz", {name.title(): array for name, array in as_d4rl().items()}),
    "final observations among the rest": lambda: write_hdf5(
        "set.h5", without(as_d4rl(), "next_observations") | {"observations": as_imitations_npz()["obs"]}
    ),
    "imitation": lambda: IMITATION,
    "imitation's Parquet": in_parquet,
    "imitation's npz": lambda: write_npz("set.npz", as_imitations_npz()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_episodes(layout):
    found = read_demonstrations(LAYOUTS[layout]())
    for episode, (observations, actions, rewards), terminated in zip(found, episodes(), TERMINATED, strict=True):
        np.testing.assert_array_equal(np.vstack([episode.observations, episode.ending[0]]), observations, strict=True)
        np.testing.assert_array_equal(episode.actions, actions, strict=True)
        assert (episode.score, episode.ending[1]) == (rewards.sum(), terminated)


def test_cloning_from_each_gives_the_weights_that_our_own_file_does():
    def cloned(path, *flags):
        new_default_graph()
        folder = f"run{len(list(Path().glob('run*')))}"
        settings = ["--env=Pendulum-v1", "--seed=0", "--bc_iters=3", "--hid_size=4", f"--log_path={folder}", *flags]
        run.main(["--alg", "bc", f"--expert_path={path}", *settings])
        return read_archive(f"{folder}/policy.zip")["variables"]

    expected = cloned(in_ours())
    for layout in ("Minari's id", "D4RL", "D4RL's keys", "imitation"):
        assert_all_equal(cloned(LAYOUTS[layout]()), expected)
    faster = cloned("ours.npz", "--learning_rate=0.1")
    assert any(abs(faster[name] - expected[name]).max() > 0.1 for name in expected)


@pytest.mark.parametrize("key", ["observations", "actions", "terminals"])
@pytest.mark.parametrize("write", [write_hdf5, write_npz])
def test_a_missing_key_is_named(key, write):
    with pytest.raises(UsageError, match=f"set.npz: It lacks '{key}'"):
        read_demonstrations(write("set.npz", without(as_d4rl(), key)))


@pytest.mark.parametrize("key", ["obs", "acts", "indices"])
def test_a_key_that_imitations_file_lacks_is_named(key):
    with pytest.raises(UsageError, match=f"It lacks '{key}'"):
        read_demonstrations(write_npz("set.npz", without(as_imitations_npz(), key)))


def test_without_timeouts_episodes_are_told_by_their_next_observations():
    table = without(as_d4rl(), "timeouts") | {"terminals": np.zeros(18)}
    assert [len(own.actions) for own in read_demonstrations(write_npz("set.npz", table))] == [5, 9, 4]
    with pytest.raises(UsageError, match="lacks 'timeouts'"):
        read_demonstrations(write_npz("set.npz", without(table, "next_observations")))


def test_a_file_cannot_have_others_read_or_a_task_imported():
    Path("other").write_bytes(bytes(8))
    with h5py.File("set.h5", "w") as file:
        file.create_dataset("actions", (2,), "f4", external="other")
    with pytest.raises(UsageError, match="other files"):
        read_demonstrations("set.h5")
    metadata = Path("minari", in_minari(), "data/metadata.json")
    metadata.write_text(json.dumps(without(json.loads(metadata.read_text()), "action_space")))
    with pytest.raises(UsageError, match="lacks 'action_space'"):
        read_demonstrations("lab/swing-v0")
    with pytest.raises(UsageError, match="minari download lab/other-v0"):
        read_demonstrations("lab/other-v0")


def test_dict_observations_are_flattened_as_the_task_flattens_them(monkeypatch):
    space = spaces.Dict([("speed", spaces.Box(-1, 1, (2,))), ("gear", spaces.Discrete(3))])
    spec = gymnasium.envs.registration.EnvSpec("Geared-v0", lambda: Sensors(space, continuous=True))
    monkeypatch.setitem(gymnasium.registry, "Geared-v0", spec)
    parts = {"gear": np.array([2, 0, 1]), "speed": np.float32([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]])}
    steps = {"actions": np.zeros((2, 1), np.float32), "rewards": [0, 0], "terminations": [False, True]}
    buffer = EpisodeBuffer(observations=parts, truncations=[False] * 2, **steps)
    own = {"observation_space": space, "action_space": spaces.Box(-1, 1, (1,))}
    minari.create_dataset_from_buffers("geared-v0", [buffer], **own)
    table = steps | {f"observations/{key}": part for key, part in parts.items()}
    for source in ("geared-v0", write_hdf5("set.h5", table)):
        (dataset := Mujoco_Dset(source)).fit(env := make_vec_env("Geared-v0", "custom", 1, 0), True)
        np.testing.assert_allclose(dataset.obs, [[0.1, 0.2, 0, 0, 1], [0.3, 0.4, 1, 0, 0]], 1e-6)
    with pytest.raises(UsageError, match="lack the task's 'gear'"):
        Mujoco_Dset(write_hdf5("set.h5", without(table, "observations/gear"))).fit(env, True)


def test_ours_go_to_minari(capsys):
    convert.main([in_ours(), "lab/ours-v0", "--to", "minari", "--env", "Pendulum-v1"])
    assert "repeats its last one" in capsys.readouterr().out
    dataset = minari.load_dataset("lab/ours-v0")
    assert dataset.total_steps == 18 and dataset.recover_environment().spec.id == "Pendulum-v1"
    np.testing.assert_array_equal(dataset[1].observations[:-1], episodes()[1][0][:-1])
    with pytest.raises(UsageError, match="exists already"):
        convert.main(["ours.npz", "lab/ours-v0", "--to", "minari", "--env", "Pendulum-v1"])
    with pytest.raises(UsageError, match="Use the task that they were recorded on"):
        convert.main(["ours.npz", "lab/other-v0", "--to", "minari", "--env", "CartPole-v1"])


def test_a_recording_keeps_how_its_episodes_ended():
    policy = ROOT / "baselines_repro/trained/cartpole.zip"
    command.main(["--task=sample", f"--load_model_path={policy}", "--episodes=1", "--expert_path=new.npz"])
    convert.main(["new.npz", "cart-v0", "--to=minari", "--env=CartPole-v1"])
    episode = minari.load_dataset("cart-v0")[0]
    assert episode.truncations[-1] and not episode.terminations.any()
    (place, speed, *_), final = episode.observations[-2:]
    assert final[0] == pytest.approx(place + 0.02 * speed, abs=1e-6) and final[1] != speed
