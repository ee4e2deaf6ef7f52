"""The toy tasks on which Baselines tested its learners."""

from collections import deque
from typing import Any

import numpy as np

from baselines_repro.legacy.gym import spaces
from baselines_repro.legacy.gym.core import Env, OldStep


class IdentityEnv(Env):
    """Rewards repeating what was shown `delay` steps ago. A subclass sets `action_space` first."""

    def __init__(self, episode_len: int | None = None, delay: int = 0, zero_first_rewards: bool = True) -> None:
        self.observation_space = self.action_space
        self.episode_len, self.delay, self.zero_first_rewards = episode_len, delay, zero_first_rewards
        self.q: deque[Any] = deque(maxlen=delay + 1)
        self.time = 0

    def seed(self, seed: int | None = None) -> list:
        return self.action_space.seed(seed)

    def reset(self) -> Any:
        self.q.extend(self.action_space.sample() for _ in range(self.delay + 1))
        self.time = 0
        return self.q[-1]

    def step(self, actions: Any) -> OldStep:
        was_never_shown = self.time < self.delay
        reward = 0 if was_never_shown and self.zero_first_rewards else self._get_reward(self.q[0], actions)
        self.q.append(self.action_space.sample())
        self.time += 1
        return self.q[-1], reward, self.episode_len is not None and self.time >= self.episode_len, {}

    def _get_reward(self, state: Any, actions: Any) -> Any:
        return int(np.all(state == actions))


class DiscreteIdentityEnv(IdentityEnv):
    def __init__(
        self, dim: int, episode_len: int | None = None, delay: int = 0, zero_first_rewards: bool = True
    ) -> None:
        self.action_space = spaces.Discrete(dim)
        super().__init__(episode_len, delay, zero_first_rewards)


class MultiDiscreteIdentityEnv(IdentityEnv):
    def __init__(self, dims: Any, episode_len: int | None = None, delay: int = 0) -> None:
        self.action_space = spaces.MultiDiscrete(dims)
        super().__init__(episode_len, delay)


class BoxIdentityEnv(IdentityEnv):
    def __init__(self, shape: tuple[int, ...], episode_len: int | None = None) -> None:
        self.action_space = spaces.Box(-1.0, 1.0, shape)
        super().__init__(episode_len)

    def _get_reward(self, state: Any, actions: Any) -> Any:
        return -0.5 * np.sum(np.square(actions - state))


class EarlyIdentityEnv(DiscreteIdentityEnv):
    """`baselines.common.identity_env.IdentityEnv`. Its episodes never ended, whatever `ep_length` said."""

    def __init__(self, dim: int, ep_length: int = 100) -> None:
        super().__init__(dim)
        self.ep_length = ep_length
        self.reset()


class FixedSequenceEnv(Env):
    """Shows nothing, and rewards one fixed sequence of actions, so that only a policy with memory can learn it."""

    def __init__(self, n_actions: int = 10, episode_len: int = 100) -> None:
        self.action_space, self.observation_space = spaces.Discrete(n_actions), spaces.Discrete(1)
        self.np_random = np.random.RandomState(0)
        self.sequence = self.np_random.randint(n_actions, size=episode_len).tolist()
        self.episode_len, self.time = episode_len, 0

    def seed(self, seed: int | None = None) -> list:
        """The sequence is drawn already, and stays."""
        self.np_random.seed(seed)
        return [seed]

    def reset(self) -> int:
        self.time = 0
        return 0

    def step(self, actions: Any) -> OldStep:
        reward = int(np.all(actions == self.sequence[self.time]))
        self.time += 1
        return 0, reward, self.time >= self.episode_len, {}
