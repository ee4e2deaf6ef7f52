"""Write docs/public_names.txt, the names and arguments that every later release keeps."""

import ast
import importlib
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
LIST = ROOT / "docs" / "public_names.txt"
_PACKAGES = ("baselines_repro", "deepq_branching", "gail")
_INTERNAL = ("commands", "conversion", "core", "legacy", "plotting", "reproduction", "user_loop")


def modules() -> Iterator[tuple[str, ast.Module]]:
    """Every module outside the internal packages. A `__main__` is a command, and offers no names."""
    for path in sorted(path for package in _PACKAGES for path in (ROOT / package).rglob("*.py")):
        parts = path.relative_to(ROOT).with_suffix("").parts
        if parts[-1] != "__main__" and not (parts[0] == "baselines_repro" and parts[1] in _INTERNAL):
            yield ".".join(parts).removesuffix(".__init__"), ast.parse(path.read_bytes())


def is_public(tree: ast.Module) -> bool:
    return any(isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__" for node in tree.body)


def lines() -> list[str]:
    """A name has its arguments at its shortest path. Its other paths point to that one."""
    public = {name: importlib.import_module(name) for name, tree in modules() if is_public(tree)}
    found = {f"{path}.{name}": getattr(module, name) for path, module in public.items() for name in module.__all__}
    first: dict[int, str] = {}
    written = []
    for path in sorted(found, key=lambda path: (path.count("."), path)):
        value = found[path]
        if not _is_ours(value):
            written.append(path)
        elif first.setdefault(id(value), path) != path:
            written.append(f"{path} = {first[id(value)]}")
        else:
            written.append(path + _arguments(value))
            if path.rpartition(".")[0] == "baselines_repro" and inspect.isclass(value):
                written += _methods(path, value)
    return sorted(written)


def _is_ours(value: Any) -> bool:
    is_code = inspect.isclass(value) or inspect.isfunction(value) or inspect.ismethod(value)
    return is_code and value.__module__.startswith(_PACKAGES)


def _methods(path: str, cls: type) -> Iterator[str]:
    for name, method in inspect.getmembers(cls, _is_ours):
        if not name.startswith("_"):
            yield f"{path}.{name}{_arguments(method)}"


def _arguments(value: Callable[..., object]) -> str:
    if inspect.isclass(value) and issubclass(value, BaseException):
        return ""
    parameters = [own for own in inspect.signature(value).parameters.values() if own.name != "self"]
    bare = [own.replace(annotation=own.empty, default=own.empty) for own in parameters]
    return str(inspect.Signature(bare))


if __name__ == "__main__":
    LIST.write_text("\n".join(lines()) + "\n")
