"""gymnasium-robotics, which has the Fetch arm's and the Shadow hand's tasks."""

import contextlib
import enum
import functools
import importlib
import io
import types
import warnings

from baselines_repro.core.errors import import_extra


@functools.cache
def import_robotics() -> None:
    """Its helpers compare MuJoCo's joint types with NumPy's integers, which only Python's own enums still equal."""
    with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):  # It prints a notice about other tasks.
        warnings.filterwarnings("ignore", ".*Overriding environment")
        import_extra("gymnasium_robotics", "robotics", "A Fetch or Hand task")
    mujoco = importlib.import_module("mujoco")
    joint_types = enum.IntEnum("joint_types", {name: int(kind) for name, kind in mujoco.mjtJoint.__members__.items()})  # type: ignore[misc]
    helpers = importlib.import_module("gymnasium_robotics.utils.mujoco_utils")
    vars(helpers)["mujoco"] = types.SimpleNamespace(**vars(mujoco) | {"mjtJoint": joint_types})
