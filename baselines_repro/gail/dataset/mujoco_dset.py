"""Demonstrations, with Baselines' order of arguments."""

from baselines_repro.core.checkpoints.archive import Location
from gail import dataset

__all__ = ["Mujoco_Dset"]


class Mujoco_Dset(dataset.Mujoco_Dset):
    def __init__(
        self, expert_path: Location, train_fraction: float = 0.7, traj_limitation: float = -1, randomize: bool = True
    ) -> None:
        super().__init__(expert_path, None, traj_limitation, train_fraction=train_fraction, randomize=randomize)
