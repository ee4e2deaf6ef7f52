"""Saying what is wrong with an environment's output. Hot paths call this only when a cheap test has failed."""

import reprlib
import warnings
from collections.abc import Container, Mapping
from numbers import Number
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from baselines_repro.core import originals
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import map_nest
from baselines_repro.core.spaces import short_name, space_nest

PLAIN_REWARDS = frozenset({float, int, np.float64, np.float32, np.int64})
_WARNED_OF: set[str] = set()


def check_step_result(result: object) -> None:
    if not isinstance(result, tuple | list) or len(result) not in (4, 5):
        found = f"{len(result)} values" if isinstance(result, tuple | list) else reprlib.repr(result)
        raise UsageError(
            f"The environment's step returned {found}. Return (observation, reward, terminated, truncated, info), "
            "or (observation, reward, done, info)."
        )
    if result[-1] is not None and not isinstance(result[-1], Container):
        raise UsageError(
            f"The environment's step ended its values with {result[-1]!r}. Return info last, even if {{}}."
        )


def as_ending(ending: object) -> bool:
    try:
        return bool(ending)
    except ValueError:
        raise UsageError(
            f"The environment's step gave {reprlib.repr(ending)} for done. Return True or False."
        ) from None


def as_reward(reward: object, action_space: Space) -> Any:
    """NumPy 1 took an array of one number for that number, so old tasks often give their reward as one.

    A task for several agents, whose actions are a Tuple, may give a reward for each.
    """
    if isinstance(reward, Number):
        return reward
    array = _numbers(reward)
    agents = len(action_space) if isinstance(action_space, spaces.Tuple) else 1
    if array is not None and agents > 1 and array.shape == (agents,):
        return array
    if array is None or array.size != 1:
        raise UsageError(f"The environment's step gave the reward {reprlib.repr(reward)}. Return one number.")
    return array.item()


def kept_info(info: Mapping[str, Any]) -> dict[str, Any]:
    """A copy that lasts beyond the step, even if the task goes on to change the arrays in it."""
    return {key: value.copy() if isinstance(value, np.ndarray | list) else value for key, value in info.items()}


def check_observation(space: Space, observation: object, source: str, *, is_last: bool = False) -> None:
    """`source` is "reset" or "step". An episode's last observation may be a state past a Discrete space's."""
    if fault := _fault(space, observation, is_last):
        raise UsageError(f"The environment's {source} gave {fault}. Correct one of them.")
    check_whole(space, observation)


def check_whole(space: Space, observations: object) -> None:
    """Refuse an observation, or a batch, that would change on being stored as its space's integers.

    The originals stored it all the same, and published results rest on that. With their values, this only warns.
    """
    map_nest(_check_whole, space_nest(space), observations)


def _check_whole(part: Space, values: object) -> None:
    if part.dtype is None or part.dtype.kind not in "biu" or getattr(values, "dtype", None) == part.dtype:
        return
    if (array := _numbers(values)) is None:
        return
    with np.errstate(invalid="ignore"):
        changed = array[array.astype(part.dtype) != array]
    if not changed.size:
        return
    fault = f"the {part.dtype} of its observation_space, {short_name(part)}, cannot hold"
    advice = "Give the space a dtype that can, such as float32, in the task or the wrapper that changes observations."
    if not (originals.in_force() and isinstance(part, spaces.Box)):
        raise UsageError(f"The environment gave an observation with the value {changed[0]}, which {fault}. {advice}")
    if fault not in _WARNED_OF:
        _WARNED_OF.add(fault)
        warnings.warn(
            f"The environment gives values such as {changed[0]}, which {fault}. As in the originals, they are cast to "
            f"{part.dtype}, so the policy does not see what is lost. {advice}",
            stacklevel=2,
        )


def _fault(space: Space, value: object, is_last: bool) -> str | None:
    if isinstance(space, spaces.Dict):
        if isinstance(value, Mapping) and all(key in value for key in space):
            faults = ((key, _fault(part, value[key], is_last)) for key, part in space.items())
            return next((f"as {key!r} {fault}" for key, fault in faults if fault), None)
    elif isinstance(space, spaces.Tuple):
        if isinstance(value, tuple | list | np.ndarray) and np.iterable(value) and len(value) == len(space):
            return next(filter(None, (_fault(*pair, is_last) for pair in zip(space, value, strict=True))), None)
    elif (array := _numbers(value)) is not None:
        if without_ones(array.shape) != without_ones(space.shape):
            return f"an observation of shape {array.shape}, but its observation_space has shape {space.shape}"
        if is_last or not isinstance(space, spaces.Discrete) or _is_state(space, array.item()):
            return None
    return f"the observation {reprlib.repr(value)}, but its observation_space is {short_name(space)}"


def _is_state(space: spaces.Discrete, value: float) -> bool:
    return bool(space.start <= value < int(space.start) + int(space.n)) and value == int(value)


def without_ones(shape: tuple[int, ...] | None) -> list[int]:
    """Axes of length 1 do not count, since the originals' buffers made up for them."""
    return [size for size in shape or () if size != 1]


def _numbers(value: object) -> np.ndarray | None:
    try:
        array = np.asarray(value)
        if array.dtype == object and all(item is not None for item in array.flat):  # As pandas gives mixed columns.
            array = array.astype(float)
    except (ValueError, TypeError):
        return None
    return array if array.dtype.kind in "biuf" else None
