"""Baselines' ACKTR."""

from baselines_repro.acktr.acktr import learn

__all__ = ["learn"]
