"""Refusing a file whose settings ask for a far larger model than it holds, before anything is built from them."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError

_WIDTHS = ("layers", "net_arch", "n_lstm")
_MOST = {
    **dict.fromkeys(("n_envs", "n_cpu_tf_sess", "n_sampled_goal"), 10**4),
    **dict.fromkeys(("n_steps", "batch_size", "timesteps_per_batch", "timesteps_per_actorbatch"), 10**7),
    "buffer_size": 10**10,
}


def check_sizes(source: object, contents: Mapping[str, Any]) -> None:
    """`contents` are those of a model of one of Stable Baselines' classes."""
    stored, variables = contents["stable_api"], contents["variables"]
    settings = stored["settings"] | contents.get("hindsight", {})
    for name, most in _MOST.items():
        if isinstance(value := settings.get(name), int | float) and value > most:
            raise UsageError(f"{source} is past a limit: its {name} is over {most:,}. Use another copy of it.")

    # A policy may leave some of its arguments unused, so a network of an ordinary size always passes.
    arrays = variables.values() if isinstance(variables, dict) else variables
    room = max(sum(map(np.size, arrays)), 2**24)
    kwargs = stored["policy"].get("kwargs") or {}
    widths = [abs(width) for name in _WIDTHS for width in _numbers_in(kwargs.get(name))]
    weights = sum(first * second for first, second in itertools.pairwise([1, *widths]))
    if len(widths) > 1000 or weights > 4 * room or any(n * n > room for n in _numbers_in(kwargs.get("n_lstm"))):
        raise UsageError(f"{source} asks for a far larger network than it has weights for. Use another copy of it.")


def _numbers_in(value: object) -> Iterator[float]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, int | float):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _numbers_in(item)
