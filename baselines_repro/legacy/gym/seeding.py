"""`gym.utils.seeding`: a seed gives the same numbers as it did in gym 0.9 to 0.21."""

import hashlib
import os
from numbers import Integral
from typing import Any

import numpy as np

from baselines_repro.legacy.gym import error


class RandomState(np.random.RandomState):
    """NumPy's old generator, with the names by which Gymnasium's tasks and our wrappers use the new one."""

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        low, high = (0, low) if high is None else (low, high)
        return self.randint(low, high + endpoint, size, dtype)

    @property
    def bit_generator(self) -> Any:
        return self._bit_generator

    def __reduce__(self) -> Any:
        return type(self), (), self.get_state(legacy=False)  # NumPy's own would make the base class.


def np_random(seed: int | None = None) -> tuple[RandomState, int]:
    """A generator, and the seed that it was made from."""
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise error.Error(f"A seed is a whole number from 0 up, or None, but this one is {seed!r}.")
    seed = create_seed(seed)
    return RandomState(_int_list_from_bigint(hash_seed(seed))), seed


def hash_seed(seed: int | None = None, max_bytes: int = 8) -> int:
    """Spread neighbouring seeds apart."""
    text = str(create_seed(max_bytes=max_bytes) if seed is None else seed)
    return _bigint_from_bytes(hashlib.sha512(text.encode()).digest()[:max_bytes])


def create_seed(a: int | str | None = None, max_bytes: int = 8) -> int:
    """A seed of at most `max_bytes` from a number, a text or, given neither, the operating system."""
    if a is None:
        return _bigint_from_bytes(os.urandom(max_bytes))
    if isinstance(a, str):
        return _bigint_from_bytes((a.encode() + hashlib.sha512(a.encode()).digest())[:max_bytes])
    if not isinstance(a, Integral):
        raise error.Error(f"A seed is made from a whole number or a text, not from {a!r}.")
    return int(a) % 256**max_bytes


def _bigint_from_bytes(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _int_list_from_bigint(bigint: int) -> list[int]:
    return [(bigint >> shift) % 2**32 for shift in range(0, max(bigint.bit_length(), 1), 32)]


_seed = create_seed  # Its name until 0.9.5.
