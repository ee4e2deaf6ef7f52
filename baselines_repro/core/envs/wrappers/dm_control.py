"""dm_control's environment objects as Gymnasium environments."""

from typing import Any

from baselines_repro.core.envs.wrappers.basic import FlattenObservation
from baselines_repro.core.errors import import_extra


def from_dm_control(env: Any, flatten: bool = True) -> Any:
    """Convert an object such as `humanoid_CMU.stand()`. With `flatten=False` its observations stay a dictionary."""
    converted = import_extra("shimmy", "dm_control", "A dm_control environment").DmControlCompatibilityV0(env)
    return FlattenObservation(converted) if flatten else converted
