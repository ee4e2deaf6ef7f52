"""DDPG and TD3. `model` has the losses and their settings, `agent` the update and its settings."""

from baselines_repro.core.algorithms.ddpg.agent import Agent, Config, Overrides
from baselines_repro.core.algorithms.ddpg.explorer import Explorer, PerturbedActor
from baselines_repro.core.algorithms.ddpg.model import Model, ModelConfig, Networks

__all__ = ["Agent", "Config", "Explorer", "Model", "ModelConfig", "Networks", "Overrides", "PerturbedActor"]
