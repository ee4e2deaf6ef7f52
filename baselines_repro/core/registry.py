"""Where to find things by name. It holds module paths, so that nothing is imported until it is asked for."""

import importlib
from types import ModuleType
from typing import NamedTuple

from baselines_repro.core.errors import UsageError, suggestion


class Algorithm(NamedTuple):
    package: str  # It has `learn` in a module named after the algorithm, and a `defaults` module.
    actions: tuple[str, ...]  # the kinds of action space that it takes
    off_policy: bool = False  # If so, its ranks share nothing.
    one_env: bool = True  # whether each rank steps only one
    normalizes: bool = False  # whether `run` puts MuJoCo and dm_control behind VecNormalize
    # How `run` stacks Atari's frames: an episode begins with "blanks" or with "copies" of the first. None for no stack.
    frame_stack: str | None = None


_ANY = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")
ALGORITHMS = {
    "ppo2": Algorithm("baselines_repro.ppo2", _ANY, one_env=False, normalizes=True, frame_stack="blanks"),
    "trpo_mpi": Algorithm("baselines_repro.trpo_mpi", _ANY, normalizes=True),
    "ppo1": Algorithm("baselines_repro.ppo1", _ANY),
    "gail": Algorithm("gail", _ANY),
    "deepq": Algorithm("baselines_repro.deepq", ("Discrete",), off_policy=True, frame_stack="copies"),
    "sac": Algorithm("baselines_repro.sac", ("Box",), off_policy=True, frame_stack="copies"),
    "bdq": Algorithm("deepq_branching", ("Box", "MultiDiscrete"), off_policy=True, frame_stack="copies"),
}
_OTHER_NAMES = {"dqn": "deepq", "ppo": "ppo2", "trpo": "trpo_mpi"}

# Top-level export -> the module that defines it.
EXPORTS = {
    "DQN": "baselines_repro.stable_api.deepq.dqn",
    "GAIL": "gail.model",
    "PPO1": "baselines_repro.stable_api.ppo1",
    "TRPO": "baselines_repro.stable_api.trpo_mpi",
    "PPO2": "baselines_repro.stable_api.ppo2",
    "SAC": "baselines_repro.stable_api.sac.sac",
    "SavedPolicy": "baselines_repro.core.algorithms.saved_policy",
    "UsageError": "baselines_repro.core.errors",
    "load": "baselines_repro.core.algorithms.saved_policy",
}

# A package of ours -> a pattern of the ids that it registers when imported, and their type of task.
TASKS = {"deepq_branching": (r"Reacher\dDOF-v\d", "mujoco")}


def algorithm_name(name: str) -> str:
    """The name under which an algorithm is listed."""
    own = _OTHER_NAMES.get(name.lower(), name.lower())
    if own not in ALGORITHMS:
        raise UsageError(f"There is no algorithm called {name!r}. {suggestion(name, ALGORITHMS)}")
    return own


def algorithm_module(name: str, submodule: str | None = None) -> ModuleType:
    """Import the module that has an algorithm's `learn`, or another module of its package."""
    name = algorithm_name(name)
    return importlib.import_module(f"{ALGORITHMS[name].package}.{submodule or name}")


def algorithms_for(action_space: object) -> list[str]:
    kinds = {kind.__name__ for kind in type(action_space).__mro__}
    return [name for name, algorithm in ALGORITHMS.items() if kinds.intersection(algorithm.actions)]
