"""DDPG and TD3. `agent` has the settings, and `model` the losses."""

from baselines_repro.core.algorithms.ddpg.agent import Agent, Config, Overrides, Train

__all__ = ["Agent", "Config", "Overrides", "Train"]
