"""Stacks of frames in a replay buffer, each frame kept once.

Sharing is found by comparing pixels, so it is right for any images, however their frames were stacked.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.columns import Column, check_memory, zeros

# Smaller frames save no more than their indices take, and deeper arrays are features rather than images.
_FEWEST_PIXELS, _MOST_FRAMES = 256, 32
# For the first observation of each episode, which shares nothing with the one before.
_SPARE = 0.05


def is_stack(array: np.ndarray) -> bool:
    if array.ndim != 3 or array.dtype.kind not in "buif":
        return False
    frames = _split(array)
    return 0 < len(frames) <= _MOST_FRAMES and frames[0].size >= _FEWEST_PIXELS


def _axis(shape: tuple[int, ...]) -> int:
    """Frames are stacked last, or for PyTorch first."""
    return 0 if shape[0] < min(shape[1:]) else -1


def _split(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(image, _axis(image.shape), 0))


def _overlap(earlier: list[bytes], later: list[bytes]) -> int:
    """How many frames at the end of one stack begin the next."""
    return next((count for count in range(len(earlier), 0, -1) if earlier[-count:] == later[:count]), 0)


class FramePool:
    """Frames by index, with a count of the stacks that use each. The first step sizes it, and it can grow."""

    def __init__(self, first: np.ndarray, second: np.ndarray, steps: int) -> None:
        self._shape, self._axis = first.shape, _axis(first.shape)
        frames = _split(first)
        self.depth, self.dtype = len(frames), first.dtype
        shared = _overlap(*([frame.tobytes() for frame in _split(image)] for image in (first, second)))
        self._planned = int(steps * max(1, self.depth - shared) * (1 + _SPARE)) + 4 * self.depth
        self._frame_bytes = frames[0].nbytes
        self.nbytes = self._planned * self._frame_bytes
        self._frames, self._users = np.zeros((0, *frames.shape[1:]), first.dtype), np.zeros(0, np.int32)
        self._touched = 0  # The frames past this have never been used, and so take no memory yet.
        self._free: list[int] = []
        self._last: list[int] = []

    def allocate(self) -> None:
        if not len(self._frames):
            self._frames = zeros((self._planned, *self._frames.shape[1:]), self.dtype)
            self._users = np.zeros(self._planned, np.int32)

    def make_room(self, frames: int) -> None:
        missing = frames - len(self._free) - (len(self._frames) - self._touched)
        if missing > 0:
            more = missing + len(self._frames) // 16
            check_memory(more * self._frame_bytes, "The replay buffer's images share few frames, and its next part")
            self._frames, self._users = (np.require(own, requirements="O") for own in (self._frames, self._users))
            # In place, because a copy would need the whole of the memory twice.
            self._frames.resize((len(self._frames) + more, *self._frames.shape[1:]), refcheck=False)
            self._users.resize(len(self._frames), refcheck=False)

    def put(self, image: np.ndarray) -> list[int]:
        """The indices of the image's frames, which are kept until they are given to `release`."""
        frames = _split(image)
        pixels = [frame.tobytes() for frame in frames]
        shared = _overlap([self._frames[index].tobytes() for index in self._last], pixels)
        indices = self._last[len(self._last) - shared :]
        for place in range(shared, self.depth):
            repeated = place > 0 and pixels[place] == pixels[place - 1]
            indices.append(indices[-1] if repeated else self._store(frames[place]))
        np.add.at(self._users, indices, 1)
        self._last = indices
        return indices

    def _store(self, frame: np.ndarray) -> int:
        if not self._free:
            self._free.append(self._touched)
            self._touched += 1
        self._frames[self._free[-1]] = frame
        return self._free.pop()

    def release(self, indices: np.ndarray) -> None:
        np.subtract.at(self._users, indices, 1)
        self._free.extend(index for index in dict.fromkeys(indices.tolist()) if not self._users[index])

    def images(self, indices: np.ndarray) -> np.ndarray:
        """[..., depth] -> [..., *the image's shape]."""
        if self._axis == 0:
            return self._frames[indices]
        images = np.empty((*indices.shape[:-1], *self._shape), self.dtype)
        for place in range(self.depth):
            images[..., place] = self._frames[indices[..., place]]
        return images

    def state_dict(self) -> dict[str, Any]:
        used = {"frames": self._frames[: self._touched], "users": self._users[: self._touched]}
        return {**used, "free": np.array(self._free, int), "last": list(self._last)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.make_room(len(state["frames"]))
        self._touched, self._free, self._last = len(state["frames"]), state["free"].tolist(), list(state["last"])
        self._frames[: self._touched], self._users[: self._touched] = state["frames"], state["users"]


class StackColumn(Column):
    """Images as the indices of their frames in a pool. Of the two columns that share one, the first is its `owner`."""

    def __init__(self, example: np.ndarray, capacity: int, pool: FramePool, owner: bool) -> None:
        super().__init__(np.zeros(pool.depth, np.int32), capacity)
        self._shape, self._pool, self._owner, self._filled = example.shape, pool, owner, 0
        self.nbytes += pool.nbytes if owner else 0

    def allocate(self) -> None:
        super().allocate()
        self._pool.allocate()

    def checked(self, value: ArrayLike) -> np.ndarray:
        array = super().checked(value)
        if not np.can_cast(array.dtype, self._pool.dtype, "same_kind" if array.dtype.kind == "f" else "safe"):
            raise UsageError(f"This replay buffer holds images of {self._pool.dtype}, so it cannot take {array.dtype}.")
        self._pool.make_room(2 * self._pool.depth)
        return array.astype(self._pool.dtype, copy=False)

    def write(self, slot: int, array: np.ndarray) -> None:  # type: ignore[override]
        indices = self._pool.put(array)
        if slot < self._filled:
            self._pool.release(self._rows[slot])
        self._rows[slot], self._filled = indices, max(self._filled, slot + 1)

    def read(self, slots: np.ndarray) -> np.ndarray:
        return self._pool.images(super().read(slots))

    def state_dict(self, filled: int) -> dict[str, Any]:
        return {**super().state_dict(filled), "pool": self._pool.state_dict() if self._owner else None}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._filled = len(state["rows"])
        if self._owner:
            self._pool.load_state_dict(state["pool"])
