"""What `run` changes from `learn`'s defaults, by type of task."""

from typing import Any

__all__ = ["atari"]


def atari() -> dict[str, Any]:
    return {
        "network": "conv_only",
        "lr": 1e-4,
        "buffer_size": 10000,
        "exploration_fraction": 0.1,
        "exploration_final_eps": 0.01,
        "train_freq": 4,
        "learning_starts": 10000,
        "target_network_update_freq": 1000,
        "gamma": 0.99,
        "prioritized_replay": True,
        "prioritized_replay_alpha": 0.6,
        "checkpoint_freq": 10000,
        "checkpoint_path": None,
        "dueling": True,
    }
