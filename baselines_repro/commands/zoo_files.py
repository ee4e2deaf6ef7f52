"""Finding a task's entry among the zoo's settings: those that ship with us, or a YAML file of the zoo's layout."""

import itertools
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from baselines_repro.core import registry
from baselines_repro.core.errors import UsageError

_MOST_VALUES = 100_000  # With aliases, a small file can stand for any number.
_ATARI = re.compile(r"ALE/|.*(NoFrameskip|Deterministic)-v\d")


class _Loader(yaml.SafeLoader):
    """The zoo saved an agent's config.yml as an OrderedDict, which is read here as the pairs that it is made from."""


_Loader.add_constructor(
    "tag:yaml.org,2002:python/object/apply:collections.OrderedDict",
    lambda loader, node: dict(*loader.construct_sequence(node, deep=True)),  # type: ignore[arg-type]
)


def shipped() -> dict[str, dict[str, dict[str, Any]]]:
    """By algorithm and task."""
    return tomllib.loads(Path(__file__).with_name("tuned.toml").read_text())


def tuned_entry(algorithm: str, task: str) -> dict[str, Any]:
    entries = shipped()
    if entry := _entry_for(task, entries.get(algorithm, {})):
        return entry
    tasks = ", ".join(map(_unversioned, entries.get(algorithm, {}))) or "no task"
    others = ", ".join(name for name, own in entries.items() if _entry_for(task, own)) or "no algorithm"
    raise UsageError(
        f"There are tuned settings of {algorithm} for {tasks}, and on {task} for {others}. "
        "Choose one of those, leave --tuned out, or give --config a YAML file of the zoo's."
    )


def read_entry(path: Path, algorithm: str | None, task: str | None) -> tuple[str, str, dict[str, Any]]:
    """The algorithm, the task and its settings. What was not typed is taken from the zoo's way of naming files."""
    try:
        entries = yaml.load(path.read_bytes(), _Loader)
        is_small = next(itertools.islice(_values(entries), _MOST_VALUES, None), ...) is ...
    except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not plain YAML, and no code in a file is run. Correct it: {error}") from None
    if not is_small or not isinstance(entries, dict) or not entries:
        raise UsageError(f"{path} is not a file of the zoo's, which has a few settings under each task's id.")
    algorithm = algorithm or next(filter(None, map(_as_algorithm, [path.stem, *path.absolute().parts[-2:-5:-1]])), None)
    if algorithm is None:
        raise UsageError(f"The name of {path} does not say which algorithm it is for. Add --alg.")
    if not all(isinstance(entry, dict) for entry in entries.values()):  # One agent's config.yml
        folder = path.absolute().parent.name
        if not (task := task or (folder if folder != _unversioned(folder) else None)):
            raise UsageError(f"{path} does not say which task it is for. Add --env.")
        return algorithm, task, entries
    if task is None and len(entries) == 1 and "atari" not in entries:
        task = str(*entries)
    if task is None or (entry := _entry_for(task, entries)) is None:
        raise UsageError(f"Give --env one of the tasks in {path}: {', '.join(map(str, entries))}")
    return algorithm, task, entry


def _entry_for(task: str, entries: Mapping[Any, dict[str, Any]]) -> dict[str, Any] | None:
    """The task's own, or else that of another version of it, or the one for all Atari games."""
    names = [name for name in entries if _unversioned(str(name)).lower() == _unversioned(task).lower()]
    names = [task, *names, *(["atari"] if _ATARI.match(task) else [])]
    return next((entries[name] for name in names if name in entries), None)


def _unversioned(task: str) -> str:
    return re.sub(r"-v\d+$", "", task.rpartition(":")[2])


def _as_algorithm(word: str) -> str | None:
    try:
        return registry.algorithm_name(word)
    except UsageError:
        return None


def _values(tree: object) -> Iterator[object]:
    yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list | tuple) else ():
        yield from _values(child)
