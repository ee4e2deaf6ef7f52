"""Environments stepped in parallel by worker processes, each of which runs a DummyVecEnv."""

import contextlib
import functools
import multiprocessing
import multiprocessing.util
import os
import random
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection
from multiprocessing.context import BaseContext
from multiprocessing.process import BaseProcess
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import Env, Space

from baselines_repro.core import seeding
from baselines_repro.core.envs.adapter import Adapter, method_of
from baselines_repro.core.envs.vector.base import (
    Actions,
    AlreadySteppingError,
    Indices,
    NotSteppingError,
    Result,
    VecEnv,
    VecStep,
)
from baselines_repro.core.envs.vector.dummy import DummyVecEnv
from baselines_repro.core.envs.vector.pipes import Pipes
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import clear_mpi_env_vars
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.spaces import space_nest

_SECONDS_TO_CLOSE = 5
# Many tasks draw from the global generators, which in a worker are theirs alone, and so are seeded with them.
_SEEDING = {"seed": seeding.seed_generators, "seed_if_unseeded": seeding.seed_generators_if_unseeded}


class CloudpickleWrapper:
    """Carries a closure to another process, which plain pickle cannot."""

    def __init__(self, x: object) -> None:
        self.x: Any = x

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(self.x)

    def __setstate__(self, ob: bytes) -> None:
        self.x = cloudpickle.loads(ob)


class SubprocVecEnv(VecEnv):
    """A process for every `in_series` environments. With the "spawn" context, a script needs a `__main__` guard."""

    _batch_class = DummyVecEnv
    final_observations: dict[int, Nest]

    def __init__(
        self,
        env_fns: Sequence[Callable[[], Env]],
        spaces: tuple[Space, Space] | None = None,
        context: str = "spawn",
        in_series: int = 1,
    ) -> None:
        if not env_fns or len(env_fns) % in_series:
            raise UsageError(f"in_series={in_series} must divide the number of environments, {len(env_fns)}.")
        self.in_series = in_series
        self.waiting = False
        self.remotes: list[Connection] = []
        self.ps: list[BaseProcess] = []
        self.truncated = np.zeros(len(env_fns), bool)
        self.final_observations = {}
        # Also runs when this is dropped, and at exit before multiprocessing waits for the workers.
        self._stop_workers = multiprocessing.util.Finalize(self, _stop, (self.remotes, self.ps), exitpriority=10)
        starter: Any = multiprocessing.get_context(context)
        try:
            for first in range(0, len(env_fns), in_series):
                ours, theirs = starter.Pipe()
                make_batch = functools.partial(self._batch_class, env_fns[first : first + in_series])
                arguments = (CloudpickleWrapper(make_batch), self._shared_with(first), seeding.draw_for_worker())
                process = starter.Process(target=_work, args=(theirs, ours, *arguments), daemon=True)
                with clear_mpi_env_vars():
                    process.start()
                theirs.close()
                self.remotes.append(ours)
                self.ps.append(process)
            self._pipes = Pipes(self.remotes)
            found, self.spec = self._receive()[0]
        except BaseException:
            self.close()
            raise
        VecEnv.__init__(self, len(env_fns), *(spaces or found))

    def _shared_with(self, first: int) -> "_SharedObservations | None":
        """Where the worker whose environments start at `first` puts observations, if not in its replies."""
        return None

    def _join(self, observations: Sequence[Nest]) -> Nest:
        return map_nest(lambda *parts: np.concatenate(parts), *observations)

    def reset(self) -> Nest:
        return self._join(self._ask_all("reset", [()] * len(self.remotes)))

    def step_async(self, actions: Actions) -> None:
        if self.waiting:
            raise AlreadySteppingError
        if len(actions) != self.num_envs:
            raise UsageError(f"{self.num_envs} environments need as many actions, but got {len(actions)}.")
        self._send("step", {worker: (share,) for worker, share in enumerate(self._shares(actions))})
        self.waiting = True

    def step_wait(self) -> VecStep:
        if not self.waiting:
            raise NotSteppingError
        self.waiting = False
        observations, rewards, dones, infos, truncated, finals = zip(*self._receive(), strict=True)
        self.truncated = np.concatenate(truncated)
        self.final_observations = {
            worker * self.in_series + index: final for worker, own in enumerate(finals) for index, final in own.items()
        }
        all_infos = [info for own in infos for info in own]
        return self._join(observations), np.concatenate(rewards), np.concatenate(dones), all_infos

    def env_method(self, method_name: str, *method_args: Any, indices: Indices = None, **method_kwargs: Any) -> list:
        def call(env: Adapter) -> Any:
            if method_name in _SEEDING and (seed := next(iter(method_args), method_kwargs.get("seed"))) is not None:
                _SEEDING[method_name](int(seed) % 2**32)
            return method_of(env, method_name)(*method_args, **method_kwargs)

        return self.map_envs(call, indices)

    def map_envs(self, function: Callable[[Adapter], Result], indices: Indices = None) -> list[Result]:
        """Apply a function to each environment, in the process where it lives."""
        if self.waiting:
            raise AlreadySteppingError
        results = []
        for index in self._indices(indices):
            worker, place = divmod(index, self.in_series)
            self._send("map_envs", {worker: (function, place)})
            results += self._receive()[0]
        return results

    def state_dict(self) -> dict[str, Any]:
        states = self._ask_all("state_dict", [()] * len(self.remotes))
        generators = self.map_envs(lambda _: (np.random.get_state(), random.getstate()), self._firsts())
        return {"envs": [env for state in states for env in state["envs"]], "generators": generators}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        if not all(self._ask_all("load_state_dict", [({"envs": share},) for share in self._shares(state["envs"])])):
            return False
        for first, generators in zip(self._firsts(), state.get("generators", ()), strict=False):
            self.map_envs(functools.partial(_restore_generators, *generators), first)
        return True

    def close_extras(self) -> None:
        self._stop_workers()

    def _firsts(self) -> range:
        """Each worker's first environment."""
        return range(0, self.num_envs, self.in_series)

    def _shares(self, values: np.ndarray | Sequence[object]) -> list[Any]:
        return [values[first : first + self.in_series] for first in self._firsts()]

    def _ask_all(self, method: str, arguments: Sequence[tuple]) -> list:
        if self.waiting:
            self.step_wait()
        self._send(method, dict(enumerate(arguments)))
        return self._receive()

    def _send(self, method: str, arguments: Mapping[int, tuple]) -> None:
        if self.closed:
            raise UsageError("This vector environment has been closed. Make a new one.")
        self._pipes.send({worker: cloudpickle.dumps((method, own)) for worker, own in arguments.items()})

    def _receive(self) -> list:
        return [self._unpack(worker, reply) for worker, reply in self._pipes.receive().items()]

    def _unpack(self, worker: int, reply: bytes | None) -> Any:
        if reply is None:
            self.ps[worker].join(_SECONDS_TO_CLOSE)
            raise _WorkerDied(f"Environment worker {worker} died (exit code {self.ps[worker].exitcode}).")
        if isinstance(result := cloudpickle.loads(reply), _Failure):
            raise result.error
        return result


class ShmemVecEnv(SubprocVecEnv):
    """A SubprocVecEnv whose observations come through shared memory, which is faster for images."""

    def __init__(
        self,
        env_fns: Sequence[Callable[[], Env]],
        spaces: tuple[Space, Space] | None = None,
        context: str = "spawn",
        in_series: int = 1,
    ) -> None:
        if spaces is None:
            with contextlib.closing(DummyVecEnv(env_fns[:1])) as sample:
                spaces = sample.observation_space, sample.action_space
        VecEnv.__init__(self, len(env_fns), *spaces)
        starter = multiprocessing.get_context(context)
        self._shared = [_SharedObservations(self.observation_space, in_series, starter) for _ in env_fns[::in_series]]
        super().__init__(env_fns, spaces, context, in_series)

    def _shared_with(self, first: int) -> "_SharedObservations":
        return self._shared[first // self.in_series]

    def _join(self, observations: Sequence[Nest]) -> Nest:
        return super()._join([shared.arrays() for shared in self._shared])


class _SharedObservations:
    """A worker's batch of observations, in memory that it shares."""

    def __init__(self, space: Space, rows: int, starter: BaseContext) -> None:
        self._parts = space_nest(space)
        self._memory = map_nest(
            lambda part: starter.RawArray("B", rows * int(np.prod(part.shape)) * part.dtype.itemsize), self._parts
        )

    def arrays(self) -> Nest:
        return map_nest(
            lambda part, memory: np.frombuffer(memory, part.dtype).reshape(-1, *part.shape), self._parts, self._memory
        )


class _WorkerDied(ChildProcessError, RuntimeError):
    """As an OSError, it is reported by a command without a traceback, which would say nothing of the cause."""


class _Failure:
    def __init__(self, error: BaseException) -> None:
        self.error = error

    @classmethod
    def of(cls, error: Exception) -> "_Failure":
        """The error in a form that is sure to reach the parent: a user's own class may not unpickle there."""
        portable = isinstance(error, UsageError | AttributeError)
        sent = type(error)(str(error)) if portable else RuntimeError(f"{type(error).__name__}: {error}")
        sent.add_note(f"In an environment worker:\n{traceback.format_exc()}")
        return cls(sent)


def _restore_generators(of_numpy: tuple, of_python: tuple, env: object) -> None:
    np.random.set_state(of_numpy)
    random.setstate(of_python)


def _stop(pipes: Sequence[Connection], processes: Sequence[BaseProcess]) -> None:
    for pipe in pipes:
        with contextlib.suppress(OSError):
            pipe.send_bytes(cloudpickle.dumps(("close", ())))
        pipe.close()
    for process in processes:
        process.join(_SECONDS_TO_CLOSE)
        process.kill()


def _end_after(parent: BaseProcess) -> None:
    """A worker that is stuck in a step would never find its pipe closed."""
    parent.join()
    time.sleep(_SECONDS_TO_CLOSE)
    os._exit(1)


def _work(
    pipe: Connection,
    parents_end: Connection,
    make_batch: CloudpickleWrapper,
    shared: _SharedObservations | None,
    drawn: tuple[int, ...],
) -> None:
    parents_end.close()  # Or this process would not notice the parent's death.
    threading.Thread(target=_end_after, args=(multiprocessing.parent_process(),), daemon=True).start()
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGUSR1"):  # They go to the whole group, for the parent to act on.
            signal.signal(number, lambda *_: None)  # A simulator that the task starts would inherit SIG_IGN.
    seeding.start_worker_generators(drawn)
    try:
        envs = make_batch.x()
    except Exception as error:
        pipe.send(_Failure.of(error))
        return

    if opencv := sys.modules.get("cv2"):  # The workers already fill the cores.
        opencv.setNumThreads(1)

    def deliver(observations: Nest) -> Nest:
        return observations if shared is None else map_nest(np.copyto, shared.arrays(), observations)

    def answer(method: str, arguments: tuple) -> Any:
        result = getattr(envs, method)(*arguments)
        if method == "step":
            return deliver(result[0]), *result[1:], envs.truncated, envs.final_observations
        return deliver(result) if method == "reset" else result

    with contextlib.closing(envs), contextlib.suppress(EOFError, ConnectionError):
        pipe.send_bytes(cloudpickle.dumps(((envs.observation_space, envs.action_space), envs.spec)))
        while not envs.closed:
            method, arguments = cloudpickle.loads(pipe.recv_bytes())
            try:
                reply = cloudpickle.dumps(answer(method, arguments))
            except Exception as error:
                reply = cloudpickle.dumps(_Failure.of(error))
            pipe.send_bytes(reply)
