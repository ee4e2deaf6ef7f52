"""Deep Q-learning. `agent` has the settings and the loss, and is the place to start reading."""

from baselines_repro.core.algorithms.dqn.agent import Agent, Config, build_learner, linear_epsilon, log_every, value_of

__all__ = ["Agent", "Config", "build_learner", "linear_epsilon", "log_every", "value_of"]
