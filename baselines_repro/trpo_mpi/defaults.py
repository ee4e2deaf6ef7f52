"""What `run` changes from `learn`'s defaults, by type of task."""

from typing import Any

__all__ = ["atari", "dm_control", "mujoco"]


def mujoco() -> dict[str, Any]:
    return {
        "network": "mlp",
        "num_hidden": 32,
        "timesteps_per_batch": 1024,
        "max_kl": 0.01,
        "cg_iters": 10,
        "cg_damping": 0.1,
        "gamma": 0.99,
        "lam": 0.98,
        "vf_iters": 5,
        "vf_stepsize": 1e-3,
        "normalize_observations": True,
    }


def dm_control() -> dict[str, Any]:
    """Baselines had none. These tasks end only by the clock, and taking that for failure stalls learning."""
    return {**mujoco(), "bootstrap_time_limits": True}


def atari() -> dict[str, Any]:
    return {
        "network": "cnn_small",
        "timesteps_per_batch": 512,
        "max_kl": 0.001,
        "cg_iters": 10,
        "cg_damping": 1e-3,
        "gamma": 0.98,
        "lam": 1.0,
        "vf_iters": 3,
        "vf_stepsize": 1e-4,
        "ent_coef": 0.0,
    }
