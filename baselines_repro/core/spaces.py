"""Observation and action spaces. Inside the package they are always Gymnasium's."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import ArrayLike

from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.nests import Nest, NestOf, is_nested, leaves, leaves_by_key, map_nest

_LARGEST_SPACE = 2**24
# The shortest side of an image. A matrix of other numbers than bytes must be larger, since many are tables.
_LEAST_SIDE, _LEAST_SIDE_OF_MATRIX = 5, 16


class HasSpaces(Protocol):
    """An environment or a policy."""

    @property
    def observation_space(self) -> Space: ...

    @property
    def action_space(self) -> Space: ...


def as_gymnasium(space: Any) -> Space:
    """Gymnasium's twin of one of gym's spaces; anything else is returned as it is."""
    if isinstance(space, Space):
        return space
    kinds = {kind.__name__ for kind in type(space).__mro__}
    if "Box" in kinds:
        return spaces.Box(space.low, space.high, dtype=getattr(space, "dtype", None) or np.float32)
    if "Discrete" in kinds:
        return spaces.Discrete(space.n, start=getattr(space, "start", 0))
    if "MultiDiscrete" in kinds:
        return spaces.MultiDiscrete(space.nvec, dtype=getattr(space, "dtype", None) or np.int64)
    if "MultiBinary" in kinds:
        return spaces.MultiBinary(space.n)
    if "Dict" in kinds:
        return spaces.Dict([(key, as_gymnasium(part)) for key, part in space.spaces.items()])
    if "Tuple" in kinds:
        return spaces.Tuple([as_gymnasium(part) for part in space.spaces])
    return space


def space_nest(space: Space) -> NestOf[Space]:
    """A Dict or Tuple space as a nest of plain spaces, shaped like its observations."""
    if isinstance(space, spaces.Dict):
        return {key: space_nest(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(space_nest(part) for part in space)
    return space


def nest_space(nest: NestOf[Space]) -> Space:
    """The inverse of `space_nest`."""
    if isinstance(nest, dict):
        return spaces.Dict([(key, nest_space(part)) for key, part in nest.items()])
    return spaces.Tuple(map(nest_space, nest)) if isinstance(nest, tuple) else nest


def picture_axes(shape: Sequence[int]) -> tuple[int, int] | None:
    """Which two neighbouring axes are likeliest to be a height and a width: equal ones, or else the longest."""

    def likeness(first: int) -> tuple[bool, int]:
        shorter, longer = sorted(shape[first : first + 2])
        return shorter == longer >= _LEAST_SIDE, shorter

    first = max(range(len(shape) - 1), key=likeness, default=None)
    return None if first is None else (first, first + 1)


def is_picture(part: object) -> bool:
    """Whether this part of a Dict or Tuple is taken for an image, with its channels first, last or absent."""
    if not isinstance(part, spaces.Box) or (axes := picture_axes(part.shape)) is None:
        return False
    least = _LEAST_SIDE if len(part.shape) > 2 or part.dtype == np.uint8 else _LEAST_SIDE_OF_MATRIX
    return all(part.shape[axis] >= least for axis in axes)


def is_image(space: Space) -> bool:
    """Whether the observation has a height, a width and channels, or has an image among its parts."""
    parts = space_nest(space)
    return any(map(is_picture, leaves(parts))) if is_nested(parts) else len(space.shape or ()) == 3


def by_key(nest: object, settings: Mapping[Any, Any] | None, name: str) -> dict[str, tuple[Any, Any]]:
    """Each part with its setting or None, by path ("sensors/camera"). That of "sensors" is for all under it."""
    parts = leaves_by_key(nest)
    if not isinstance(settings, Mapping | None):
        raise UsageError(f"{name} must be a dictionary with some of the keys {', '.join(parts)}, not {settings!r}.")
    chosen: dict[str, Any] = dict.fromkeys(parts)
    for key, setting in sorted((settings or {}).items(), key=lambda item: len(str(item[0]))):
        under = [path for path in parts if f"{path}/".startswith(f"{key}/")]
        if not under:
            raise UsageError(
                f"{name} names {key!r}, which is not a part that it can be for. {suggestion(str(key), parts)}"
            )
        chosen |= dict.fromkeys(under, setting)
    return {path: (leaf, chosen[path]) for path, leaf in parts.items()}


def as_batch(space: Space, observations: Any) -> tuple[Nest, bool]:
    """One observation or a batch of them -> (a batch, whether it was one observation)."""
    singles = []

    def batch_part(part: Space, values: ArrayLike) -> np.ndarray:
        array = np.asarray(values)
        singles.append(array.shape == part.shape)
        if not singles[-1] and array.shape[1:] != part.shape:
            raise UsageError(
                f"The policy takes one observation of shape {part.shape} or a batch of them, but got shape "
                f"{array.shape}. Check that the task and its wrappers are those it was trained on."
            )
        return array[None] if singles[-1] else array

    if isinstance(observations, tuple) and len(observations) == 2 and not isinstance(space, spaces.Tuple):  # noqa: SIM102
        if isinstance(observations[1], dict):
            raise UsageError("This looks like Gymnasium's (observation, info) pair. Pass the observation alone.")
    parts = space_nest(space)
    if not is_nested(parts):
        if isinstance(observations, dict):
            raise UsageError(
                f"The policy takes one array, {short_name(space)}, not a dictionary. If it was trained on a Dict that "
                "was flattened, as `run` does to a Dict of vectors, pass "
                "gymnasium.spaces.flatten(env.observation_space, observation)."
            )
        return batch_part(space, observations), singles[0]
    try:
        if isinstance(observations, list | np.ndarray) and all(map(is_nested, observations)):  # A list of observations.
            observations = map_nest(lambda _, *own: np.array(own), parts, *observations)
        batch = map_nest(batch_part, parts, observations)
    except UsageError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        lacking = f" It lacks {error}." if isinstance(error, KeyError) else ""
        raise UsageError(f"The policy takes observations of {short_name(space)}, unlike this one.{lacking}") from None
    if len(rows := {len(part) for part in leaves(batch)}) > 1:
        raise UsageError(f"Each part of a batch of observations must have as many rows, not {sorted(rows)}.")
    return batch, any(singles)


def short_name(space: Space) -> str:
    """`Box(3,)` or `Discrete(2)`: the kind and size of a space, without its bounds."""
    if isinstance(space, spaces.Box):
        return f"Box{space.shape}"
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key}: {short_name(part)}' for key, part in sorted(space.items()))})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(map(short_name, space))})"
    if isinstance(space, spaces.MultiBinary):
        return f"MultiBinary{space.shape}"
    return str(space)


def check_spaces_fit(policy: HasSpaces, env: HasSpaces, env_name: str) -> None:
    """Refuse an environment whose spaces differ in kind or size from a policy's."""
    for role in ("observation", "action"):
        expected, found = (short_name(as_gymnasium(getattr(owner, f"{role}_space"))) for owner in (policy, env))
        if expected != found:
            raise UsageError(
                f"The policy was made for the {role} space {expected}, but {env_name} has {found}. "
                "Use the task and wrappers that it was trained on."
            )


def describe_space(space: Space) -> dict[str, Any]:
    """A space as plain data; `space_from_description` is the inverse."""
    match space:
        case spaces.Box():
            return {"kind": "Box", "low": space.low, "high": space.high}
        case spaces.Discrete():
            return {
                "kind": "Discrete",
                "n": int(space.n),
                "start": int(space.start),
                "dtype": np.dtype(space.dtype).name,
            }
        case spaces.MultiDiscrete():
            return {"kind": "MultiDiscrete", "nvec": space.nvec, "start": space.start}
        case spaces.MultiBinary():
            return {"kind": "MultiBinary", "n": space.n}
        case spaces.Dict():
            return {"kind": "Dict", "parts": [[key, describe_space(part)] for key, part in space.items()]}
        case spaces.Tuple():
            return {"kind": "Tuple", "parts": [describe_space(part) for part in space]}
    raise UsageError(f"The space {space} is not supported. Use Box, Discrete, MultiDiscrete or MultiBinary.")


def space_from_description(description: dict[str, Any]) -> Space:
    # A Box's bounds take room in a file, but these can claim any size.
    sizes = np.asarray(description.get("nvec", description.get("n", 0)), float)
    if (sizes.prod() if description.get("kind") == "MultiBinary" else sizes.sum()) > _LARGEST_SPACE:
        raise ValueError(f"a space of over {_LARGEST_SPACE:,} values")
    match description:
        case {"kind": "Box", "low": low, "high": high}:
            return spaces.Box(low, high, dtype=low.dtype)
        case {"kind": "Discrete", "n": n, "start": start}:
            dtype = description.get("dtype", "int64")  # Gymnasium takes another only since its release 1.2.
            return spaces.Discrete(n, start=start, **({} if dtype == "int64" else {"dtype": dtype}))
        case {"kind": "MultiDiscrete", "nvec": nvec, "start": start}:
            return spaces.MultiDiscrete(nvec, dtype=nvec.dtype, start=start)
        case {"kind": "MultiBinary", "n": n}:
            return spaces.MultiBinary(n)
        case {"kind": "Dict", "parts": parts}:
            return spaces.Dict([(key, space_from_description(part)) for key, part in parts])
        case {"kind": "Tuple", "parts": parts}:
            return spaces.Tuple([space_from_description(part) for part in parts])
    raise ValueError("unknown kind of space")
