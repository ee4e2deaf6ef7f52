"""Dict and Tuple observations: dictionaries and tuples, nested to any depth, with arrays or tensors as leaves."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

Nest: TypeAlias = np.ndarray | dict[str, Any] | tuple[Any, ...]


def is_nested(nest: Nest) -> bool:
    return isinstance(nest, dict | tuple)


def map_nest(function: Callable[..., Any], nest: Nest, *others: Nest) -> Nest:
    """Apply `function` leaf by leaf. The first nest decides what a leaf is."""
    if isinstance(nest, dict):
        return {key: map_nest(function, nest[key], *(other[key] for other in others)) for key in nest}
    if isinstance(nest, tuple):
        return tuple(map_nest(function, *parts) for parts in zip(nest, *others, strict=True))
    return function(nest, *others)


def have_same_parts(nest: Nest, other: Nest) -> bool:
    if isinstance(nest, dict):
        same_keys = isinstance(other, dict) and nest.keys() == other.keys()
        return same_keys and all(have_same_parts(nest[key], other[key]) for key in nest)
    if isinstance(nest, tuple):
        return isinstance(other, tuple) and len(nest) == len(other) and all(map(have_same_parts, nest, other))
    return not isinstance(other, dict | tuple)


def named_leaves(nest: Nest, name: str) -> dict[str, Any]:
    """The leaves by path ("observations/camera"), in an order that does not depend on the dictionaries' own."""
    if isinstance(nest, dict):
        children = sorted(nest.items(), key=lambda item: str(item[0]))
    elif isinstance(nest, tuple):
        children = list(enumerate(nest))
    else:
        return {name: nest}
    return {path: leaf for key, child in children for path, leaf in named_leaves(child, f"{name}/{key}").items()}


def leaves(nest: Nest) -> list[Any]:
    """In the order of `named_leaves`."""
    if isinstance(nest, dict):
        return [leaf for key in sorted(nest, key=str) for leaf in leaves(nest[key])]
    return [leaf for child in nest for leaf in leaves(child)] if isinstance(nest, tuple) else [nest]


def nest_from_leaves(like: Nest, named: Mapping[str, Any], name: str) -> Nest:
    """The inverse of `named_leaves`."""
    if isinstance(like, dict):
        return {key: nest_from_leaves(child, named, f"{name}/{key}") for key, child in like.items()}
    if isinstance(like, tuple):
        return tuple(nest_from_leaves(child, named, f"{name}/{index}") for index, child in enumerate(like))
    return named[name]
