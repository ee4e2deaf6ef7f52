"""Baselines' ACER."""

from baselines_repro.acer.acer import learn

__all__ = ["learn"]
