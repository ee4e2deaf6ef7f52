"""Workers were forked until 2019, and scripts count on what came of that."""

import functools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from baselines_repro import logger
from baselines_repro.legacy.gym.registration import EnvSpec, registry

_Maker = Callable[[], Any]


def start_method(asked: str) -> str:
    """A script with no guard gets forked workers, since a spawned one would run it again."""
    script = Path(getattr(sys.modules["__main__"], "__file__", None) or "")
    is_unguarded = script.suffix == ".py" and script.is_file() and b"__main__" not in script.read_bytes()
    return "fork" if asked == "spawn" and is_unguarded and script.stem != "__main__" else asked


def inheriting(env_fns: Iterable[_Maker]) -> list[_Maker]:
    """The functions, made to find the log's folder and the script's own task ids in whichever process they run."""
    folder = logger.Logger.CURRENT.dir if logger.Logger.CURRENT else None
    return [functools.partial(_make, make, folder, registry._added()) for make in env_fns]


def _make(make: _Maker, folder: str | None, specs: list[EnvSpec]) -> Any:
    if folder and logger.Logger.CURRENT is None:
        logger.Logger.CURRENT = logger.Logger(folder, [logger.HumanOutputFormat(sys.stdout)])
    for spec in specs:
        registry.env_specs[spec.id] = spec
    return make()
