"""See `sac`."""

from baselines_repro.core.algorithms.sac import EPSILON as _EPSILON
from baselines_repro.core.algorithms.sac import LOG_STD_RANGE, gaussian_entropy

__all__ = ["LOG_STD_RANGE", "_EPSILON", "gaussian_entropy"]
