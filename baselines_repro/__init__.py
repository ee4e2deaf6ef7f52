"""OpenAI Baselines and Stable Baselines 2 on today's stack. Importing the package loads nothing heavy."""

import importlib
from typing import TYPE_CHECKING, Any

from baselines_repro.core.registry import EXPORTS

if TYPE_CHECKING:
    from baselines_repro.core.algorithms.saved_policy import SavedPolicy, load
    from baselines_repro.core.errors import UsageError
    from baselines_repro.stable_api.deepq.dqn import DQN
    from baselines_repro.stable_api.ppo1 import PPO1
    from baselines_repro.stable_api.ppo2 import PPO2
    from baselines_repro.stable_api.sac.sac import SAC
    from baselines_repro.stable_api.trpo_mpi import TRPO
    from gail.model import GAIL

__version__ = "0.1.0"
__all__ = ["DQN", "GAIL", "PPO1", "PPO2", "SAC", "TRPO", "SavedPolicy", "UsageError", "load"]


def __getattr__(name: str) -> Any:
    if name not in EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(EXPORTS[name]), name)
