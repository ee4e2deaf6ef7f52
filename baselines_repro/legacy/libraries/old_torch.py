"""Importing this makes PyTorch take what it took from release 0.4 to 1.7, for projects that pair it with Baselines."""

import collections
import collections.abc
import contextlib
import functools
import math
import pickle
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch

from baselines_repro.legacy.callers import caller, is_users
from baselines_repro.legacy.libraries import torch_devices

_Function = Callable[..., Any]
_DTYPES = [type(np.dtype(code)) for code in "?bBhilefd"]
_Eigen = collections.namedtuple("_Eigen", "eigenvalues eigenvectors")
_Solved = collections.namedtuple("_Solved", "solution LU")


def _symeig(input: torch.Tensor, eigenvectors: bool = False, upper: bool = True) -> _Eigen:
    values, vectors = torch.linalg.eigh(input, "U" if upper else "L")
    return _Eigen(values, vectors if eigenvectors else vectors.new_empty(0))


def _solve(input: torch.Tensor, A: torch.Tensor) -> _Solved:
    factors, pivots = torch.linalg.lu_factor(A)
    return _Solved(torch.linalg.lu_solve(factors, pivots, input), factors)


def _potrf(a: torch.Tensor, upper: bool = True) -> torch.Tensor:
    return torch.linalg.cholesky(a, upper=upper)


def _as_bytes(value: Any) -> Any:
    return value.byte() if getattr(value, "dtype", None) is torch.bool else value


def _subtracting_masks(subtract: _Function) -> _Function:
    """A comparison gave bytes, so `1 - (x > 0)` was its opposite."""
    return lambda tensor, other: subtract(_as_bytes(tensor), _as_bytes(other))


def _taking_byte_masks(method: _Function) -> _Function:
    def masked(input: torch.Tensor, mask: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
        return method(input, mask.bool() if mask.dtype is torch.uint8 else mask, *args, **kwargs)

    return masked


def _drawing_one(draw: _Function) -> _Function:
    return lambda tensor, num_samples=1, *args, **kwargs: draw(tensor, num_samples, *args, **kwargs)


def _keeping_gradients(zero_grad: _Function) -> _Function:
    """With zeros in place of None, an optimiser's momentum goes on moving the weights that a loss does not reach."""
    return lambda self, set_to_none=False: zero_grad(self, set_to_none)


def _stepping_unseen(start: _Function) -> _Function:
    """Before 1.5 an optimiser wrote to `data`, so a graph from before its step could still be differentiated."""

    @functools.wraps(start)
    def started(optimizer: torch.optim.Optimizer, *args: Any, **kwargs: Any) -> None:
        start(optimizer, *args, **kwargs)
        kept = contextlib.ExitStack()

        def keep_versions(*_: object) -> None:
            weights = tuple(weight for group in optimizer.param_groups for weight in group["params"])
            kept.enter_context(torch.autograd._unsafe_preserve_version_counter(weights))

        optimizer.register_step_pre_hook(keep_versions)
        optimizer.register_step_post_hook(lambda *_: kept.close())

    return started


def _taking_async(move: _Function) -> _Function:
    """`non_blocking` was called `async`."""
    return lambda *args, **kwargs: move(*args, **{key.replace("async", "non_blocking"): kwargs[key] for key in kwargs})


def _holder_of_data(path: str) -> Any:
    """What a file names, if that is NumPy's way to an array, a layer, or a class that the program has imported from
    the project or from us. Nothing is imported for a file, and no function of its choosing is called."""
    module_name, _, name = path.rpartition(".")
    found = getattr(sys.modules.get(module_name.replace("numpy.core", "numpy._core")), name, None)
    if module_name.partition(".")[0] == "numpy":
        return found if name in ("_reconstruct", "ndarray", "dtype", "scalar") else None
    if not isinstance(found, type):
        return None
    is_statistics = name.endswith("RunningMeanStd") and found.__module__.startswith("baselines_repro.")
    is_projects = is_users(getattr(sys.modules.get(found.__module__), "__file__", None) or "<frozen >")
    return found if issubclass(found, torch.nn.Module) or is_statistics or is_projects else None


def _loading_objects(load: _Function) -> _Function:
    """Projects save whole networks and their normalisers, which today's PyTorch opens only if told their classes."""

    def old_load(f: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_users(caller().f_code.co_filename):
            return load(f, *args, **kwargs)
        if not torch.cuda.is_available():  # The agents that projects ship were saved from a GPU.
            location, args = args[0] if args else kwargs.pop("map_location", None), args[1:]
            args = (torch_devices.on_cpu(location or "cpu"), *args)
        start, allowed = f.tell() if hasattr(f, "tell") else None, dict[str, Any]()
        while True:
            try:
                with torch.serialization.safe_globals([*_DTYPES, *((own, path) for path, own in allowed.items())]):
                    return load(f, *args, **kwargs)
            except pickle.UnpicklingError as error:
                named = re.search(r"GLOBAL ([\w.]+)", str(error))
                if "weights_only" in kwargs or not named or named[1] in allowed or not _holder_of_data(named[1]):
                    error.add_note("If you trust the file, set TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD=1.")
                    raise
                allowed[named[1]] = _holder_of_data(named[1])
            if start is not None:
                f.seek(start)

    return old_load


# The owner, its functions, and what makes the old one of each.
_CHANGED: list[tuple[Any, tuple[str, ...], Callable[[_Function], _Function]]] = [
    (torch, ("load",), _loading_objects),
    (torch, ("masked_select",), _taking_byte_masks),
    (torch.Tensor, ("masked_fill", "masked_fill_", "masked_scatter_", "masked_select"), _taking_byte_masks),
    (torch.Tensor, ("__sub__", "__rsub__"), _subtracting_masks),
    (torch.Tensor, ("cuda",), _taking_async),
    (torch.Tensor, ("multinomial",), _drawing_one),
    (torch.nn.Module, ("zero_grad",), _keeping_gradients),
    (torch.optim.Optimizer, ("zero_grad",), _keeping_gradients),
    (torch.optim.Optimizer, ("__init__",), _stepping_unseen),
]


def _restore() -> None:
    for owner, names, make_old in _CHANGED:
        for name in names:
            setattr(owner, name, functools.wraps(todays := getattr(owner, name))(make_old(todays)))
    for name, function in {"symeig": _symeig, "solve": _solve, "gesv": _solve, "potrf": _potrf}.items():
        setattr(torch, name, function)
        setattr(torch.Tensor, name, function)
    if not torch.cuda.is_available():
        torch_devices.restore()
    torch.distributions.Distribution.set_default_validate_args(False)
    six = vars(torch)["_six"] = sys.modules["torch._six"] = ModuleType("torch._six")
    vars(six).update(
        container_abcs=collections.abc, inf=math.inf, int_classes=int, string_classes=(str, bytes), PY3=True
    )


_restore()
