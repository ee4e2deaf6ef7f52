"""Scripts open models with `joblib.load` and `pickle.load`. For our files, these give what the originals' gave."""

import functools
import importlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from baselines_repro.core.errors import UsageError

_HEAD_BYTES = 43  # A zip's first header, and the name of its first member.
_OF_AN_OPTIMIZER = re.compile(r"/(Adam|RMSProp)|^KFAC|beta\d_power|observation_statistics/")


def _is_ours(file: IO[bytes]) -> bool:
    """The file stays where it is."""
    if not (hasattr(file, "seekable") and file.seekable()):
        return False
    head = file.read(_HEAD_BYTES)
    file.seek(-len(head), os.SEEK_CUR)
    return head[:2] == b"PK" and head.endswith(b"contents.json")


def _contents(file: IO[bytes]) -> dict[str, Any]:
    archive = importlib.import_module("baselines_repro.core.checkpoints.archive")
    return archive.read_archive(getattr(file, "name", "The file"), file.read())


def _variables(contents: dict[str, Any]) -> Any:
    """By name. A model with a policy class, whose variables are under `model/`, saved a list of its weights."""
    if "variables" not in contents or "stable_api" in contents:
        raise UsageError("This file is not one of Baselines' checkpoints. Open it with its class's load.")
    variables = {name: value for name, value in contents["variables"].items() if name.endswith(":0")}
    weights = {name: value for name, value in variables.items() if not _OF_AN_OPTIMIZER.search(name)}
    if "algorithm" in contents and any(name.startswith("model/") for name in weights):
        return list(weights.values())
    for scope, part in (("ob_rms", "observations"), ("ret_rms", "returns")):
        if moments := (contents.get("normalizer") or {}).get(part):
            names = {"mean": "mean", "std": "var", "count": "count"}  # The one called std holds the variance.
            variables |= {f"{scope}/{name}:0": moments[key] for name, key in names.items()}
    return variables


def _joblib(joblib: Any) -> None:
    plain = joblib.load

    @functools.wraps(plain)
    def load(filename: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(filename, str | os.PathLike) and Path(filename).is_file():
            with Path(filename).open("rb") as file:
                if _is_ours(file):
                    return _variables(_contents(file))
        elif _is_ours(filename):
            return _variables(_contents(filename))
        return plain(filename, *args, **kwargs)

    load.__module__, joblib.load = "joblib", load


def _pickle(pickle: Any) -> None:
    plain = pickle.load

    @functools.wraps(plain)
    def load(file: Any, **options: Any) -> Any:
        """Only a file that pickle has refused is looked at, since going back in a compressed stream is slow."""
        try:
            return plain(file, **options)
        except pickle.UnpicklingError:
            if not (hasattr(file, "seekable") and file.seekable() and file.seek(0) == 0 and _is_ours(file)):
                raise
            if (contents := _contents(file)).get("algorithm") != "her":
                raise pickle.UnpicklingError(
                    "This is one of baselines-repro's files, which are not pickles. Open it with the model's load, "
                    "or with joblib.load for its variables."
                ) from None
        return importlib.import_module("baselines_repro.legacy.openai.her_ddpg").from_contents(contents)

    load.__module__, pickle.load = "pickle", load


PATCHES: dict[str, Callable[[Any], None]] = {"joblib": _joblib, "pickle": _pickle}
