"""An array that allows what NumPy 1 did, for the two places where Baselines' own tests and its users count on that."""

from typing import Any

import numpy as np


class LenientArray(np.ndarray):
    """One number converts with `float` whatever its shape, and `== []` is False."""

    __hash__ = None

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __eq__(self, other: Any) -> Any:
        return self.size == 0 if isinstance(other, list) and not other else super().__eq__(other)

    def __ne__(self, other: Any) -> Any:
        return np.logical_not(self == other)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else array.view(LenientArray)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))
