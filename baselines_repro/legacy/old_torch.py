"""Importing this makes PyTorch take what it took from release 0.4 to 1.7, for projects that pair it with Baselines."""

import collections
import collections.abc
import functools
import math
import pickle
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from baselines_repro.legacy.callers import caller, is_users

_Function = Callable[..., Any]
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


def _loading_objects(load: _Function) -> _Function:
    """Projects save whole networks and their normalisers, and open them as they would with `pickle.load`."""

    def old_load(f: Any, *args: Any, **kwargs: Any) -> Any:
        by_user = is_users(caller().f_code.co_filename)
        if by_user and not args and kwargs.get("map_location") is None and not torch.cuda.is_available():
            kwargs["map_location"] = "cpu"  # The agents that projects ship were saved from a GPU.
        if "weights_only" in kwargs or not by_user:
            return load(f, *args, **kwargs)
        start = f.tell() if hasattr(f, "tell") else None
        try:
            return load(f, *args, **kwargs)
        except pickle.UnpicklingError:
            if start is not None:
                f.seek(start)
        warnings.warn(
            f"{getattr(f, 'name', f)} holds more than weights, so torch.load may run code from it, as it always did. "
            "To forbid that, set TORCH_FORCE_WEIGHTS_ONLY_LOAD=1.",
            stacklevel=2,
        )
        return load(f, *args, **kwargs, weights_only=False)

    return old_load


# The owner, its functions, and what makes the old one of each.
_CHANGED: list[tuple[Any, tuple[str, ...], Callable[[_Function], _Function]]] = [
    (torch, ("load",), _loading_objects),
    (torch, ("masked_select",), _taking_byte_masks),
    (torch.Tensor, ("masked_fill", "masked_fill_", "masked_scatter_", "masked_select"), _taking_byte_masks),
    (torch.Tensor, ("__sub__", "__rsub__"), _subtracting_masks),
    (torch.Tensor, ("multinomial",), _drawing_one),
    (torch.nn.Module, ("zero_grad",), _keeping_gradients),
    (torch.optim.Optimizer, ("zero_grad",), _keeping_gradients),
]


def _restore() -> None:
    for owner, names, make_old in _CHANGED:
        for name in names:
            setattr(owner, name, functools.wraps(todays := getattr(owner, name))(make_old(todays)))
    for name, function in {"symeig": _symeig, "solve": _solve, "gesv": _solve, "potrf": _potrf}.items():
        setattr(torch, name, function)
        setattr(torch.Tensor, name, function)
    torch.distributions.Distribution.set_default_validate_args(False)
    six = vars(torch)["_six"] = sys.modules["torch._six"] = ModuleType("torch._six")
    vars(six).update(
        container_abcs=collections.abc, inf=math.inf, int_classes=int, string_classes=(str, bytes), PY3=True
    )


_restore()
