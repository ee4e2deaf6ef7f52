"""Taking an environment that has `action_masks()`: its mask goes into the observation, where all else looks for it."""

from typing import Any

import numpy as np
from gymnasium import Env, spaces
from numpy.typing import ArrayLike

from baselines_repro.core import masks
from baselines_repro.core.envs.adapter import Adapter, Reset, Step
from baselines_repro.core.envs.outputs import check_observation
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import short_name


class MaskAdapter(Adapter):
    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._own_space, self._width = self.observation_space, sum(masks.choice_sizes(self.action_space))
        self.observation_space = masks.with_mask(self._own_space, spaces.MultiBinary(self._width))

    def step(self, action: ArrayLike) -> Step:
        observation, reward, terminated, truncated, info = super().step(action)
        # A game that is over need not be able to say what is legal.
        mask = np.ones(self._width, np.int8) if terminated else self.read_mask()
        return self._with_mask(observation, mask, "step"), reward, terminated, truncated, info

    def reset(self, **kwargs: Any) -> Reset:
        observation, info = super().reset(**kwargs)
        return self._with_mask(observation, self.read_mask(), "reset"), info

    def _with_mask(self, observation: Nest, mask: np.ndarray, source: str) -> Nest:
        if isinstance(observation, dict) != isinstance(self._own_space, spaces.Dict):
            check_observation(self._own_space, observation, source)
        return masks.with_mask(observation, mask)

    def read_mask(self) -> np.ndarray:
        mask = masks.flat_mask(self.action_masks())
        if mask.size != self._width:
            raise UsageError(
                f"The environment's action_masks() gave {mask.size} values, but the actions "
                f"{short_name(self.action_space)} need {self._width}. Return one for each choice, true if it is legal."
            )
        return mask.astype(np.int8)


def adapted(env: Env) -> Adapter:
    """Any environment behind Gymnasium's interface, with its mask, if it has one, in its observations."""
    plain = Adapter(env)
    if masks.has_mask(plain.observation_space) or not callable(getattr(plain, "action_masks", None)):
        return plain
    return MaskAdapter(env)
