"""Every name that the originals had resolves with a compatible signature, or is listed as lacking with a reason."""

import importlib
import inspect
import json
import pkgutil
from pathlib import Path

import pytest

from baselines_repro.legacy import finder

DATA = Path(__file__).parents[2] / "data"
REQUIRED = inspect.Parameter.empty


def _of_baselines(entries):
    pairs = [(entry, REQUIRED) if isinstance(entry, str) else next(iter(entry.items())) for entry in entries]
    return [pair for pair in pairs if pair[0] not in ("self", "cls")]


def _of_the_others(entries):
    return [(entry["name"], entry.get("default", REQUIRED)) for entry in entries]


def baselines_names():
    """Each dotted name, with its parameters if it has any on record."""
    for module, contents in json.loads((DATA / "baselines/api.json").read_text())["modules"].items():
        yield module, None
        for kind in ("constants", "reexports", "aliases"):
            yield from ((f"{module}.{name}", None) for name in contents.get(kind, ()))
        for name, parameters in contents.get("functions", {}).items():
            yield f"{module}.{name}", _of_baselines(parameters)
        for name, members in contents.get("classes", {}).items():
            methods = members.get("methods", {}) | members.get("classmethods", {}) | members.get("staticmethods", {})
            yield f"{module}.{name}", _of_baselines(methods.pop("__init__")) if "__init__" in methods else None
            yield from ((f"{module}.{name}.{method}", _of_baselines(own)) for method, own in methods.items())
            yield from ((f"{module}.{name}.{own}", None) for own in members.get("properties", ()))


def listed_names(folder, package):
    for name, entry in json.loads((DATA / folder / "api.json").read_text())[package].items():
        yield name, _of_the_others(entry.get("parameters") or ())
        yield from ((f"{name}.{method}", _of_the_others(own)) for method, own in entry.get("methods", {}).items())
        yield from ((f"{name}.{own}", None) for own in entry.get("properties", ()))


def _is_set_on_instances(path):
    """A property of the original's may be a plain attribute of ours."""
    owner, _, name = path.rpartition(".")
    kinds = [kind for kind in getattr(pkgutil.resolve_name(owner), "__mro__", ()) if kind.__module__ != "builtins"]
    functions = [own for kind in kinds for own in vars(kind).values() if inspect.isfunction(own)]
    return any(name in inspect.unwrap(function).__code__.co_names for function in functions)


def _same(default, recorded):
    if "{'" in repr(recorded):  # It stands for an object that JSON cannot hold.
        return True
    return default is None or json.loads(json.dumps(default, default=repr)) == recorded


def mismatch(target, recorded, is_method):
    """Why some call of the original would fail here or mean something else, or None."""
    ours = list(inspect.signature(target).parameters.values())[is_method:]
    kinds, by_name = {own.kind for own in ours}, {own.name: own for own in ours}
    positional = [own.name for own in ours if own.kind is own.POSITIONAL_OR_KEYWORD]
    is_open = False  # Past a star, only names count.
    for index, (name, default) in enumerate(recorded):
        if name.startswith("*"):
            is_open = True
        elif name not in by_name:
            if inspect.Parameter.VAR_KEYWORD not in kinds:
                return f"takes no {name}"
        elif not is_open and positional[index : index + 1] != [name] and inspect.Parameter.VAR_POSITIONAL not in kinds:
            return f"has {name} in another place"
        elif default is not REQUIRED and not _same(by_name[name].default, default):
            return f"has {name}={by_name[name].default!r}, not {default!r}"
    needed = {own.name for own in ours if own.default is REQUIRED and "VAR" not in own.kind.name} - dict(
        recorded
    ).keys()
    return f"needs {min(needed)}" if needed and "**" not in "".join(dict(recorded)) else None


def fault_of(path, recorded):
    try:
        target = pkgutil.resolve_name(path)
    except (AttributeError, ImportError) as error:
        try:
            return None if recorded is None and _is_set_on_instances(path) else str(error)[:100]
        except (AttributeError, ImportError):
            return str(error)[:100]
    if not recorded:
        return None
    owner = pkgutil.resolve_name(path.rpartition(".")[0])
    held = inspect.getattr_static(owner, path.rpartition(".")[2], None) if inspect.isclass(owner) else None
    return mismatch(target, recorded, inspect.isfunction(held))


@pytest.mark.parametrize(
    ("package", "names", "least"),
    [
        ("baselines", baselines_names, 0.94),
        ("bdq", lambda: listed_names("branching", "bdq"), 1.0),
        ("stable_baselines", lambda: listed_names("stable_baselines", "stable_baselines"), 0.8),
    ],
    ids=["baselines", "bdq", "stable_baselines"],
)
def test_each_recorded_name_resolves_or_has_a_reason(package, names, least):
    lacking = importlib.import_module(finder.TABLES[package]).LACKING
    faults = {path: fault_of(path, recorded) for path, recorded in names()}
    share = sum(fault is None for fault in faults.values()) / len(faults)
    print(f"{package}: {share:.1%} of {len(faults)} modules, names and methods")
    excused = {path for path in faults if any(f"{path}.".startswith(f"{known}.") for known in lacking)}
    unexcused = [f"{path} {fault}" for path, fault in faults.items() if fault and path not in excused]
    assert not unexcused, "\n".join(unexcused)
    assert share >= least


@pytest.mark.parametrize("table", ["baselines", "stable_baselines"])
def test_every_name_in_a_table_is_there(table):
    for path in importlib.import_module(finder.TABLES[table]).PATHS:
        module = importlib.import_module(path)
        assert [name for name in module.__all__ if not hasattr(module, name)] == [], path
