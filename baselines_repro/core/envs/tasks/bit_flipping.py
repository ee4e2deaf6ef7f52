"""The task with which Andrychowicz et al. (2017) introduce hindsight: too many states to meet the goal by chance."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError

_MOST_BITS_IN_A_NUMBER = 62


class BitFlipping(gymnasium.Env):
    """Flip random bits until all are 1. The reward is 0 for the step that does it, which ends the episode, and else -1.

    continuous: the action has a number for each bit, and flips all whose number is above 0. Otherwise it names one bit.
    max_steps: the time limit, by default `n_bits`.
    discrete_obs_space: show the bits as the number that they spell, lowest first.
    random_goal: draw a goal for each episode, as the paper does.
    """

    metadata = {"render_modes": ["human", "ansi"], "render_fps": 4}  # noqa: RUF012
    saved_attributes = ("state", "desired_goal", "current_step")

    def __init__(
        self,
        n_bits: int = 10,
        continuous: bool = False,
        max_steps: int | None = None,
        discrete_obs_space: bool = False,
        *,
        random_goal: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.n_bits = n_bits = check.count("n_bits", n_bits)
        self.max_steps = n_bits if max_steps is None else check.count("max_steps", max_steps)
        self.continuous = check.switch("continuous", continuous)
        self.discrete_obs_space = check.switch("discrete_obs_space", discrete_obs_space)
        self.random_goal, self.render_mode = check.switch("random_goal", random_goal), render_mode
        if discrete_obs_space and n_bits > _MOST_BITS_IN_A_NUMBER:
            raise UsageError(f"discrete_obs_space takes at most {_MOST_BITS_IN_A_NUMBER} bits, not {n_bits}.")
        self.observation_space = spaces.Dict(
            {
                key: spaces.Discrete(2**n_bits) if discrete_obs_space else spaces.MultiBinary(n_bits)
                for key in ("observation", "achieved_goal", "desired_goal")
            }
        )
        self.action_space = spaces.Box(-1, 1, (n_bits,)) if continuous else spaces.Discrete(n_bits)
        self.state, self.desired_goal, self.current_step = np.zeros(n_bits, np.int8), np.ones(n_bits, np.int8), 0

    @property
    def _max_episode_steps(self) -> int:
        """By the name under which HER looks for a time limit."""
        return self.max_steps

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self.state, self.current_step = self.np_random.integers(2, size=self.n_bits, dtype=np.int8), 0
        if self.random_goal:
            self.desired_goal = self.np_random.integers(2, size=self.n_bits, dtype=np.int8)
        return self._observe(), {}

    def step(self, action: ArrayLike) -> Any:
        self.state = self.state ^ (np.ravel(action) > 0 if self.continuous else np.arange(self.n_bits) == action)
        self.current_step += 1
        observation = self._observe()
        reward = float(self.compute_reward(observation["achieved_goal"], observation["desired_goal"], None))
        reached = reward == 0
        return observation, reward, reached, self.current_step >= self.max_steps, {"is_success": reached}

    def compute_reward(self, achieved_goal: ArrayLike, desired_goal: ArrayLike, _info: object) -> Any:
        """For one pair of goals, or a batch."""
        same = np.equal(achieved_goal, desired_goal)
        return (same if self.discrete_obs_space else same.all(axis=-1)) - 1.0

    def convert_if_needed(self, state: np.ndarray) -> Any:
        """The bits as observations show them."""
        return int(state @ 2 ** np.arange(self.n_bits)) if self.discrete_obs_space else state.copy()

    def _observe(self) -> dict[str, Any]:
        parts = {"observation": self.state, "achieved_goal": self.state, "desired_goal": self.desired_goal}
        return {key: self.convert_if_needed(bits) for key, bits in parts.items()}

    def render(self) -> Any:
        text = "".join(map(str, self.state))
        return print(text) if self.render_mode == "human" else text
