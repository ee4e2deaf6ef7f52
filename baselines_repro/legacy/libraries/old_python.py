"""What Python 3.6 and its standard library took, and today's no longer do."""

import ast
import collections
import collections.abc
import importlib.machinery
import math
import numbers
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from baselines_repro.legacy.callers import is_users, supply
from baselines_repro.legacy.libraries.replacing import Function, replaces

_ArgSpec = collections.namedtuple("_ArgSpec", "args varargs keywords defaults")
# `async` was a name like any other until 3.7. Python 3.13 can no longer parse it as one.
_OLDEST_GRAMMAR = (3, 6) if sys.version_info < (3, 13) else (3, 7)


def parse(source: str | bytes, file: str = "<unknown>") -> ast.Module:
    try:
        return ast.parse(source, file)
    except SyntaxError as error:
        try:
            return ast.parse(source, file, feature_version=_OLDEST_GRAMMAR)
        except SyntaxError:
            raise error from None


def _machinery(machinery: Any) -> None:
    @replaces(importlib.machinery.SourceFileLoader, "source_to_code")
    def _compile(plain: Function, loader: Any, data: Any, path: Any, *args: Any, **options: Any) -> CodeType:
        try:
            return plain(loader, data, path, *args, **options)
        except SyntaxError:
            if not is_users(str(path)):
                raise
        return plain(loader, parse(data, str(path)), path, *args, **options)


def _inspect(inspect: Any) -> None:
    supply(inspect, getargspec=lambda func: _ArgSpec(*inspect.getfullargspec(func)[:4]))


def _random(random: Any) -> None:
    @replaces(random.Random, "sample")
    def _sample(sample: Function, generator: Any, population: Any, k: int, **options: Any) -> list[Any]:
        is_set = isinstance(population, collections.abc.Set)
        return sample(generator, tuple(population) if is_set else population, k, **options)

    @replaces(random.Random, "seed")
    def _seed(seed: Function, generator: Any, a: Any = None, version: int = 2) -> None:
        """One of NumPy's integers was a seed too."""
        seed(generator, int(a) if isinstance(a, numbers.Integral) else a, version)

    random.sample, random.seed = random._inst.sample, random._inst.seed


def _threading(threading: Any) -> None:
    threading.Thread.isAlive = threading.Thread.is_alive


PATCHES: dict[str, Callable[[Any], object]] = {
    "base64": lambda module: supply(module, encodestring=module.encodebytes, decodestring=module.decodebytes),
    "collections": lambda module: supply(module, **{name: getattr(module.abc, name) for name in module.abc.__all__}),
    "fractions": lambda module: supply(module, gcd=math.gcd),
    "importlib.machinery": _machinery,
    "inspect": _inspect,
    "random": _random,
    "threading": _threading,
    "time": lambda module: supply(module, clock=module.process_time),
}
