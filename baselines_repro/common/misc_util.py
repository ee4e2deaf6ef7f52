"""Baselines' path to set_global_seeds."""

from baselines_repro.core.seeding import set_global_seeds

__all__ = ["set_global_seeds"]
