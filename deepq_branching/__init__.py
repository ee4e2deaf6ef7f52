"""Branching DQN (Tavakoli et al. 2018). Importing it registers the Reacher tasks, and loads nothing heavy."""

import importlib
from typing import TYPE_CHECKING, Any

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
    "build_act": "deepq_branching.build_graph",
    "build_train": "deepq_branching.build_graph",
    "learn": "deepq_branching.bdq",
    "learn_continuous_tasks": "deepq_branching.procedure_continuous_tasks",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "models":
        return importlib.import_module("deepq_branching.models")
    return getattr(importlib.import_module(_MODULES.get(name, "baselines_repro.deepq")), name)


register_reachers()
