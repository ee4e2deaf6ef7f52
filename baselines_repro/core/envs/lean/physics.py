"""One step of a stock task's own model, and the check that it gives what Gymnasium's does."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.core.envs.lean.tasks import TASKS, Outcome, effort, limited
from baselines_repro.core.jit import compiled

_STEPS_TO_COMPARE, _REWARD_TOLERANCE = 60, 1e-6


def description_of(kind: type) -> Any:
    package, _, module = kind.__module__.rpartition(".")
    return TASKS.get(module) if package == "gymnasium.envs.mujoco" else None


def stepper(kind: type, task: Any) -> Callable[[np.ndarray], Outcome]:
    """For a task of Gymnasium's class `kind`. It has no `info`, and no wrapper sees it."""
    import mujoco

    kernel, reads = description_of(kind)
    judge, simulate, model, data = compiled(kernel, effort, limited), mujoco.mj_step, task.model, task.data
    arrays, controls, mass = [getattr(data, name) for name in reads], data.ctrl, model.body_mass
    frames, seconds, needs_contacts = task.frame_skip, task.dt, "cfrc_ext" in reads

    def step(action: np.ndarray) -> Outcome:
        controls[:], before = action, arrays[0].copy()
        simulate(model, data, frames)
        if needs_contacts:
            mujoco.mj_rnePostConstraint(model, data)
        return judge(action, seconds, mass, before, *arrays)

    return step


def first_difference(kind: type, steps: int) -> str | None:
    """Between two tasks that get the same seeds and random actions, one of them through `stepper`."""
    theirs, ours, generator = kind(), kind(), np.random.default_rng(0)
    step, space, has_ended = stepper(kind, ours), theirs.action_space, True
    for index, action in enumerate(generator.uniform(space.low, space.high, (steps, *space.shape)).astype(space.dtype)):
        if has_ended or index % 200 == 0:
            for task in (theirs, ours):
                task.reset(seed=index)
        (expected, due, has_ended, _, _), (observation, reward, ends) = theirs.step(action), step(action)
        same = np.array_equal(observation, expected), abs(reward - due) <= _REWARD_TOLERANCE, ends == has_ended
        if not all(same):
            return ("observation", "reward", "ending")[same.index(False)]
    return None


@functools.cache
def stock_settings(kind: type) -> dict[str, str] | None:
    """The attributes of an unmodified task, as text; None if the installed Gymnasium's is not the one described."""
    try:
        difference = first_difference(kind, _STEPS_TO_COMPARE)
    except (AttributeError, IndexError, ValueError):
        difference = "model"
    if difference:
        logger.warn(f"This Gymnasium's {kind.__name__} has another {difference} than lean stepping, so that is off.")
        return None
    return {name: repr(value) for name, value in vars(kind()).items() if isinstance(value, int | float | tuple)}
