"""Baselines' path to VecExtractDictObs."""

from baselines_repro.core.envs.vector.observations import VecExtractDictObs

__all__ = ["VecExtractDictObs"]
