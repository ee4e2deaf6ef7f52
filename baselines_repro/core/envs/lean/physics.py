"""One step of a stock task's own model, and the check that it gives what Gymnasium's does."""

import ctypes
import functools
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.core.envs.lean.tasks import TASKS, Outcome, effort, limited
from baselines_repro.core.jit import compiled

_STEPS_TO_COMPARE, _REWARD_TOLERANCE = 60, 1e-6


def description_of(kind: type) -> Any:
    package, _, module = kind.__module__.rpartition(".")
    return TASKS.get(module) if package == "gymnasium.envs.mujoco" else None


class Simulation:
    """The model of a task of Gymnasium's class `kind`. Its steps have no `info`, and no wrapper sees them."""

    def __init__(self, kind: type, task: Any) -> None:
        import mujoco

        self.judge, reads = description_of(kind)
        self._engine, self._model, self._data, self._frames = mujoco, task.model, task.data, task.frame_skip
        self._controls, self._needs_contacts = task.data.ctrl, "cfrc_ext" in reads
        self._seconds, self._mass = task.dt, task.model.body_mass
        self._arrays = tuple(getattr(task.data, name) for name in reads)
        if task.model.ntree == 1:  # Its constraints are one island anyway, and looking for others takes 4% of a step.
            task.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
        if (library := _library()) and mujoco.get_mjcb_time() is None:
            # Unless it has no clock, MuJoCo times every part of a step for its profiler, which adds a fifth.
            ctypes.c_void_p.in_dll(library, "mjcb_time").value = None

    def step(self, action: np.ndarray) -> Outcome:
        self._controls[:], before = action, self._arrays[0].copy()
        self._engine.mj_step(self._model, self._data, self._frames)
        if self._needs_contacts:
            self._engine.mj_rnePostConstraint(self._model, self._data)
        return compiled(self.judge, effort, limited)(action, self._seconds, self._mass, before, *self._arrays)

    def for_kernel(self) -> tuple | None:
        """The first argument of `simulate`, or None where MuJoCo's C functions cannot be called."""
        if (library := _library()) is None:
            return None
        calls = (library.mj_step, self._frames), (library.mj_rnePostConstraint, int(self._needs_contacts))
        addresses = self._model._address, self._data._address
        return calls, addresses, self._controls, self._seconds, self._mass, self._arrays


def simulate(parts: tuple, action: np.ndarray) -> tuple:
    """`Simulation.step` for inside a kernel, as far as the arguments of its `judge`."""
    ((step, frames), (find_contacts, times)), (model, data), controls, seconds, mass, arrays = parts
    before = arrays[0].copy()
    for index in range(len(action)):
        controls[index] = action[index]
    for _ in range(frames):
        step(model, data)
    for _ in range(times):
        find_contacts(model, data)
    return (action, seconds, mass, before) + arrays  # noqa: RUF005


@functools.cache
def _library() -> ctypes.CDLL | None:
    """MuJoCo's C library, as its bindings have loaded it. Windows does not find names through another library."""
    import mujoco._functions

    library = ctypes.CDLL(mujoco._functions.__file__)
    if not hasattr(library, "mj_step"):
        return None
    for function in (library.mj_step, library.mj_rnePostConstraint):
        function.argtypes, function.restype = (ctypes.c_size_t, ctypes.c_size_t), None
    return library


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
def stock_settings(kind: type) -> dict[str, str] | None:
    """The attributes of an unmodified task, as text; None if the installed Gymnasium's is not the one described."""
    try:
        difference = first_difference(kind, _STEPS_TO_COMPARE)
    except (AttributeError, IndexError, ValueError):
        difference = "model"
    if difference:
        logger.warn(f"This Gymnasium's {kind.__name__} has another {difference} than lean stepping, so that is off.")
        return None
    own = {name: value for name, value in vars(kind()).items() if not name.startswith("_ezpickle")}
    return {name: repr(value) for name, value in own.items() if isinstance(value, int | float | tuple | str)}
