import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces

from baselines_repro import UsageError
from gail import Mujoco_Dset, save_demonstrations

LENGTHS, RETURNS = (3, 5, 4), (-30.0, -5.0, -8.0)
OBS = [np.arange(2.0 * length).reshape(-1, 2) + 100 * index for index, length in enumerate(LENGTHS)]
ACTIONS = [observations[:, 0] / 1000 for observations in OBS]
REWARDS = [np.full(length, total / length) for length, total in zip(LENGTHS, RETURNS, strict=True)]
TASK = SimpleNamespace(observation_space=spaces.Box(-np.inf, np.inf, (2,)), action_space=spaces.Box(-1, 1, (1,)))


def ragged(parts):
    return np.array([*parts, None], object)[:-1]


def baselines_layout(path, write=np.savez, convert=lambda part: part):
    with Path(path).open("wb") as file:
        write(file, obs=ragged(map(convert, OBS)), acs=ragged(ACTIONS), rews=ragged(REWARDS), ep_rets=RETURNS)


def gail_tf_layout(protocol):
    keys, scores = ("ob", "ac", "rew", "ep_ret"), map(np.float64, RETURNS)
    episodes = [dict(zip(keys, parts, strict=True)) for parts in zip(OBS, ACTIONS, REWARDS, scores, strict=True)]
    return lambda path: Path(path).write_bytes(pickle.dumps(episodes, protocol))


WRITERS = [
    lambda path: save_demonstrations(path, OBS, ACTIONS, REWARDS),
    lambda path: save_demonstrations(
        path, *map(np.concatenate, (OBS, ACTIONS, REWARDS)), np.isin(range(12), (0, 3, 8))
    ),
    baselines_layout,
    lambda path: baselines_layout(path, np.savez_compressed, list),
    *map(gail_tf_layout, (0, 2, 4, 5)),
]


@pytest.mark.parametrize("write", WRITERS)
def test_every_layout_gives_the_same_steps(write):
    write("file")
    for arguments, kept in (((), (0, 1, 2)), ((None, 2), (0, 1)), ((-8, np.inf), (1, 2)), ((-10, 1), (1,))):
        dataset = Mujoco_Dset("file", *arguments)
        dataset.fit(TASK, needs_actions=True)
        np.testing.assert_array_equal(dataset.obs, np.concatenate([OBS[index] for index in kept]))
        np.testing.assert_array_equal(dataset.acs, dataset.obs[:, :1] / 1000)
        np.testing.assert_allclose(dataset.rets, [RETURNS[index] for index in kept])


@pytest.mark.parametrize("kind", [float, object])
def test_episodes_of_equal_length_splits_and_subsampling(kind):
    steps = {"obs": np.arange(40.0).reshape(2, 10, 2).astype(kind), "acs": np.arange(20).reshape(2, 10, 1).astype(kind)}
    np.savez("file", **steps, ep_rets=[1, 2], rews=[], infos=[{}, {}])
    dataset = Mujoco_Dset("file.npz")
    assert sorted(dataset.get_next_batch(-1, "val")[1][:, 0]) == list(range(14, 20))
    batches = [dataset.get_next_batch(4, "train") for _ in range(30)]
    assert {int(action) for _, actions in batches for action in actions[:, 0]} == set(range(14))
    assert all(np.array_equal(observations[:, :1], 2 * actions) for observations, actions in batches)
    assert Mujoco_Dset("file.npz", subsample=4).acs[:, 0].tolist() == [0, 4, 8, 11, 15, 19]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation_space": spaces.Box(0, 1, (3,))}, r"shape \(2,\), but the task's have shape \(3,\)"),
        ({"action_space": spaces.Box(0, 1, (2,))}, r"shape \(1,\), but the task's have shape \(2,\)"),
        ({"action_space": spaces.Discrete(2)}, r"not all of the task's Discrete\(2\)"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(change, message):
    WRITERS[0]("file")
    with pytest.raises(UsageError, match=message):
        Mujoco_Dset("file").fit(SimpleNamespace(**vars(TASK) | change), needs_actions=True)


def test_bad_files_are_refused():
    WRITERS[0]("file")
    np.savez("nan", obs=np.full((1, 2, 2), np.nan), acs=[[0, 0]])
    np.savez("other", weights=np.zeros(2))
    Path("cut").write_bytes(Path("file").read_bytes()[:200])
    Path("text").write_text("obs,actions\n1,2\n")
    for arguments, message in (
        (("file", 0), "leaves no episodes.*none above -5"),
        (("file", None, 0), "leaves no episodes"),
        (("nan.npz",), "NaN"),
        (("other.npz",), "It has weights"),
        (("cut",), "damaged"),
        (("text",), "something else"),
        (("absent",), "not there"),
    ):
        with pytest.raises(UsageError, match=message):
            Mujoco_Dset(*arguments)
    with pytest.raises(UsageError, match="for each step"):
        save_demonstrations("uneven", OBS, [actions[1:] for actions in ACTIONS])


def test_no_code_from_a_pickle_runs():
    class Touch:
        def __reduce__(self):
            return Path("marker").touch, ()

    Path("list").write_bytes(pickle.dumps([{"ob": Touch(), "ac": Touch()}]))
    np.savez("objects", obs=ragged([Touch()]), acs=ragged([Touch()]))
    for name in ("list", "objects.npz"):
        with pytest.raises(UsageError):
            Mujoco_Dset(name)
    assert not Path("marker").exists()
