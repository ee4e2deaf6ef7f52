"""dm_control's environment objects as Gymnasium environments."""

import contextlib
import importlib
import io
import warnings
from typing import Any

from baselines_repro.core.envs.wrappers.basic import FlattenObservation
from baselines_repro.core.errors import import_extra


def import_shimmy(purpose: str) -> Any:
    """Gymnasium's bridge to dm_control. Importing it registers the `dm_control/` ids."""
    import_extra("dm_control", "dm_control", purpose)
    # It imports gym where that is installed, and GLFW, whose notices do not concern the user. Only gym is redirected:
    # dm_control sets up `logging`, which would keep the stand-in for good.
    with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(ImportError):
        importlib.import_module("gym")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="glfw")
        return import_extra("shimmy", "dm_control", purpose)


def from_dm_control(env: Any, flatten: bool = True) -> Any:
    """Convert an object such as `humanoid_CMU.stand()`. With `flatten=False` its observations stay a dictionary."""
    converted = import_shimmy("A dm_control environment").DmControlCompatibilityV0(env)
    return FlattenObservation(converted) if flatten else converted
