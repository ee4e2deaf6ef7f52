"""Compiling with Numba: the functions that run between two steps of a simulator, and the kernels of an update.

The simulator evicts NumPy from the processor's caches, so that each NumPy call costs several microseconds, and a step
would need dozens. One call of a compiled function does the same work.
"""

import contextlib
import functools
import inspect
import time
import types
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from baselines_repro.core import destinations

F = TypeVar("F", bound=Callable[..., Any])

_SECONDS_BETWEEN_TRIES, _MOST_TRIES = 0.1, 600


@functools.cache
def compiled(function: F, *helpers: Callable[..., Any], nogil: bool = False) -> F:
    """The function under Numba, which is imported only now. `helpers` are the functions of ours that it calls."""
    dispatcher = _dispatcher(function, helpers, nogil=nogil)
    if hasattr(dispatcher, "compile"):  # Otherwise Numba has been switched off.
        dispatcher.compile = _once_for_a_host(dispatcher)(dispatcher.compile)
    return dispatcher


def c_function(function: Callable[..., Any], signature: Any, *helpers: Callable[..., Any], **options: Any) -> Any:
    """The same for a function that kernels call by its `address`."""
    import numba

    dispatcher = _dispatcher(function, helpers)
    is_kept = hasattr(dispatcher, "stats") and dispatcher.stats.cache_path is not None
    with _once_for_a_host(dispatcher) if is_kept else contextlib.nullcontext():
        own = getattr(dispatcher, "py_func", dispatcher)
        return numba.cfunc(signature, cache=is_kept, error_model="numpy", **options)(own)


def _dispatcher(function: Any, helpers: tuple[Callable[..., Any], ...], **options: Any) -> Any:
    import numba

    for helper in helpers:
        _make_callable(helper)
    # Numba keeps machine code under this name until the function's own file changes, and does not watch others.
    own = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    enclosed = [getattr(cell.cell_contents, "__name__", cell.cell_contents) for cell in function.__closure__ or ()]
    own.__qualname__ += f"_{zlib.crc32(repr([*map(_source, helpers), *enclosed]).encode()):x}"
    jit: Any = functools.partial(numba.njit, own, error_model="numpy", **options)
    try:
        return jit(cache=True)
    except RuntimeError:  # No folder is writable.
        return jit()


@functools.cache
def _source(function: Callable[..., Any]) -> str:
    return inspect.getsource(function)


@functools.cache
def _make_callable(helper: Callable[..., Any]) -> None:
    import numba.extending

    numba.extending.register_jitable(error_model="numpy")(helper)


@contextlib.contextmanager
def _once_for_a_host(dispatcher: Any) -> Iterator[None]:
    """While one process compiles a function, the others wait, and then load what it has kept."""
    folder, source = dispatcher.stats.cache_path, Path(dispatcher.py_func.__code__.co_filename)
    name = dispatcher.py_func.__qualname__.replace("<", "").replace(">", "")
    if folder is None or any(Path(folder).glob(f"*.{name}-*.nbi")):
        yield
        return
    with source.open("rb") as file:
        for _ in range(_MOST_TRIES):
            if destinations.lock(file.fileno()):
                break
            time.sleep(_SECONDS_BETWEEN_TRIES)
        yield
