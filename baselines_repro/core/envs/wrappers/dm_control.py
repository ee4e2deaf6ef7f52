"""dm_control's environment objects as Gymnasium environments."""

import contextlib
import io
from typing import Any

from baselines_repro.core.envs.wrappers.basic import FlattenObservation
from baselines_repro.core.errors import import_extra


def import_shimmy(purpose: str) -> Any:
    """Gymnasium's bridge to dm_control. Importing it registers the `dm_control/` ids."""
    # It also imports gym where that is installed, and GLFW, which both print notices that do not concern the user.
    with contextlib.redirect_stderr(io.StringIO()):
        import_extra("dm_control", "dm_control", purpose)
        return import_extra("shimmy", "dm_control", purpose)


def from_dm_control(env: Any, flatten: bool = True) -> Any:
    """Convert an object such as `humanoid_CMU.stand()`. With `flatten=False` its observations stay a dictionary."""
    converted = import_shimmy("A dm_control environment").DmControlCompatibilityV0(env)
    return FlattenObservation(converted) if flatten else converted
