"""Stable Baselines' helpers, at their old paths."""

from typing import TYPE_CHECKING

from baselines_repro.core.experience.rollout import explained_variance
from baselines_repro.core.lazy import lazy_exports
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

_FROM_BASE_CLASS = ("ActorCriticRLModel", "BaseRLModel", "OffPolicyRLModel", "TensorboardWriter")
__getattr__ = lazy_exports(__name__, dict.fromkeys(_FROM_BASE_CLASS, ".base_class"))
