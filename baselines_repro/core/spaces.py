"""Observation and action spaces. Inside the package they are always Gymnasium's."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, leaves, map_nest

_LARGEST_SPACE = 2**24


def as_gymnasium(space: Any) -> Any:
    """Gymnasium's twin of one of gym's spaces; anything else is returned as it is."""
    if isinstance(space, Space):
        return space
    kinds = {kind.__name__ for kind in type(space).__mro__}
    if "Box" in kinds:
        return spaces.Box(space.low, space.high, dtype=space.dtype)
    if "Discrete" in kinds:
        return spaces.Discrete(space.n, start=getattr(space, "start", 0))
    if "MultiDiscrete" in kinds:
        return spaces.MultiDiscrete(space.nvec)
    if "MultiBinary" in kinds:
        return spaces.MultiBinary(space.n)
    if "Dict" in kinds:
        return spaces.Dict([(key, as_gymnasium(part)) for key, part in space.spaces.items()])
    if "Tuple" in kinds:
        return spaces.Tuple([as_gymnasium(part) for part in space.spaces])
    return space


def space_nest(space: Any) -> Nest:
    """A Dict or Tuple space as a nest of plain spaces, shaped like its observations."""
    if isinstance(space, spaces.Dict):
        return {key: space_nest(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(space_nest(part) for part in space)
    return space


def is_image(space: Any) -> bool:
    """Whether any part of the observation has a height, a width and channels."""
    return any(len(part.shape or ()) == 3 for part in leaves(space_nest(space)))


def as_batch(space: Any, observations: Any) -> tuple[Nest, bool]:
    """One observation or a batch of them -> (a batch, whether it was one observation)."""
    singles = []

    def batch_part(part: Any, values: Any) -> np.ndarray:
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
    return map_nest(batch_part, space_nest(space), observations), all(singles)


def short_name(space: Any) -> str:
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


def check_spaces_fit(policy: Any, env: Any, env_name: str) -> None:
    """Refuse an environment whose spaces differ in kind or size from a policy's."""
    for role in ("observation", "action"):
        expected, found = (short_name(as_gymnasium(getattr(owner, f"{role}_space"))) for owner in (policy, env))
        if expected != found:
            raise UsageError(
                f"The policy was made for the {role} space {expected}, but {env_name} has {found}. "
                "Use the task and wrappers that it was trained on."
            )


def describe_space(space: Any) -> dict[str, Any]:
    """A space as plain data; `space_from_description` is the inverse."""
    match space:
        case spaces.Box():
            return {"kind": "Box", "low": space.low, "high": space.high}
        case spaces.Discrete():
            return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            return {"kind": "MultiDiscrete", "nvec": space.nvec, "start": space.start}
        case spaces.MultiBinary():
            return {"kind": "MultiBinary", "n": space.n}
        case spaces.Dict():
            return {"kind": "Dict", "parts": [[key, describe_space(part)] for key, part in space.items()]}
        case spaces.Tuple():
            return {"kind": "Tuple", "parts": [describe_space(part) for part in space]}
    raise UsageError(f"The space {space} is not supported. Use Box, Discrete, MultiDiscrete or MultiBinary.")


def space_from_description(description: dict[str, Any]) -> Any:
    # A Box's bounds take room in a file, but these can claim any size.
    sizes = np.asarray(description.get("nvec", description.get("n", 0)), float)
    if (sizes.prod() if description.get("kind") == "MultiBinary" else sizes.sum()) > _LARGEST_SPACE:
        raise ValueError(f"a space of over {_LARGEST_SPACE:,} values")
    match description:
        case {"kind": "Box", "low": low, "high": high}:
            return spaces.Box(low, high, dtype=low.dtype)
        case {"kind": "Discrete", "n": n, "start": start}:
            return spaces.Discrete(n, start=start)
        case {"kind": "MultiDiscrete", "nvec": nvec, "start": start}:
            return spaces.MultiDiscrete(nvec, dtype=nvec.dtype, start=start)
        case {"kind": "MultiBinary", "n": n}:
            return spaces.MultiBinary(n)
        case {"kind": "Dict", "parts": parts}:
            return spaces.Dict([(key, space_from_description(part)) for key, part in parts])
        case {"kind": "Tuple", "parts": parts}:
            return spaces.Tuple([space_from_description(part) for part in parts])
    raise ValueError("unknown kind of space")
