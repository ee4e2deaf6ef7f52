"""What `run` changes from `learn`'s defaults, by type of task."""

from typing import Any

from baselines_repro.core.schedules import LinearDecay

__all__ = ["atari", "dm_control", "mujoco"]


def mujoco() -> dict[str, Any]:
    return {
        "nsteps": 2048,
        "nminibatches": 32,
        "lam": 0.95,
        "gamma": 0.99,
        "noptepochs": 10,
        "log_interval": 1,
        "ent_coef": 0.0,
        "lr": LinearDecay(3e-4),
        "cliprange": 0.2,
        "value_network": "copy",
    }


def dm_control() -> dict[str, Any]:
    """Baselines had none. These tasks end only by the clock, and taking that for failure stalls learning."""
    return {**mujoco(), "bootstrap_time_limits": True}


def atari() -> dict[str, Any]:
    return {
        "nsteps": 128,
        "nminibatches": 4,
        "lam": 0.95,
        "gamma": 0.99,
        "noptepochs": 4,
        "log_interval": 1,
        "ent_coef": 0.01,
        "lr": LinearDecay(2.5e-4),
        "cliprange": 0.1,
    }
