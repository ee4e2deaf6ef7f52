"""Telling whether anyone has changed the code that a shortcut through an environment would skip.

Nothing is compared with an earlier state, because a patch may be older than any that we could have kept. A function
is stock if it is found under the name, and in the place, where a package that we know defined it.
"""

import functools
import itertools
import operator
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

_PACKAGES = frozenset({"baselines_repro", "gymnasium", "mujoco", "ale_py"})
_ALIASES = {"Wrapper._step": "Adapter.step", "Wrapper._reset": "Adapter.reset"}
_UNUSED = frozenset({"render"})  # No shortcut is taken through a task that draws itself at each step.
_DECORATORS = (staticmethod, classmethod, type(functools.cache(len)))


def is_unpatched(instance: object, *methods: str, kind: type | None = None) -> bool:
    """Whether these methods are stock, and so are the methods, properties and module functions that they lead to.

    A change counts on the instance, or on any class that it inherits from. `kind` is taken for its class, if given.
    """
    key = (kind or type(instance), methods)
    code = _known.get(key)
    if code is None or code.has_changed():
        code = _known[key] = _Code(*key)
    return code.is_stock and vars(instance).keys().isdisjoint(code.methods)


class _Code:
    """All that some methods of a class can run, as far as the names in their code tell."""

    def __init__(self, kind: type, methods: tuple[str, ...]) -> None:
        self.methods: set[str] = set()
        self.is_stock = True
        self._classes = kind.__mro__[:-1]
        self._members = [vars(owner).values() for owner in self._classes]
        self._modules: list[dict[str, object]] = []
        self._globals: list[str] = []  # A name in each of those modules.
        self._seen: set[FunctionType] = set()
        for name in methods:
            self._follow_method(name)
        self._fingerprint = self._present()

    def has_changed(self) -> bool:
        """It takes microseconds, where following the names again would take a millisecond."""
        present = self._present()
        return len(present) != len(self._fingerprint) or not all(map(operator.is_, present, self._fingerprint))

    def _present(self) -> list[object]:
        return [*itertools.chain(*self._members), *map(dict.get, self._modules, self._globals)]

    def _follow_method(self, name: str) -> None:
        for owner in self._classes:  # All of them, for `super()`.
            if not _is_code(member := vars(owner).get(name)):
                continue
            function = _undecorated(member)
            if type(function) is FunctionType and _is_defined_as(function, owner, name):
                self.methods.add(name)
                self._follow(function, is_method=True)
            elif _package(type(member)) not in _PACKAGES:  # Otherwise it is their descriptor of some data.
                self.is_stock = False

    def _follow_global(self, module: dict[str, object], name: str) -> None:
        if not _is_code(module.get(name)):
            return
        self._modules.append(module)
        self._globals.append(name)
        function = _undecorated(module[name])
        package = _package(function)
        if getattr(function, "__name__", None) != name or package not in _PACKAGES | sys.stdlib_module_names:
            self.is_stock = False
        elif type(function) is FunctionType and package in _PACKAGES:
            self._follow(function, is_method=False)

    def _follow(self, function: FunctionType, is_method: bool) -> None:
        if function in self._seen:
            return
        self._seen.add(function)
        names, home = set(_names_in(function.__code__)) - _UNUSED, function.__globals__
        imported = [vars(own) for own in map(home.get, names) if type(own) is ModuleType and _package(own) in _PACKAGES]
        for name in names:
            if is_method:
                self._follow_method(name)
            for module in (home, *imported):
                self._follow_global(module, name)


_known: dict[tuple[type, tuple[str, ...]], _Code] = {}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_code(value: object) -> bool:
    return not isinstance(value, type) and (callable(value) or hasattr(type(value), "__get__"))


def _undecorated(value: object) -> object:
    """A user's own decorator stays on, since it is the patch."""
    while type(value) in _DECORATORS:
        value = value.__wrapped__  # type: ignore[attr-defined]
    return value.fget if type(value) is property else value


def _is_defined_as(function: FunctionType, owner: type, name: str) -> bool:
    """The launcher gives the old gym's methods a second name, with an underscore."""
    place = f"{owner.__qualname__}.{name}"
    is_at_home = function.__globals__.get("__name__") == owner.__module__ and _package(owner) in _PACKAGES
    return is_at_home and function.__code__.co_qualname in (place, place.replace("._", "."), _ALIASES.get(place))


def _package(value: object) -> str:
    """A function's is read from its globals, because `functools.wraps` copies `__module__`."""
    if type(value) is FunctionType:
        module = value.__globals__.get("__name__")
    else:
        module = value.__name__ if type(value) is ModuleType else getattr(value, "__module__", None)
    return str(module).partition(".")[0]
