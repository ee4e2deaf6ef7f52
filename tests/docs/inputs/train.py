"""A user's old script, which runs only through the launcher."""

from stable_baselines import PPO2

PPO2("MlpPolicy", "CartPole-v0").learn(128)
