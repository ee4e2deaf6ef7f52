"""Telling whether a user has replaced a method, in which case a fast path must give way and call it."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_OURS = __name__.partition(".")[0]


def _package_of(method: object) -> str:
    """Where its code was written. `__module__` would not do, since `functools.wraps` copies that."""
    package = getattr(method, "__globals__", {}).get("__name__", "").partition(".")[0]
    return _package_of(getattr(method, "__wrapped__", None)) if package == "contextlib" else package


def is_stock(instance: object, base: type, *methods: str) -> bool:
    """Whether these methods are the ones that `base` was written with."""
    package = base.__module__.partition(".")[0]
    return all(
        getattr(getattr(instance, name, None), "__func__", None) is (own := getattr(base, name))
        and _package_of(own) == package
        for name in methods
    )


class StockMethods:
    """`is_stock` for every step of a task: it takes a sixth as long, and is as a rule true."""

    def __init__(self, base: type, *methods: str) -> None:
        self._base, self._methods, self._read = base, methods, operator.attrgetter(*methods)
        is_unpatched = all(_package_of(getattr(base, name)) == _OURS for name in methods)
        self._own = self._read(base) if is_unpatched else None

    def are_in(self, instance: object) -> bool:
        if self._own is None:
            return is_stock(instance, self._base, *self._methods)
        return self._read(type(instance)) == self._own and vars(instance).keys().isdisjoint(self._methods)


def is_replaced(owner: object, *methods: str) -> bool:
    """Whether any of these methods has a user's code: on the instance, in a subclass, or on one of our classes."""
    holders = owner.__mro__[:-1] if isinstance(owner, type) else (owner, *type(owner).__mro__[:-1])
    for members in map(vars, holders):
        for name in methods:
            if name in members and _package_of(members[name]) != _OURS:
                return True
    return False


@dataclass(frozen=True)
class Override(Generic[_Parameters, _Result]):
    """A way through the methods that a user can replace. It is true while that is needed, which can change mid-run."""

    call: Callable[_Parameters, _Result]
    is_needed: Callable[[], bool]

    def __bool__(self) -> bool:
        return self.is_needed()

    def __call__(self, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        return self.call(*args, **kwargs)
