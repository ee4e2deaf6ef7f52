"""Options over a learnt hybrid model. Importing this registers BlockSlide2D-v1."""

from typing import TYPE_CHECKING

from baselines_repro.core.envs.tasks.block_slide import block_slide_regions
from baselines_repro.core.hybrid.model import HybridModel
from baselines_repro.core.hybrid.rollouts import Rollouts
from baselines_repro.core.lazy import lazy_exports
from baselines_repro.moac.agreement import Agreement
from baselines_repro.moac.modelling import fit_model, load_model, refit

if TYPE_CHECKING:
    from baselines_repro.moac.moac import learn

__all__ = ["Agreement", "HybridModel", "Rollouts", "block_slide_regions", "fit_model", "learn", "load_model", "refit"]

__getattr__ = lazy_exports(__name__, {"learn": ".moac"})
