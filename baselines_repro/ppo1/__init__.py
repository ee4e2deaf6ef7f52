"""Baselines' PPO1."""

from baselines_repro.ppo1 import cnn_policy, mlp_policy, pposgd_simple

__all__ = ["cnn_policy", "mlp_policy", "pposgd_simple"]
