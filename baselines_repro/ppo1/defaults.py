"""What `run` changes from `learn`'s defaults, by type of task."""

from typing import Any

__all__ = ["atari", "dm_control"]


def atari() -> dict[str, Any]:
    return {"timesteps_per_actorbatch": 256, "entcoeff": 0.01, "optim_epochs": 4, "optim_stepsize": 1e-3}


def dm_control() -> dict[str, Any]:
    return {"bootstrap_time_limits": True}
