"""Deep Q-learning. `agent` has the settings, the loss and the update, and is the place to start reading."""

from baselines_repro.core.algorithms.dqn.agent import (
    Agent,
    Config,
    Overrides,
    build_learner,
    build_model,
    build_reusable_model,
    log_every,
)

__all__ = ["Agent", "Config", "Overrides", "build_learner", "build_model", "build_reusable_model", "log_every"]
