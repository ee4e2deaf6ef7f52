"""Workers were forked until 2019, and scripts count on what came of that."""

import ast
import functools
import math
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from baselines_repro import logger
from baselines_repro.legacy.gym.registration import EnvSpec, registry

_Maker = Callable[[], Any]


def start_method(asked: str) -> str:
    """A script with no guard gets forked workers, since a spawned one would run it again."""
    script = Path(getattr(sys.modules["__main__"], "__file__", None) or "")
    is_script = script.suffix == ".py" and script.stem != "__main__" and script.is_file()
    return "fork" if asked == "spawn" and is_script and not _is_guarded(script) else asked


def _is_guarded(script: Path) -> bool:
    """Whether it has tested its own name by the line that is running. A guard further down protects nothing here."""
    names = vars(sys.modules["__main__"])
    running = (line for frame, line in traceback.walk_stack(sys._getframe()) if frame.f_globals is names)
    *_, outermost = math.inf, *running
    return any(_is_guard(node) and node.lineno <= outermost for node in _expressions(script))


def _expressions(script: Path) -> list[ast.expr]:
    try:
        return [node for node in ast.walk(ast.parse(script.read_bytes())) if isinstance(node, ast.expr)]
    except SyntaxError:  # It is being edited while it runs.
        return []


def _is_guard(node: ast.expr) -> bool:
    """A comparison of `__name__` in any order or form, or a call such as `__name__.endswith(...)`."""
    parts = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        parts = [node.func.value]
    return any(isinstance(part, ast.Name) and part.id == "__name__" for part in parts) and "main" in ast.unparse(node)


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
