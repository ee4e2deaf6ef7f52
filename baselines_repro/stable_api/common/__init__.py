"""Stable Baselines' helpers, at their old paths."""

import importlib
from typing import TYPE_CHECKING, Any

from baselines_repro.core.experience.rollout import explained_variance
from baselines_repro.stable_api.common.cmd_util import make_vec_env
from baselines_repro.stable_api.common.misc_util import SetVerbosity, set_global_seeds

if TYPE_CHECKING:
    from baselines_repro.stable_api.common.base_class import (
        ActorCriticRLModel,
        BaseRLModel,
        OffPolicyRLModel,
        TensorboardWriter,
    )

__all__ = [
    "ActorCriticRLModel",
    "BaseRLModel",
    "OffPolicyRLModel",
    "SetVerbosity",
    "TensorboardWriter",
    "explained_variance",
    "make_vec_env",
    "set_global_seeds",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.base_class"), name)  # Late, because it imports TensorFlow.
