"""Stable Baselines' path to imitation."""

from baselines_repro.core.lazy import lazy_exports
from baselines_repro.core.registry import IMITATION

__all__ = list(IMITATION)

__getattr__ = lazy_exports(__name__, IMITATION)
