"""Reading a suite from its TOML file, which is data: it can name no code unless the command line allows that too."""

import contextlib
import dataclasses
import json
import re
import tomllib
import typing
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from baselines_repro.core import registry
from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.reproduction.suite import METRICS, Expert, Row, Suite

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("suites").glob("*.toml"))}
_MOST_BYTES = 2**20
_KINDS = {str: "text", bool: "true or false", dict: "a table", list: "a list of tables"}
# A job chooses these itself, and writes only in its own folder.
_NOT_SETTINGS = re.compile(
    r"argv|alg|env|seed|(num|total)_timesteps|config|resume|help|play.*|(log|save|checkpoint)_path|.*_dir|tensorboard_log"
)
_INPUT_FILES = ("expert_path", "load_path", "demo_file")


def load_suite(name: str, allowed_modules: Collection[str] = ()) -> Suite:
    """One of ours by its name, or a user's by its path."""
    path = SHIPPED.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise UsageError(f"There is no suite or file called {name!r}. {suggestion(name, SHIPPED)}")
    with _within(path):
        if path.stat().st_size > _MOST_BYTES:
            raise UsageError("It is over 1 MB, so it is not a suite.")
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"A suite is TOML in UTF-8, and this is not: {error}") from None
        defaults, rows = _as(dict, "defaults", table.pop("defaults", {})), _as(list, "rows", table.get("rows", []))
        table["rows"] = []
        for number, own in enumerate(rows, start=1):
            with _within(f"row {number}"):
                table["rows"].append(_row(_merged(defaults, _as(dict, "A row", own)), path.parent, allowed_modules))
        return _checked(_build(Suite, {"name": path.stem, "title": path.stem, **table}))


@contextlib.contextmanager
def _within(place: object) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def _merged(defaults: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    both = [key for key in own if isinstance(own[key], dict) and isinstance(defaults.get(key), dict)]
    return {**defaults, **own, **{key: defaults[key] | own[key] for key in both}}


def _build(kind: Any, table: Mapping[str, Any]) -> Any:
    """An instance of a dataclass, from a table whose keys and types fit its fields."""
    fields = {field.name: field for field in dataclasses.fields(kind)}
    for key in table.keys() - fields.keys():
        raise UsageError(f"{key!r} is not a key here. {suggestion(key, fields)}")
    for key, field in fields.items():
        if key not in table and field.default is field.default_factory is dataclasses.MISSING:
            raise UsageError(f"It needs a value for {key}.")
    return kind(**{key: _as(fields[key].type, key, value) for key, value in table.items()})


def _as(kind: Any, key: str, value: Any) -> Any:
    if type(None) in typing.get_args(kind):
        kind = typing.get_args(kind)[0]
    kind = typing.get_origin(kind) or kind
    if dataclasses.is_dataclass(kind):
        with _within(key):
            return _build(kind, _as(dict, "It", value))
    if kind is int:
        return check.count(key, value, least=0 if key in ("timesteps", "seed") else 1)
    if kind is float:
        return check.number(key, value, -1e100 if key in ("mean", "random", "expert") else 0, 1e100)
    if not isinstance(value, kind):
        raise UsageError(f"{key} must be {_KINDS[kind]}, not {value!r}.")
    if kind is str and not (value := " ".join(value.split())).isprintable():
        raise UsageError(f"{key} has a control character: {value!r}. Remove it.")
    return value


def _row(table: Mapping[str, Any], folder: Path, allowed: Collection[str]) -> Row:
    row = _build(Row, {"name": str(table.get("env")), **table})
    if row.metric not in METRICS:
        raise UsageError(f"There is no metric called {row.metric!r}. {suggestion(row.metric, METRICS)}")
    if row.alg not in registry.CLASSES.values():
        registry.algorithm_name(row.alg)
    if row.metric == "eval_return_last20" and row.alg != "bdq":
        raise UsageError("Only bdq evaluates while it trains. Choose another metric.")
    if row.metric != "eval_return" and table.keys() & {"episodes", "stochastic"}:
        raise UsageError("episodes and stochastic apply only to the metric eval_return. Remove them, or choose that.")
    if row.expert and (row.alg != "gail" or "expert_path" in row.settings):
        raise UsageError("expert is for gail, in place of the setting expert_path. Remove it.")
    if row.published.mean <= row.random:
        raise UsageError("The published mean must be above random, since the verdict is scaled by the gain.")
    if row.published.expert is not None and not (row.expert and row.published.expert > row.random):
        raise UsageError("published.expert must be above random, and is for a row that has an expert of its own.")
    if row.expert and row.expert.cloning and row.metric != "eval_return":
        raise UsageError("A clone takes no steps in training, so expert.cloning needs the metric eval_return.")
    _refuse_code("env", row.env, allowed)
    expert = row.expert and dataclasses.replace(row.expert, settings=_settings(row.expert, folder, allowed))
    return dataclasses.replace(row, settings=_settings(row, folder, allowed), expert=expert)


def _settings(owner: Row | Expert, folder: Path, allowed: Collection[str]) -> dict[str, Any]:
    """Checked, and with paths taken from the suite's folder."""
    settings = dict(owner.settings)
    for name, value in settings.items():
        if not name.isidentifier() or _NOT_SETTINGS.fullmatch(name):
            raise UsageError(f"{name!r} cannot be one of a suite's settings. Remove it.")
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise UsageError(f"The setting {name} cannot be a date, nan or inf.") from None
        if name in _INPUT_FILES:
            settings[name] = str((folder / Path(str(value)).expanduser()).resolve())
        else:
            _refuse_code(name, value, allowed)
    return settings


def _refuse_code(name: str, value: object, allowed: Collection[str]) -> None:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _refuse_code(name, part, allowed)
    elif isinstance(value, str) and ":" in value and (module := value.partition(":")[0]) not in allowed:
        raise UsageError(f"{name} = {value!r} would import code. If you trust it, add: --allow {module}")


def _checked(suite: Suite) -> Suite:
    if not suite.rows:
        raise UsageError("It has no rows. Begin each with a line that reads [[rows]].")
    names = [row.name for row in suite.rows]
    for name in names:
        if names.count(name) > 1:
            raise UsageError(f"Several rows are called {name!r}. Give each a name of its own.")
    return suite
