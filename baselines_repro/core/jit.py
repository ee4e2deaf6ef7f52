"""Compiling the few functions that run between two steps of a simulator.

The simulator evicts NumPy from the processor's caches, so that each NumPy call costs several microseconds, and a step
would need dozens. One call of a compiled function does the same work.
"""

import functools
import inspect
import types
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


@functools.cache
def compiled(function: F, *helpers: Callable[..., Any]) -> F:
    """The function under Numba, which is imported only now. `helpers` are the functions of ours that it calls."""
    import numba

    for helper in helpers:
        _make_callable(helper)
    # Numba keeps machine code under this name until the function's own file changes, and does not watch others.
    own = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    own.__qualname__ += f"_{zlib.crc32(''.join(map(inspect.getsource, helpers)).encode()):x}"
    jit: Any = functools.partial(numba.njit, own, error_model="numpy")
    try:
        return jit(cache=True)
    except RuntimeError:  # No folder is writable.
        return jit()


@functools.cache
def _make_callable(helper: Callable[..., Any]) -> None:
    import numba.extending

    numba.extending.register_jitable(error_model="numpy")(helper)
