"""The same episodes in each library's layout."""

import h5py
import numpy as np

LENGTHS, TERMINATED = (5, 9, 4), (True, False, True)


def episodes():
    """Each has T + 1 observations of Pendulum's shape, T actions and T rewards."""
    draw = np.random.RandomState(0).uniform
    return [
        (np.float32(draw(-1, 1, (steps + 1, 3))), np.float32(draw(-2, 2, (steps, 1))), draw(-9, 0, steps))
        for steps in LENGTHS
    ]


def as_d4rl():
    observations, actions, rewards = zip(*episodes(), strict=True)
    ends, terminals = np.zeros((2, sum(LENGTHS)), bool)
    ends[np.cumsum(LENGTHS) - 1], terminals[np.cumsum(LENGTHS) - 1] = True, TERMINATED
    return {
        "observations": np.concatenate([own[:-1] for own in observations]),
        "next_observations": np.concatenate([own[1:] for own in observations]),
        "actions": np.concatenate(actions),
        "rewards": np.concatenate(rewards),
        "terminals": terminals,
        "timeouts": ends & ~terminals,
        "infos/qpos": np.zeros((len(ends), 2)),
    }


def write_hdf5(path, table):
    with h5py.File(path, "w") as file:
        for name, array in table.items():
            file.create_dataset(name, data=array, compression="gzip")
    return path


def write_npz(path, table):
    np.savez(path, **table)
    return path


def as_imitations_npz():
    table = dict(zip(("obs", "acts", "rews"), map(np.concatenate, zip(*episodes(), strict=True)), strict=True))
    infos = np.array([{}] * sum(LENGTHS))
    return table | {"indices": np.cumsum(LENGTHS[:-1]), "terminal": np.array(TERMINATED), "infos": infos}
