"""What the stand-ins from `read_pickle` stand for: spaces, functions, statistics and plain settings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from baselines_repro.core.checkpoints.pickles import StandIn, as_array, as_dtype

# Values that share their parts can be tiny in a file, and of any size once each part is written out.
_MOST_PARTS = 10_000
_ARRAYS = ("scalar", "_reconstruct", "_create_array", "_frombuffer")


class Function(NamedTuple):
    """A function that was pickled with its code, which is never run."""

    file: str
    closure: dict[str, Any]
    bytecode: Any
    constants: Any


def as_function(value: object) -> Function | None:
    match value:
        case StandIn(name="_fill_function", arguments=(StandIn(arguments=(code, *_)), {"closure_values": values})):
            pass
        case StandIn(name="_fill_function", arguments=(StandIn(arguments=(code, *_)), _, *_, values)):
            pass  # cloudpickle before 0.5
        case StandIn(name="_create_function", arguments=(code, _, _, _, cells, *_)):
            values = [cell.arguments[0] for cell in cells or ()]
        case _:
            return None
    file = next(part for part in code.arguments if isinstance(part, str) and part)
    closure = dict(zip(code.arguments[-2], values or (), strict=False))
    # The numbers that come first are more in later Pythons.
    bytecode, constants, *_ = (part for part in code.arguments if not isinstance(part, int))
    return Function(file.replace("\\", "/"), closure, bytecode, constants)


def name_of(value: object) -> tuple[str, str]:
    """The module and name of a class or function. The module is "" for a class that was pickled with its code."""
    if isinstance(value, type) and issubclass(value, StandIn):
        return value.module, value.name
    match value:
        case StandIn(name="_rehydrate_skeleton_class", arguments=(StandIn(arguments=parts), *_)):
            return "", next(part for part in parts if isinstance(part, str))
        case StandIn(name="_create_type" | "_make_skeleton_class", arguments=(_, str(name), *_)):
            return "", name
    return "", "function" if as_function(value) else getattr(value, "name", "") or "object"


def as_space(value: object) -> spaces.Space:
    """Gymnasium's twin of one of gym's spaces."""
    match value:
        case StandIn(name="Box", state={"low": low, "high": high, **state}):
            dtype = as_dtype(state["dtype"]) if isinstance(state.get("dtype"), StandIn) else np.dtype(np.float32)
            return spaces.Box(as_array(low).astype(dtype), as_array(high).astype(dtype), dtype=dtype.type)
        case StandIn(name="Discrete" | "MultiBinary" as kind, state={"n": n}):
            return getattr(spaces, kind)(int(as_array(n)))
        case StandIn(name="MultiDiscrete", state={"nvec": sizes}):
            return spaces.MultiDiscrete(as_array(sizes))
        case StandIn(name="Dict", state={"spaces": dict(parts)}) if all(own.name != "Dict" for own in parts.values()):
            return spaces.Dict([(key, as_space(part)) for key, part in parts.items()])
    raise ValueError(f"a space of the kind {name_of(value)[1]}")


def as_statistics(value: StandIn | None) -> dict[str, Any] | None:
    """A RunningMeanStd, as its `state_dict`."""
    if value is None:
        return None
    moments = {name: as_array(value.state[name]).astype(float) for name in ("mean", "var")}
    if moments["mean"].shape != moments["var"].shape:
        raise ValueError("means and variances of different shapes")
    return moments | {"count": float(as_array(value.state["count"]))}


def as_plain(value: object, budget: Iterator[int] | None = None) -> Any:
    """As our own files hold a setting. TensorFlow's functions are taken for activations, and other code is dropped."""
    budget = budget or iter(range(_MOST_PARTS))
    if next(budget, None) is None:
        raise ValueError(f"a setting of more than {_MOST_PARTS:,} parts")
    match value:
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [as_plain(item, budget) for item in value]
        case tuple():
            return tuple(as_plain(item, budget) for item in value)
        case dict():
            return {as_plain(key, budget): as_plain(item, budget) for key, item in value.items()}
        case StandIn(name=name) if name in _ARRAYS:
            return array if (array := as_array(value)).ndim else array.item()
    module, name = name_of(value)
    return {"activation": name} if module.startswith("tensorflow") else {"not saved": name}
