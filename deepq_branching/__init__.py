"""Branching DQN (Tavakoli et al. 2018). Importing it registers the Reacher tasks, and loads nothing heavy."""

from typing import TYPE_CHECKING

from baselines_repro.core.lazy import lazy_exports
from deepq_branching.reachers import register_reachers

if TYPE_CHECKING:
    from baselines_repro.deepq import ActWrapper, PrioritizedReplayBuffer, ReplayBuffer, load
    from deepq_branching import models
    from deepq_branching.bdq import learn
    from deepq_branching.build_graph import build_act, build_train
    from deepq_branching.procedure_continuous_tasks import learn_continuous_tasks

__all__ = [
    "ActWrapper",
    "PrioritizedReplayBuffer",
    "ReplayBuffer",
    "build_act",
    "build_train",
    "learn",
    "learn_continuous_tasks",
    "load",
    "models",
]

_MODULES = {
    **dict.fromkeys(("ActWrapper", "PrioritizedReplayBuffer", "ReplayBuffer", "load"), "baselines_repro.deepq"),
    "build_act": ".build_graph",
    "build_train": ".build_graph",
    "learn": ".bdq",
    "learn_continuous_tasks": ".procedure_continuous_tasks",
}

__getattr__ = lazy_exports(__name__, _MODULES, submodules=["models"])

register_reachers()
