"""A task that takes both an image and a vector to solve."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError

_CELLS, _PIXELS_PER_CELL = 5, 3
_SIDE = _CELLS * _PIXELS_PER_CELL
_MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])


class Beacon(gymnasium.Env):
    """Walk to a beacon on a 5x5 field. Only the `image` shows the beacon, and only `position` says where the walker is.

    The return is the share of the way that was covered, so it is 1 for arriving.

    continuous: the action is a step of up to one cell along each axis. Otherwise it is up, down, left or right.
    sensors: the keys that the observation has.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    saved_attributes = ("beacon", "position", "first_distance")

    def __init__(
        self, continuous: bool = False, sensors: Sequence[str] = ("image", "position"), render_mode: str | None = None
    ) -> None:
        parts: dict[str, Any] = {
            "image": spaces.Box(0, 255, (_SIDE, _SIDE, 1), np.uint8),
            "position": spaces.Box(-1, 1, (2,)),
        }
        if not (isinstance(sensors, list | tuple) and sensors and all(name in parts for name in sensors)):
            raise UsageError(f"sensors is a list of 'image', 'position' or both, not {sensors!r}.")
        self.observation_space: Any = spaces.Dict({name: parts[name] for name in sensors})
        self.continuous, self.render_mode = check.switch("continuous", continuous), render_mode
        self.action_space = spaces.Box(-1, 1, (2,)) if continuous else spaces.Discrete(len(_MOVES))
        self.beacon, self.position, self.first_distance = np.zeros(2), np.zeros(2), 1.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        super().reset(seed=seed)
        cells = self.np_random.choice(_CELLS**2, 2, replace=False)
        self.beacon, self.position = np.array([divmod(cell, _CELLS) for cell in cells], float)
        self.first_distance = self._distance()
        return self._observe(), {}

    def step(self, action: Any) -> tuple[dict[str, np.ndarray], float, bool, bool, dict[str, Any]]:
        before, move = self._distance(), np.clip(action, -1, 1) if self.continuous else _MOVES[action]
        self.position = np.clip(self.position + move, 0, _CELLS - 1)
        after = self._distance()
        return self._observe(), (before - after) / self.first_distance, not after, False, {"is_success": not after}

    def _distance(self) -> float:
        """Along the axes, and 0 anywhere in the beacon's cell."""
        gaps = np.abs(self.beacon - self.position)
        return float(gaps.sum()) if gaps.max() > 0.5 else 0.0

    def _observe(self) -> dict[str, np.ndarray]:
        position = (2 * self.position / (_CELLS - 1) - 1).astype(np.float32)
        parts = {"image": _picture(self.beacon), "position": position}
        return {name: parts[name] for name in self.observation_space}

    def render(self) -> Any:
        """The beacon in red, and the walker in green and blue."""
        frame = np.concatenate([_picture(self.beacon), *[_picture(self.position)] * 2], axis=2)
        return frame.repeat(16, axis=0).repeat(16, axis=1)


def _picture(place: np.ndarray) -> np.ndarray:
    image = np.zeros((_SIDE, _SIDE, 1), np.uint8)
    top, left = np.rint(place * _PIXELS_PER_CELL).astype(int)
    image[top : top + _PIXELS_PER_CELL, left : left + _PIXELS_PER_CELL] = 255
    return image
