"""The originals' mathematical errors, and the value of the switch that brings each one back.

Our defaults are the right values. The launcher, the parity tests, the published suites and `run --original_values`
apply this table instead, because there the original's numbers are the right answer.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

VALUES: dict[str, bool | float] = {
    "always_add_head": False,
    "update_observation_statistics": False,
    "count_first_observation": False,
    "anneal_clip": False,
    "clean_start": False,
    "true_states": False,
    "sample_newest": False,
    "noise_for_each_env": False,
    "step_in_task_units": False,
    "use_last_observation": False,
    "sample_last_slot": False,
    "rowwise_value_loss": False,
    "own_state_values": False,
    "prioritized_replay_eps": 1e8,
}
# Other algorithms have a setting of this name, and its default there is the original's.
_ONLY_IN = {"prioritized_replay_eps": "deepq_branching"}

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_in_force = False


def apply() -> None:
    """Make the originals' values the defaults, for the rest of the process."""
    global _in_force
    _in_force = True


def in_force() -> bool:
    return _in_force


@contextlib.contextmanager
def applied(wanted: bool = True) -> Iterator[None]:
    """Make the originals' values the defaults within a block, or, if they are not `wanted`, ours."""
    global _in_force
    before, _in_force = _in_force, wanted
    try:
        yield
    finally:
        _in_force = before


def values_in(module: str) -> dict[str, bool | float]:
    """The originals' values, as the functions of this module name them."""
    return {name: value for name, value in VALUES.items() if module.startswith(_ONLY_IN.get(name, ""))}


def defaults(ours: dict[str, Any], module: str) -> dict[str, Any]:
    """A module's defaults, with the originals' values in place of ours if those are in force."""
    return ours | {name: value for name, value in values_in(module).items() if _in_force and name in ours}


def switches(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """While the originals' values are in force, pass them for the switches that a caller leaves out."""
    signature = inspect.signature(function)
    own = {name: value for name, value in values_in(function.__module__).items() if name in signature.parameters}

    @functools.wraps(function)
    def with_defaults(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        if _in_force:
            given = signature.bind_partial(*args, **kwargs).arguments
            kwargs.update({name: value for name, value in own.items() if name not in given})
        return function(*args, **kwargs)

    return with_defaults
