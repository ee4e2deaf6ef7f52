"""A task's own `xml_file`, kept with the files that it includes, since the originals may be edited or moved."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from gymnasium import Env

from baselines_repro.core.errors import UsageError

# Contents by relative path. The first is the model.
ModelFiles = dict[str, np.ndarray]


def read(task: Env, env_kwargs: Mapping[str, Any]) -> ModelFiles:
    """Empty unless the task was made from a file of the user's."""
    given = {**getattr(getattr(task, "spec", None), "kwargs", {}), **env_kwargs}.get("xml_file")
    if not isinstance(given, str | os.PathLike):
        return {}
    model = Path(os.path.normpath(Path(given).expanduser().absolute()))
    # Gymnasium takes a bare name for one of its own models.
    if not model.is_file() or model.resolve() != Path(vars(task).get("fullpath", model)).resolve():
        return {}
    files = _with_included(model)
    root = os.path.commonpath([file.parent for file in files])
    return {file.relative_to(root).as_posix(): np.frombuffer(file.read_bytes(), np.uint8) for file in files}


def _with_included(model: Path) -> list[Path]:
    """A file that is named by an absolute path stays where it is."""
    files, folders = [model], [model.parent]
    for file in files:
        if file != model and file.suffix != ".xml":
            continue
        try:
            elements = list(ElementTree.parse(file).iter())
        except ElementTree.ParseError:  # MuJoCo's parser allows more.
            continue
        attributes = [(key, value) for each in elements for key, value in each.items() if not Path(value).anchor]
        folders += [file.parent, *(model.parent / value for key, value in attributes if key.endswith("dir"))]
        names = [value for key, value in attributes if key.startswith("file")]
        named = dict.fromkeys(Path(os.path.normpath(folder / name)) for folder in folders for name in names)
        files += [path for path in named if path.is_file() and path not in files]
    return files


def unpacked(files: ModelFiles | None) -> dict[str, str]:
    """The task's argument for a copy of the files, which lasts as long as the process."""
    if not files:
        return {}
    folder = Path(tempfile.mkdtemp()).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, contents in files.items():
        if not (path := (folder / name).resolve()).is_relative_to(folder):
            raise UsageError(f"The policy's file would put {name} outside its model's folder. Use another copy of it.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.tobytes())
    return {"xml_file": str(folder / next(iter(files)))}
