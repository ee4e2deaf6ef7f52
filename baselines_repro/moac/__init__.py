"""Options over a learnt hybrid model. Importing this registers BlockSlide2D-v1."""

from typing import TYPE_CHECKING, Any

from baselines_repro.core.envs.tasks.block_slide import block_slide_regions
from baselines_repro.core.hybrid.model import HybridModel
from baselines_repro.core.hybrid.rollouts import Rollouts
from baselines_repro.core.registry import algorithm_module
from baselines_repro.moac.agreement import Agreement
from baselines_repro.moac.modelling import fit_model, load_model, refit

if TYPE_CHECKING:
    from baselines_repro.moac.moac import learn

__all__ = ["Agreement", "HybridModel", "Rollouts", "block_slide_regions", "fit_model", "learn", "load_model", "refit"]


def __getattr__(name: str) -> Any:
    if name != "learn":  # It alone needs TensorFlow.
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return algorithm_module("moac").learn
