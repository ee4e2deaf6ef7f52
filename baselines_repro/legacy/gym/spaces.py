"""`gym.spaces` is Gymnasium's, taught the old ways when this module is imported.

Subclasses would not do: scripts ask `type(space) == spaces.Box` of spaces that tasks and our own wrappers have made.
"""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple
from gymnasium.spaces.utils import flatdim, flatten, flatten_space, unflatten

from baselines_repro.legacy.gym import prng, seeding

__all__ = [
    "Box",
    "Dict",
    "Discrete",
    "MultiBinary",
    "MultiDiscrete",
    "Space",
    "Tuple",
    "flatdim",
    "flatten",
    "flatten_space",
    "unflatten",
]


def _replaces(kind: type, name: str) -> Callable[[Callable[..., Any]], None]:
    """Make a function a method. Its first argument is the method that it replaces."""

    def replace(function: Callable[..., Any]) -> None:
        original = getattr(kind, name)
        setattr(kind, name, lambda self, *args, **kwargs: function(original, self, *args, **kwargs))

    return replace


@_replaces(Box, "__init__")
def _make_box(
    original: Any, box: Any, low: Any, high: Any, shape: Any = None, dtype: Any = np.float32, seed: Any = None
) -> None:
    """Bounds may be lists, reversed, or beyond what the dtype holds."""
    if shape is None and {type(low), type(high)} <= {int, float}:
        shape = (1,)
    low, high = np.asarray(low), np.asarray(high)
    if dtype is None:
        dtype = np.uint8 if np.all(high == 255) else np.float32
    if shape is None:
        shape = np.broadcast_shapes(low.shape, high.shape)
    original(box, 0, 0, tuple(map(int, np.atleast_1d(shape))), dtype, seed)
    box.low, box.bounded_below = _bound(low, box)
    box.high, box.bounded_above = _bound(high, box)


def _bound(given: np.ndarray, box: Any) -> tuple[np.ndarray, np.ndarray]:
    """The bound in the box's shape and dtype, and where it is finite."""
    given = np.broadcast_to(given, box.shape)
    with np.errstate(over="ignore", invalid="ignore"):
        bound = given.astype(box.dtype, order="C")
    if box.dtype.kind not in "iu":
        return bound, np.isfinite(bound)
    limits = np.iinfo(box.dtype)
    bound[given <= limits.min], bound[given >= limits.max] = limits.min, limits.max
    return bound, np.isfinite(given.astype(float))


@_replaces(Discrete, "__init__")
def _make_discrete(original: Any, space: Any, n: Any, *args: Any, **kwargs: Any) -> None:
    original(space, int(n), *args, **kwargs)
    space.n, space.start = int(space.n), int(space.start)


@_replaces(Discrete, "sample")
def _sample_discrete(original: Any, space: Any, *args: Any, **kwargs: Any) -> int:
    return int(original(space, *args, **kwargs))


@_replaces(MultiDiscrete, "__init__")
def _make_multi_discrete(original: Any, space: Any, nvec: Any, *args: Any, **kwargs: Any) -> None:
    """Until 0.9.5 it took a [lowest, highest] for each choice, which no count of 0 or less can be mistaken for."""
    nvec = np.asarray(nvec)
    if nvec.ndim == 2 and nvec.shape[1] == 2 and nvec[:, 0].min() <= 0:
        space.low, space.high = nvec.T
        space.num_discrete_space, nvec, kwargs["start"] = len(nvec), space.high - space.low + 1, space.low
    original(space, nvec, *args, **kwargs)


@_replaces(MultiBinary, "__init__")
def _make_multi_binary(original: Any, space: Any, n: Any, *args: Any, **kwargs: Any) -> None:
    original(space, np.asarray(n).tolist(), *args, **kwargs)


@_replaces(Dict, "__init__")
def _make_dict(original: Any, space: Any, *args: Any, **kwargs: Any) -> None:
    original(space, *args, **kwargs)
    space.spaces = OrderedDict(space.spaces)


@_replaces(Dict, "sample")
def _sample_dict(original: Any, space: Any, *args: Any, **kwargs: Any) -> OrderedDict:
    return OrderedDict(original(space, *args, **kwargs))


def _box_contains(box: Any, x: Any) -> bool:
    """Whatever the dtype."""
    x = np.asarray(x)
    return bool(x.shape == box.shape and np.all(x >= box.low) and np.all(x <= box.high))


def _discrete_contains(space: Any, x: Any) -> bool:
    is_whole = isinstance(x, int) or (isinstance(x, np.generic | np.ndarray) and x.dtype.kind in "iu" and not x.shape)
    return is_whole and space.start <= int(x) < space.start + space.n


def _seed(space: Any, seed: int | None = None) -> list[int]:
    space.np_random, seed = seeding.np_random(seed)
    return [seed]


def _seed_parts(space: Any, seed: int | None = None) -> list[int]:
    """Each part gets the same seed, so equal parts sample alike."""
    parts: Any = space.spaces.values() if isinstance(space, Dict) else space.spaces
    return [used for part in parts for used in part.seed(seed)]


def _generator(space: Any) -> Any:
    if space._np_random is None and prng._in_use:
        return prng.np_random
    if space._np_random is None:
        _seed(space)
    return space._np_random


_SHAPE = property(lambda space: space._shape, lambda space, shape: setattr(space, "_shape", shape))
_OLD_WAYS: dict[type, dict[str, Any]] = {
    Space: {
        "seed": _seed,
        "np_random": property(_generator, lambda space, generator: setattr(space, "_np_random", generator)),
        "shape": _SHAPE,
        **dict.fromkeys(["_shape", "dtype", "_np_random"]),  # For subclasses that never call __init__.
    },
    Box: {"shape": _SHAPE, "contains": _box_contains},
    Discrete: {"contains": _discrete_contains},
    MultiDiscrete: {"shape": _SHAPE},
    MultiBinary: {"shape": _SHAPE},
    Dict: {"seed": _seed_parts},
    Tuple: {"seed": _seed_parts},
}
for _kind, _attributes in _OLD_WAYS.items():
    for _name, _value in _attributes.items():
        setattr(_kind, _name, _value)
