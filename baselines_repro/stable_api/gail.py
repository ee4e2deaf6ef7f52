"""Stable Baselines' path to imitation."""

from gail.expert import ExpertDataset, generate_expert_traj
from gail.model import GAIL

__all__ = ["GAIL", "ExpertDataset", "generate_expert_traj"]
