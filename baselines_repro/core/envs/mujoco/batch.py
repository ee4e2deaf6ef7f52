"""Lean tasks that one compiled loop steps together, on threads that do not hold the interpreter's lock.

Each thread has its own tasks and chooses their actions, and the threads meet after every step. So the results do not
depend on how many there are. Importing this imports Numba.
"""

import contextlib
import ctypes
import functools
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.typed import List

from baselines_repro.core import launch, native
from baselines_repro.core.envs.adapter import Adapter
from baselines_repro.core.envs.mujoco.outcomes import HELPERS, Outcome
from baselines_repro.core.envs.mujoco.stepping import LeanTask
from baselines_repro.core.envs.outputs import check_observation
from baselines_repro.core.jit import compiled

# How a task's step can end, other than plainly.
_TERMINATED, _FAILED, _NOT_FINITE, _OTHER_LENGTH = 1, 2, 3, 4
_LINE = 16  # Each thread counts its steps this far from the next, in another line of the processor's cache.
_SPINS_BEFORE_YIELDING = 200_000  # About 50 microseconds.
# Threads that have just met would all ask for the interpreter's lock at once, and the losers would be put to sleep.
_SPINS_APART = 8000
_STEPS_TO_TIME, _STEPS_BETWEEN_TRIES = 16, 128
# What trying threads may cost a rollout: these seconds, and this share of its time on one thread.
_SECONDS_OF_GRACE, _SHARE_TO_RISK = 0.015, 0.1

# The loop calls MuJoCo's bindings, which turn an error into an exception where its C library would end the process.
# They need the interpreter's lock to begin and to end, and release it for the physics.
_FUNCTIONS = [
    *(getattr(ctypes.pythonapi, f"PyGILState_{name}") for name in ("Ensure", "Release")),
    *(ctypes.pythonapi.PyObject_CallObject, ctypes.pythonapi.PyErr_Fetch),
    *([ctypes.CDLL(None).sched_yield] if hasattr(os, "sched_yield") else []),
]
_ADDRESSES = np.array([ctypes.cast(function, ctypes.c_void_p).value for function in _FUNCTIONS], np.uintp)
_LOCK, _UNLOCK, _CALL, _FETCH_ERROR, _YIELD = range(5)


class Chooser(NamedTuple):
    """A kernel that takes (`arguments`, `memory`, the step, all observations, its first task, and one past its last).

    It returns those tasks' clipped actions. It may change `memory` by what all the tasks observe, and every thread has
    a copy of that.
    """

    kernel: Callable[..., np.ndarray]
    helpers: tuple[Callable[..., Any], ...]
    arguments: tuple
    memory: np.ndarray


def are_alike(tasks: Sequence[LeanTask]) -> bool:
    """Whether one loop can step them all."""
    return len(tasks) == 1 or len({_kind_of(task.simulation) for task in tasks}) == 1


def _kind_of(simulation: Any) -> tuple:
    if not hasattr(simulation, "kind"):
        simulation.kind = simulation.task_outcome, numba.typeof(simulation.for_kernel())
    return simulation.kind


class LeanBatch:
    """One rollout of `envs`, whose lean `tasks` are alike. It fills `ends`, which is [T, N]."""

    def __init__(self, envs: Sequence[Adapter], tasks: Sequence[LeanTask], chooser: Chooser, ends: np.ndarray) -> None:
        self._envs, self._tasks, self._chooser, self._ends = envs, tasks, chooser, ends
        self._simulations = compiled(_listed)(tasks[0].simulation.for_kernel())
        for task in tasks[1:]:
            compiled(_append)(self._simulations, task.simulation.for_kernel())
        self._loop = _loop_for(tasks[0].simulation.task_outcome, chooser.kernel, chooser.helpers)
        # A thread may write the next observations while another still reads the last ones.
        self._observations = np.zeros((2, len(envs), *(envs[0].observation_space.shape or ())))
        self._rewards, self._endings = np.empty(ends.shape), np.zeros(ends.shape, np.int8)

    def play(self, note_episode: Callable[[dict[str, Any], bool, int], None]) -> tuple[np.ndarray, np.ndarray]:
        """The last observations, and the rewards, [T, N]. It stops early at an observation that is not finite."""
        count, taken = len(self._tasks), 0
        pace = _Pace(min(count, launch.cores_per_rank()) if count > 1 and len(_ADDRESSES) > _YIELD else 1)
        with ThreadPoolExecutor(pace.most_threads - 1) if pace.most_threads > 1 else contextlib.nullcontext() as pool:
            while taken < len(self._ends) and np.isfinite(self._observations[taken % 2]).all():
                (threads, steps), first, began = pace.plan(), taken, time.perf_counter()
                last = first + min(steps, len(self._ends) - first, *(task.steps_left for task in self._tasks))
                taken = self._advance(pool, threads, first, last)
                pace.note(threads, taken - first, time.perf_counter() - began)
                self._catch_up(first, taken, note_episode)
        return self._observations[taken % 2], self._rewards[:taken]

    def _advance(self, pool: Any, threads: int, first: int, last: int) -> int:
        """Up to the step `last`, or to one at which any task does not go on plainly."""
        memory, counts = self._chooser.memory, np.zeros((threads + 1) * _LINE, np.int64)
        tables = self._chooser.arguments, self._observations, self._rewards, self._endings
        step = functools.partial(self._loop, _ADDRESSES, self._simulations, *tables, counts, first, last)
        try:
            others = [pool.submit(step, thread, memory.copy()) for thread in range(1, threads)]
            for other in others:
                other.add_done_callback(lambda own: counts.fill(-1) if own.exception() else None)
            taken = step(0, memory)
        except BaseException:  # Such as Ctrl-C. The others would wait for this thread for ever.
            counts.fill(-1)
            raise
        for other in others:
            other.result()
        return taken

    def _catch_up(self, first: int, taken: int, note_episode: Callable[[dict[str, Any], bool, int], None]) -> None:
        """Tell the wrappers of these steps, and restart the tasks that have ended."""
        observations, endings = self._observations[taken % 2], self._endings[taken - 1].tolist()
        for index, (env, task, ending) in enumerate(zip(self._envs, self._tasks, endings, strict=True)):
            if ending == _OTHER_LENGTH:
                check_observation(env.observation_space, env.unwrapped._get_obs(), "step")
            if not (rewards := self._rewards[first : taken - (ending == _FAILED), index].tolist()):
                continue
            truncated, info = task.count(observations[index], rewards, ending == _TERMINATED)
            if "episode" in info:
                note_episode(info["episode"], True, index)
            if truncated or ending == _TERMINATED:
                self._ends[taken - 1, index], observations[index] = True, env.reset()[0]
        for task in self._tasks:
            task.simulation.raise_any_error()


class _Pace:
    """Uses threads for as long as they are faster than one. They are not if other programs keep the cores busy."""

    def __init__(self, most_threads: int) -> None:
        self.most_threads = most_threads
        self._steps, self._seconds = [0, 0], [0.0, 0.0]  # On one thread, and on several.
        self._streak = 0  # Steps on several since the last on one

    def plan(self) -> tuple[int, int]:
        """How many threads to use next, and for at most how many steps."""
        (alone, together), (seconds_alone, seconds_together) = self._steps, self._seconds
        if self.most_threads == 1:
            return 1, 2**31
        if alone < _STEPS_TO_TIME:
            return 1, _STEPS_TO_TIME
        lost = seconds_together - together * seconds_alone / alone
        if lost < _SECONDS_OF_GRACE + _SHARE_TO_RISK * seconds_alone:
            return self.most_threads, max(2, self._streak)
        return 1, _STEPS_BETWEEN_TRIES

    def note(self, threads: int, steps: int, seconds: float) -> None:
        self._steps[threads > 1] += steps
        self._seconds[threads > 1] += seconds
        self._streak = self._streak + steps if threads > 1 else 0


def _listed(first: tuple) -> Any:
    simulations = List()
    simulations.append(first)
    return simulations


def _append(simulations: Any, another: tuple) -> None:
    simulations.append(another)


@functools.cache
def _loop_for(task_outcome: Callable[..., Outcome], choose: Callable[..., np.ndarray], helpers: tuple) -> Any:
    def loop(
        functions: np.ndarray,
        simulations: Any,
        arguments: tuple,
        observations: np.ndarray,
        rewards: np.ndarray,
        endings: np.ndarray,
        counts: np.ndarray,
        first: int,
        last: int,
        thread: int,
        memory: np.ndarray,
    ) -> int:
        threads, tasks = len(counts) // _LINE - 1, len(simulations)
        start, stop = tasks * thread // threads, tasks * (thread + 1) // threads
        for step in range(first, last):
            actions = choose(arguments, memory, step, observations[step % 2], start, stop)
            for _ in range(thread * _SPINS_APART):
                native.look_at(counts, thread * _LINE)
            for index in range(start, stop):
                has_failed, state = _simulate(functions, simulations[index], actions[index - start])
                if has_failed:
                    endings[step, index] = _FAILED
                    continue
                observation, rewards[step, index], terminated = task_outcome(*state)
                fault = _keep(observation, observations[(step + 1) % 2, index])
                endings[step, index] = _TERMINATED if terminated and fault != _OTHER_LENGTH else fault
            if not _meet(functions, counts, thread, step + 1) or endings[step].any():
                return step + 1
        return last

    return compiled(loop, choose, *helpers, _simulate, _keep, _meet, task_outcome, *HELPERS, nogil=True)


def _simulate(functions: np.ndarray, simulation: tuple, action: np.ndarray) -> tuple[bool, tuple]:
    """`Simulation.step`. Returns whether MuJoCo raised an error, and `task_outcome`'s arguments."""
    error, calls, controls, places, arguments = simulation
    before = places.copy()
    for index in range(len(action)):
        controls[index] = action[index]
    lock = native.call(functions[_LOCK], ())
    for index in range(len(calls)):
        if not native.call(functions[_CALL], (calls[index, 0], calls[index, 1])):  # None need not be released.
            native.call(functions[_FETCH_ERROR], (error.ctypes.data, error[1:].ctypes.data, error[2:].ctypes.data))
            break
    native.call(functions[_UNLOCK], (lock,))
    return error[0] != 0, (action, before, places) + arguments  # noqa: RUF005


def _keep(observation: np.ndarray, place: np.ndarray) -> int:
    """Copy it, and return its fault, or 0."""
    if len(observation) != len(place):
        return _OTHER_LENGTH
    fault = 0
    for index in range(len(place)):
        place[index] = observation[index]
        if not np.isfinite(place[index]):
            fault = _NOT_FINITE
    return fault


def _meet(functions: np.ndarray, counts: np.ndarray, thread: int, steps: int) -> bool:
    """Wait until every thread has taken so many steps. False if the last of `counts` says that one never will."""
    native.publish(counts, thread * _LINE, steps)
    for other in range(0, len(counts) - _LINE, _LINE):
        spins = 0
        while native.look_at(counts, other) < steps:
            if native.look_at(counts, len(counts) - 1) < 0:
                return False
            spins += 1
            if spins > _SPINS_BEFORE_YIELDING:
                native.call(functions[_YIELD], ())
    return True
