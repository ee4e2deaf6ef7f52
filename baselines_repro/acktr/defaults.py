"""What `run` changes from `learn`'s defaults, by type of task."""

from typing import Any

__all__ = ["dm_control", "mujoco"]


def mujoco() -> dict[str, Any]:
    return {"nsteps": 2500, "value_network": "copy"}


def dm_control() -> dict[str, Any]:
    """Baselines had none. These tasks end only by the clock."""
    return {**mujoco(), "bootstrap_time_limits": True}
