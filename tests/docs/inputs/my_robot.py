"""A user's task and wrapper, as docs/environments.md names them."""

import gymnasium
from gymnasium.envs.classic_control import PendulumEnv


class Reach(PendulumEnv):
    def __init__(self, arms=1):
        super().__init__(g=10 / arms)


class AddNoise(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward + self.np_random.normal()


gymnasium.register("Reach-v0", Reach, max_episode_steps=50)
