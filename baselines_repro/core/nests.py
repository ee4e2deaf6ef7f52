"""Nests: dictionaries and tuples, nested to any depth, as Dict and Tuple observations are.

The leaves may be arrays, tensors, spaces or anything else, and a lone leaf is a nest too. A nest's structure is known
only at run time, so these functions take any object, and the caller knows the type of the result.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

Leaf = TypeVar("Leaf")
NestOf: TypeAlias = Leaf | dict[str, Any] | tuple[Any, ...]
Nest: TypeAlias = NestOf[np.ndarray]


def is_nested(nest: object) -> bool:
    return isinstance(nest, dict | tuple)


def map_nest(function: Callable[..., Any], nest: object, *others: Any) -> Any:
    """Apply `function` leaf by leaf. The first nest decides what a leaf is."""
    if isinstance(nest, dict):
        return {key: map_nest(function, nest[key], *(other[key] for other in others)) for key in nest}
    if isinstance(nest, tuple):
        return tuple(map_nest(function, *parts) for parts in zip(nest, *others, strict=True))
    return function(nest, *others)


def have_same_parts(nest: object, other: Any) -> bool:
    if isinstance(nest, dict):
        same_keys = isinstance(other, dict) and nest.keys() == other.keys()
        return same_keys and all(have_same_parts(nest[key], other[key]) for key in nest)
    if isinstance(nest, tuple):
        return isinstance(other, tuple) and len(nest) == len(other) and all(map(have_same_parts, nest, other))
    return not isinstance(other, dict | tuple)


def named_leaves(nest: object, name: str) -> dict[str, Any]:
    """The leaves by path ("observations/camera"), in an order that does not depend on the dictionaries' own."""
    if isinstance(nest, dict):
        children = sorted(nest.items(), key=lambda item: str(item[0]))
    elif isinstance(nest, tuple):
        children = list(enumerate(nest))
    else:
        return {name: nest}
    return {path: leaf for key, child in children for path, leaf in named_leaves(child, f"{name}/{key}").items()}


def leaves_by_key(nest: object) -> dict[str, Any]:
    """The leaves by the keys that users write, such as "arm/joints". A lone leaf has the empty key."""
    return {path[1:]: leaf for path, leaf in named_leaves(nest, "").items()}


def leaves(nest: object) -> list[Any]:
    """In the order of `named_leaves`."""
    if isinstance(nest, dict):
        return [leaf for key in sorted(nest, key=str) for leaf in leaves(nest[key])]
    return [leaf for child in nest for leaf in leaves(child)] if isinstance(nest, tuple) else [nest]


def nest_from_leaves(like: object, named: Mapping[str, object], name: str) -> Any:
    """The inverse of `named_leaves`."""
    if isinstance(like, dict):
        return {key: nest_from_leaves(child, named, f"{name}/{key}") for key, child in like.items()}
    if isinstance(like, tuple):
        return tuple(nest_from_leaves(child, named, f"{name}/{index}") for index, child in enumerate(like))
    return named[name]
