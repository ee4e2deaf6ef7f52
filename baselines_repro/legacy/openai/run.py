"""Baselines' `run` as scripts import it, whose `learn` functions are those of the old paths."""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from baselines_repro import logger, run
from baselines_repro.core import registry
from baselines_repro.legacy import finder

__all__ = ["configure_logger", "get_alg_module", "get_learn_function"]


def get_alg_module(alg: str, submodule: str | None = None) -> ModuleType:
    name = registry.algorithm_name(alg)
    path = f"baselines.{name}.{submodule or name}"
    return importlib.import_module(path) if finder.is_listed(path) else run.get_alg_module(alg, submodule)


def get_learn_function(alg: str) -> Callable[..., Any]:
    return get_alg_module(alg).learn


def configure_logger(log_path: str | None, **kwargs: Any) -> None:
    """As in Baselines, the other settings count only without a `log_path`."""
    logger.configure(log_path) if log_path is not None else logger.configure(**kwargs)
