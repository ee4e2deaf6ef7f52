"""Imitation: GAIL (Ho and Ermon 2016) and behaviour cloning. Importing the package loads nothing heavy."""

from typing import TYPE_CHECKING

from baselines_repro.core.lazy import lazy_exports

if TYPE_CHECKING:
    from gail import behavior_clone, ppo_mpi, trpo_mpi
    from gail.adversary import TransitionClassifier
    from gail.dataset import Mujoco_Dset
    from gail.demonstrations import save_demonstrations
    from gail.expert import ExpertDataset, generate_expert_traj
    from gail.model import GAIL

__all__ = [
    "GAIL",
    "ExpertDataset",
    "Mujoco_Dset",
    "TransitionClassifier",
    "behavior_clone",
    "generate_expert_traj",
    "ppo_mpi",
    "save_demonstrations",
    "trpo_mpi",
]

_MODULES = {
    "GAIL": ".model",
    "ExpertDataset": ".expert",
    "Mujoco_Dset": ".dataset",
    "TransitionClassifier": ".adversary",
    "generate_expert_traj": ".expert",
    "save_demonstrations": ".demonstrations",
}

__getattr__ = lazy_exports(__name__, _MODULES, submodules=("behavior_clone", "ppo_mpi", "trpo_mpi"))
