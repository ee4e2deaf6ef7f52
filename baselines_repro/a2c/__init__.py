"""Baselines' A2C. `a2c.utils` has the layers that users' own networks are made of."""

from baselines_repro.a2c.a2c import learn

__all__ = ["learn"]
