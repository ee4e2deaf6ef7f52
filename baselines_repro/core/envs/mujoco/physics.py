"""One step of a stock task's own model, and the check that it gives what Gymnasium's does."""

import ctypes
import functools
import re
import sys
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from baselines_repro.core import logger
from baselines_repro.core.envs.mujoco.outcomes import HELPERS, Outcome
from baselines_repro.core.envs.mujoco.tasks import TASKS, Description
from baselines_repro.core.jit import compiled

_STEPS_TO_COMPARE, _REWARD_TOLERANCE = 60, 1e-6

_ADDRESS = ctypes.c_size_t
_RAISE_ERROR = ctypes.PYFUNCTYPE(None, _ADDRESS, _ADDRESS, _ADDRESS)(("PyErr_Restore", ctypes.pythonapi))


def description_of(kind: type) -> Callable[[Any], Description] | None:
    package, _, module = kind.__module__.rpartition(".")
    return TASKS.get(module) if package == "gymnasium.envs.mujoco" else None


class Simulation:
    """The model of a task of Gymnasium's class `kind`. Its steps have no `info`, and no wrapper sees them."""

    def __init__(self, kind: type, task: Any) -> None:
        import mujoco

        describe = TASKS[kind.__module__.rpartition(".")[2]]
        self.task_outcome, self._places, self._arguments, reads_contacts = describe(task)
        self._calls: list[tuple[Callable[..., None], tuple]] = []
        self._calls.append((mujoco.mj_step, (task.model, task.data, task.frame_skip)))
        if reads_contacts:
            self._calls.append((mujoco.mj_rnePostConstraint, (task.model, task.data)))
        self._addresses = np.array([(id(function), id(arguments)) for function, arguments in self._calls], np.uintp)
        self._controls = task.data.ctrl
        self._error = np.zeros(3, np.uintp)  # The addresses of an exception's type, value and traceback.
        self._outcome = compiled(self.task_outcome, *HELPERS)
        if task.model.ntree == 1 and not task.model.opt.enableflags:
            # Its constraints are one island anyway, and looking for others takes 4% of a step.
            task.model.opt.disableflags |= getattr(mujoco.mjtDisableBit, "mjDSBL_ISLAND", 0)  # Since MuJoCo 3.3.6
        stop_profiling_clock()

    def step(self, action: np.ndarray) -> Outcome:
        self._controls[:], before = action, self._places.copy()
        for function, arguments in self._calls:
            function(*arguments)
        return self._outcome(action, before, self._places, *self._arguments)

    def for_kernel(self) -> tuple:
        """What the loop of `batch.py` steps. It is good for as long as this object lives."""
        return self._error, self._addresses, self._controls, self._places, self._arguments

    def raise_any_error(self) -> None:
        """The one that the loop has kept."""
        if self._error[0]:
            error, self._error[:] = self._error.tolist(), 0
            _RAISE_ERROR(*error)


# For each task, what its simulation was made from, and the simulation. Describing a task takes as long as two steps.
_simulations: weakref.WeakKeyDictionary[Any, tuple[object, Simulation | None]] = weakref.WeakKeyDictionary()


@functools.cache
def _is_setting(attribute: str) -> bool:
    return bool(re.match("_(main_body|(in|ex)clude|use|terminate|healthy|.*_(weight|range)$)", attribute))


def simulation_of(kind: type, task: Any) -> Simulation | None:
    """One for the task's present settings; None if they are not of the kinds that can be described."""
    settings = [value for name, value in vars(task).items() if _is_setting(name)]
    made_from = repr(settings), id(task.model), id(task.data), task.frame_skip, task.dt
    if _simulations.get(task, (None,))[0] != made_from:
        try:
            _simulations[task] = made_from, Simulation(kind, task)
        except (AttributeError, LookupError, TypeError, ValueError):
            _simulations[task] = made_from, None
    return _simulations[task][1]


def stop_profiling_clock() -> None:
    """Unless it has no clock, MuJoCo times every part of a step for its profiler, which adds a fifth."""
    mujoco: Any = sys.modules.get("mujoco")
    if hasattr(mujoco, "get_mjcb_time") and mujoco.get_mjcb_time() is None and (clock := _clock()) is not None:
        clock.value = None


@functools.cache
def _clock() -> ctypes.c_void_p | None:
    """The profiler's, in MuJoCo's C library. Windows does not find names through the bindings' library."""
    import mujoco._functions

    library = ctypes.CDLL(mujoco._functions.__file__)
    return ctypes.c_void_p.in_dll(library, "mjcb_time") if hasattr(library, "mjcb_time") else None


def has_callback() -> bool:
    """Whether MuJoCo calls a function of the user's within a step, which may read what a lean step does not compute."""
    return any(getter() is not None for getter in _callback_getters())


@functools.cache
def _callback_getters() -> list[Callable[[], object]]:
    import mujoco

    return [getter for name, getter in vars(mujoco).items() if name.startswith("get_mjcb_")]


def first_difference(kind: type, steps: int) -> str | None:
    """Between two tasks that get the same seeds and random actions, one of them as a `Simulation`."""
    theirs, ours, generator = kind(), kind(), np.random.default_rng(0)
    step, space, has_ended = Simulation(kind, ours).step, theirs.action_space, True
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
def is_as_described(kind: type) -> bool:
    """Whether the installed Gymnasium's task is the one that `tasks.py` describes.

    The answer is kept, so ask only while the class is unpatched.
    """
    try:
        difference = first_difference(kind, _STEPS_TO_COMPARE)
    except (AttributeError, LookupError, TypeError, ValueError):
        difference = "model"
    if difference:
        logger.warn(f"This Gymnasium's {kind.__name__} has another {difference} than lean stepping, so that is off.")
    return not difference
