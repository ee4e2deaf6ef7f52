"""Baselines' DDPG."""
