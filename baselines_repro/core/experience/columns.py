"""The arrays behind a replay buffer: one column for each part of a step, with a row for each slot."""

from typing import Any

import numpy as np
import psutil
from numpy.typing import ArrayLike

from baselines_repro.core.errors import UsageError


def check_memory(needed: int, what: str) -> None:
    """Refuse an allocation now, since the system would grant it and later kill the process as it filled."""
    if needed > (available := psutil.virtual_memory().available):
        raise UsageError(
            f"{what} needs {needed / 1e9:,.1f} GB, but {available / 1e9:,.1f} GB of memory is available. "
            "Lower buffer_size, or make the observations smaller: uint8 images take a quarter of what floats do."
        )


class Column:
    """Rows shaped like `example`. Nothing is allocated before `allocate`, so that `nbytes` can be asked first."""

    def __init__(self, example: np.ndarray, capacity: int) -> None:
        self._shape, self._capacity = example.shape, capacity
        self._rows = np.zeros((0, *example.shape), example.dtype)
        self.nbytes = capacity * example.nbytes

    def allocate(self) -> None:
        self._rows = np.zeros((self._capacity, *self._rows.shape[1:]), self._rows.dtype)

    def checked(self, value: ArrayLike) -> np.ndarray:
        """The value as an array that `write` will take."""
        array = np.asarray(value)
        if array.shape != self._shape:
            if array.squeeze().shape != tuple(size for size in self._shape if size != 1):
                raise UsageError(
                    f"A replay buffer's steps must be alike, but this one has a part of shape {array.shape} where the "
                    f"first had {self._shape}."
                )
            array = array.reshape(self._shape)
        return array

    def write(self, slot: int | slice, array: np.ndarray) -> None:
        self._make_room_for(array)
        self._rows[slot] = array[()]

    def _make_room_for(self, array: np.ndarray) -> None:
        dtype = self._rows.dtype
        if array.dtype != dtype and array.dtype.kind + dtype.kind != "ff" and not np.can_cast(array.dtype, dtype):
            self._rows = self._rows.astype(np.result_type(array.dtype, dtype))  # A reward of 0, and then one of 0.5.

    def read(self, slots: np.ndarray) -> np.ndarray:
        return self._rows.take(slots, axis=0)

    def state_dict(self, filled: int) -> dict[str, Any]:
        return {"rows": self._rows[:filled]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._make_room_for(state["rows"])
        self._rows[: len(state["rows"])] = state["rows"]
