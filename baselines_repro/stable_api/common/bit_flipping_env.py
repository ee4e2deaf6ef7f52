"""The bit-flipping task with the old gym's interface."""

from typing import Any

from numpy.typing import ArrayLike

from baselines_repro.core.envs.tasks.bit_flipping import BitFlipping

__all__ = ["BitFlippingEnv"]


class BitFlippingEnv(BitFlipping):
    """`BitFlipping-v0`, but `reset` gives only the observation and `step` gives four values."""

    def __init__(
        self, n_bits: int = 10, continuous: bool = False, max_steps: int | None = None, discrete_obs_space: bool = False
    ) -> None:
        super().__init__(n_bits, continuous, max_steps, discrete_obs_space)
        if type(self) is BitFlippingEnv:  # So that a saved policy knows its task.
            names = ("n_bits", "continuous", "max_steps", "discrete_obs_space")
            settings = {name: getattr(self, name) for name in names}
            self._made_from = {"env": "BitFlipping-v0", "env_kwargs": settings, "wrappers": []}

    def seed(self, seed: int | None = None) -> list[int | None]:
        super(BitFlipping, self).reset(seed=seed)
        return [seed]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return super().reset(seed=seed)[0]

    def step(self, action: ArrayLike) -> Any:
        observation, reward, reached, out_of_time, info = super().step(action)
        cut_short = {"TimeLimit.truncated": True} if out_of_time and not reached else {}
        return observation, reward, reached or out_of_time, info | cut_short

    def render(self, mode: str = "human") -> Any:
        return self.state.copy() if mode == "rgb_array" else print(self.state)
