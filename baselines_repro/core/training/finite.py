"""Stopping at the first NaN or infinity, and saying where it was."""

import math
from collections.abc import Mapping

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import rank_in_job
from baselines_repro.core.nests import Nest, leaves

_OF_THE_TASK = "Look for a division by zero or an unstable simulation in the environment."
_OF_TRAINING = "Look for huge observations or rewards, or lower the learning rate."


def _is_finite(values: Nest | float) -> bool:
    if type(values) is np.ndarray and values.size == 1 and values.dtype.kind == "f":  # One environment's reward
        return math.isfinite(values.item())
    if isinstance(values, (dict, tuple)):
        return all(map(_is_finite, leaves(values)))
    array = np.asarray(values)
    # This is asked at every step, and the product is the quickest way to say yes.
    return array.dtype.kind != "f" or math.isfinite(np.vdot(array, array)) or bool(np.isfinite(array).all())


def _stop(what: str, step: int, advice: str) -> UsageError:
    return UsageError(f"{what} at step {step} on rank {rank_in_job()}, so training stops. {advice}")


def check_step(step: int, observations: Nest | float, rewards: Nest | float = 0.0, actions: Nest | float = 0.0) -> None:
    """The environment is blamed only if it was given a good action."""
    if _is_finite(observations) and _is_finite(rewards):
        return
    if not _is_finite(actions):
        raise _stop("An action is NaN or infinite", step, _OF_TRAINING)
    culprit = "A reward" if _is_finite(observations) else "An observation"
    raise _stop(f"{culprit} is NaN or infinite", step, _OF_THE_TASK)


def check_losses(step: int, stats: Mapping[str, float]) -> None:
    for name, value in stats.items():
        if "loss" in name and not math.isfinite(value):
            raise _stop(f"The {name} is {value}", step, _OF_TRAINING)
