"""gail-tf's files of demonstrations."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.core.checkpoints.archive import Location, replacing
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.gail import trpo_mpi
from baselines_repro.gail.dataset import mujoco_dset


def sample_trajectories(
    env: Any, policy_func: Any, load_model_path: Any, most_steps: int, count: int, stochastic: bool, task_name: str
) -> Path:
    """Plays a saved policy, and pickles its episodes where gail-tf's next step looks for them."""
    if load_model_path is None:
        raise UsageError("To sample, give the load_model_path of the policy to play.")
    episodes = trpo_mpi._play(env, policy_func, load_model_path, most_steps, count, stochastic)
    kind, rank = "stochastic" if stochastic else "deterministic", launched_rank()
    path = Path(f"{kind}.{task_name}{f'-rank{rank:03d}' if rank else ''}.pkl")
    with replacing(path) as file:
        pickle.dump([dict(zip(("ob", "ac", "rew", "ep_ret"), episode, strict=False)) for episode in episodes], file)
    logger.info(f"{path} has {count} episodes, whose mean return is {np.mean([own.score for own in episodes]):g}.")
    return path


class Mujoco_Dset(mujoco_dset.dataset.Mujoco_Dset):
    """It finds an `.npz` under its name with `.pkl`, and the reverse. As in gail-tf's `main.py`, 0 is no threshold."""

    def __init__(self, expert_path: Location, ret_threshold: float | None = None, *args: Any, **kwargs: Any) -> None:
        if isinstance(expert_path, str | Path) and (path := Path(expert_path)).suffix in (".pkl", ".npz"):
            expert_path = next(filter(Path.is_file, (path, path.with_suffix(".pkl"), path.with_suffix(".npz"))), path)
        super().__init__(expert_path, ret_threshold or None, *args, **kwargs)
        self.lens = np.diff(np.flatnonzero([*self.episode_starts, True]))
        self.avg_len = self.lens.mean()
