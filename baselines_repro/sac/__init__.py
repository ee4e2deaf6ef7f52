"""Soft actor-critic in the style of Baselines, which had none. It is what `run --alg sac` trains."""

from baselines_repro.sac.sac import learn

__all__ = ["learn"]
