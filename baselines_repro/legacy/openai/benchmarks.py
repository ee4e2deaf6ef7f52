"""Baselines' named sets of tasks. Each is a dictionary with a `name`, a `description` and a list of `tasks`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from baselines_repro.core.errors import UsageError, suggestion

__all__ = [
    "SCRIPT_DIR",
    "find_task_for_env_id_in_any_benchmark",
    "get_benchmark",
    "get_task",
    "list_benchmarks",
    "register_benchmark",
]

SCRIPT_DIR = str(Path(__file__).parent)

_Entry = dict[str, Any]
_benchmarks: dict[str, _Entry] = {}


def register_benchmark(benchmark: _Entry) -> None:
    if benchmark["name"] in _benchmarks:
        raise UsageError(f"There is a benchmark called {benchmark['name']} already. Give another name.")
    for task in benchmark.get("tasks", ()):
        task.setdefault("desc", re.sub(r"-v\d+$", "", task.get("env_id", task.get("id"))))
    _benchmarks[benchmark["name"]] = benchmark


def list_benchmarks() -> list[str]:
    return list(_benchmarks)


def get_benchmark(benchmark_name: str) -> _Entry:
    if benchmark_name not in _benchmarks:
        raise UsageError(f"There is no benchmark called {benchmark_name}. {suggestion(benchmark_name, _benchmarks)}")
    return _benchmarks[benchmark_name]


def get_task(benchmark: _Entry, env_id: str) -> _Entry | None:
    return next((task for task in benchmark.get("tasks", ()) if task["env_id"] == env_id), None)


def find_task_for_env_id_in_any_benchmark(env_id: str) -> tuple[_Entry | None, _Entry | None]:
    found = ((benchmark, task) for benchmark in _benchmarks.values() if (task := get_task(benchmark, env_id)))
    return next(found, (None, None))


def _add(name: str, description: str, names: Iterable[str], suffix: str, trials: int, **budget: int) -> None:
    tasks = [{"desc": task, "env_id": task + suffix, "trials": trials, **budget} for task in names]
    register_benchmark({"name": name, "description": description, "tasks": tasks})


_GAME = "NoFrameskip-v4"
_SEVEN = ("BeamRider", "Breakout", "Enduro", "Pong", "Qbert", "Seaquest", "SpaceInvaders")
_HARD = ("Freeway", "Gravitar", "MontezumaRevenge", "Pitfall", "PrivateEye", "Solaris", "Venture")
_MUJOCO = ("InvertedDoublePendulum", "InvertedPendulum", "HalfCheetah", "Hopper", "Walker2d", "Reacher", "Swimmer")
_FETCH = ("FetchReach", "FetchPush", "FetchPickAndPlace", "FetchSlide")

_add("Atari50M", "The seven games of Mnih et al. 2013, for 50M steps", _SEVEN, _GAME, 2, num_timesteps=50_000_000)
_add("Atari10M", "The seven games of Mnih et al. 2013, for 10M steps", _SEVEN, _GAME, 6, num_timesteps=10_000_000)
_add("Atari1Hr", "The seven games of Mnih et al. 2013, for an hour", _SEVEN, _GAME, 2, num_seconds=3600)
_add("AtariExploration10M", "Seven games that are hard to explore", _HARD, _GAME, 2, num_timesteps=10_000_000)
_add("Mujoco1M", "Small MuJoCo tasks, for 1M steps", _MUJOCO, "-v2", 6, num_timesteps=1_000_000)
_add("Fetch1M", "The Fetch arm's tasks, for 1M steps", _FETCH, "-v1", 6, num_timesteps=1_000_000)
