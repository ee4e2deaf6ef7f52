"""Baselines' PPO2. Start at `baselines_repro.ppo2.ppo2.learn`."""
