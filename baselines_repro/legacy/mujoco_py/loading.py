"""From a file or a text to a model."""

import functools
import os
from pathlib import Path
from xml.etree.ElementTree import Element

import mujoco

from baselines_repro.core.envs.catalogue import quieten_mujoco
from baselines_repro.legacy.mujoco_py import markup
from baselines_repro.legacy.mujoco_py.structs import PyMjModel
from baselines_repro.legacy.mujoco_py.translation import compiled, translated


def _load(root: Element, folder: Path) -> PyMjModel:
    quieten_mujoco()
    markup.expand_includes(root, folder)
    source = functools.partial(translated, root, folder)
    model = PyMjModel.of(compiled(source()), source)
    model._let_parts_move()
    return model


def load_model_from_path(path: str | os.PathLike) -> PyMjModel:
    file = Path(path).absolute()
    if file.suffix == ".mjb":
        return load_model_from_mjb(file.read_bytes())
    if (root := markup.read(file)).tag == "robot":  # URDF has not changed.
        return load_todays_model(file)
    try:
        return _load(root, file.parent)
    except ValueError as error:
        raise ValueError(f"Cannot load {file}. {error}") from None


def load_model_from_xml(xml_str: str) -> PyMjModel:
    """Relative paths start at the working folder."""
    return _load(markup.parse(xml_str, "The model's text"), Path.cwd())


def load_model_from_mjb(mjb_bytes: bytes) -> PyMjModel:
    quieten_mujoco()
    try:
        return PyMjModel.of(mujoco.MjModel.from_binary_path("model.mjb", {"model.mjb": mjb_bytes}))
    except ValueError as error:
        raise ValueError("An MJB file opens only in the release of MuJoCo that wrote it. Load its XML.") from error


def load_todays_model(file: str | os.PathLike) -> PyMjModel:
    """As Gymnasium would, with nothing translated."""
    quieten_mujoco()
    return PyMjModel.of(mujoco.MjModel.from_xml_path(str(file)), functools.partial(_read_spec, str(file)))


def _read_spec(file: str) -> mujoco.MjSpec:
    return mujoco.MjSpec.from_file(file)
