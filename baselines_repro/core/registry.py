"""Where to find things by name. It holds module paths, so that nothing is imported until it is asked for."""

import importlib
from types import ModuleType

from baselines_repro.core.errors import UsageError, suggestion

# `--alg` name -> package with a module of the same name that has `learn`, and a `defaults` module.
ALGORITHMS = {
    "ppo2": "baselines_repro.ppo2",
}

# Top-level export -> the module that defines it.
EXPORTS = {
    "PPO2": "baselines_repro.stable_api.ppo2",
    "SavedPolicy": "baselines_repro.core.algorithms.saved_policy",
    "UsageError": "baselines_repro.core.errors",
    "load": "baselines_repro.core.algorithms.saved_policy",
}


def check_algorithm(name: str) -> None:
    if name not in ALGORITHMS:
        raise UsageError(f"There is no algorithm called {name!r}. {suggestion(name, ALGORITHMS)}")


def algorithm_module(name: str, submodule: str | None = None) -> ModuleType:
    """Import the module that has an algorithm's `learn`, or another module of its package."""
    check_algorithm(name)
    return importlib.import_module(f"{ALGORITHMS[name]}.{submodule or name}")
