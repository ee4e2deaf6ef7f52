"""What no algorithm can mean by a setting on the command line. Each checks its own ranges besides."""

import math

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.schedules import parse_schedule

_LARGEST = 1e15
_LAYER_COUNTS = ("num_layers", "num_hid_layers")
_WIDTHS = ("num_hidden", "hid_size", "hidden", "nlstm", "adversary_hidden_size", "layers", "num_actions_pad")
# For these, infinity means no limit.
_LIMITS = ("max_grad_norm", "grad_norm_clipping", "clip_norm", "clip_obs", "norm_clip")
_FILTERS = ("traj_limitation", "ret_threshold")


def checked(name: str, value: object, default: object) -> object:
    """The value as `learn` takes it."""
    if name.endswith(("_dir", "_file", "_name")) and value is not None:  # A folder may be called 1.
        return str(value)
    flag, schedule = f"--{name}", parse_schedule(value)
    if callable(schedule) and isinstance(value, str):
        check.number(f"The start of {flag}'s schedule", schedule(1.0), 0, _LARGEST)
    elif isinstance(default, bool) and value is not None:
        check.switch(flag, value)
    elif name not in (*_LIMITS, *_FILTERS):
        _check_size(flag, value, _most(name))
    return schedule


def _most(name: str) -> float:
    if name in _LAYER_COUNTS:
        return 1000
    if name in _WIDTHS or name.startswith("hiddens"):
        return 2**14
    return 10**7 if name.endswith("batch_size") else _LARGEST


def _check_size(flag: str, value: object, most: float) -> None:
    if isinstance(value, list | tuple):
        for item in value:
            _check_size(flag, item, most)
    elif isinstance(value, int | float) and not abs(value) <= most:
        shown = "infinite" if abs(value) == math.inf else f"{value!s:.30}"
        raise UsageError(f"{flag} cannot be {shown}. Give a number no larger than {most:g}.")
