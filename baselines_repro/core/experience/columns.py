"""The arrays behind a replay buffer: one column for each part of a step, with a row for each slot."""

import math
import mmap
import sys
import warnings
from typing import Any

import numpy as np
import psutil
from numpy.typing import ArrayLike

from baselines_repro.core.errors import UsageError

_NO_RESERVE = 0x4000  # Linux's MAP_NORESERVE, which Python names only from 3.13.


def check_memory(needed: int, what: str, *, only_warn: bool = False) -> None:
    """Refuse an allocation now, since the system would grant it and later kill the process as it filled."""
    if needed <= (available := psutil.virtual_memory().available):
        return
    fault = f"{what} needs {needed / 1e9:,.1f} GB, but {available / 1e9:,.1f} GB of memory is available."
    advice = "Lower buffer_size, or make the observations smaller: uint8 images take a quarter of what floats do."
    if not only_warn:
        raise UsageError(f"{fault} {advice}")
    warnings.warn(f"{fault} It takes that as it fills, so a long run will be killed. {advice}", stacklevel=2)


def zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that takes memory only where it is written, and so may be larger than the machine's."""
    try:
        return np.zeros(shape, dtype)
    except MemoryError:
        if sys.platform != "linux" or dtype.hasobject:
            raise
    memory = mmap.mmap(-1, math.prod(shape) * dtype.itemsize, mmap.MAP_PRIVATE | _NO_RESERVE)
    return np.frombuffer(memory, dtype).reshape(shape)


class Column:
    """Rows shaped like `example`. Nothing is allocated before `allocate`, so that `nbytes` can be asked first."""

    def __init__(self, example: np.ndarray, capacity: int) -> None:
        self._shape, self._capacity = example.shape, capacity
        self._rows = np.zeros((0, *example.shape), example.dtype)
        self.nbytes = capacity * example.nbytes

    def allocate(self) -> None:
        self._rows = zeros((self._capacity, *self._rows.shape[1:]), self._rows.dtype)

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
