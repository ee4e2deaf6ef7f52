"""REINFORCE in the style of Baselines, which had none."""

from baselines_repro.reinforce.reinforce import learn

__all__ = ["learn"]
