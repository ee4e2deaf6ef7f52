"""Baselines' TRPO."""

from baselines_repro.trpo_mpi.trpo_mpi import learn

__all__ = ["learn"]
