"""The policies that Baselines' HER pickled."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import tensorflow.compat.v1 as tf

from baselines_repro.conversion import layouts, tasks
from baselines_repro.core.algorithms import her
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.saved.policy import EnvDescription, Given, describe_policy
from baselines_repro.core.spaces import space_from_description
from baselines_repro.her.defaults import DEFAULT_PARAMS

# The networks are only built, so these change nothing.
_UNTRAINED = {"gamma": 1.0, "n_cycles": 1, "replay_strategy": "none", "policy_save_interval": 0, "clip_return": False}


def converted(source: Location, old: Mapping[str, Any], given: Given) -> dict[str, Any]:
    """It needs no environment, since the file tells its spaces."""
    layouts.refuse_activation(given.activation, source)
    if given.network:
        raise UsageError(f"{source} records its network. Leave that out.")
    spaces = {role: space_from_description(old[role]) for role in ("observation_space", "action_space")}
    settings = DEFAULT_PARAMS | _UNTRAINED | {"scope": "ddpg", "max_u": None, "bc_loss": 0} | old["network"]["settings"]
    task: Any = SimpleNamespace(**spaces)
    model = her.Model(her.Config.of(settings, horizon=1), tf.get_default_session(), task, Ranks())
    model.take_range(variables := dict(old["variables"]), source)
    model.weights.set(variables, model.parameters, source)
    description = EnvDescription(tasks.recipe_for(given, None, None) or old["task"], network=old["network"])
    acting = model.describe_acting(settings["noise_eps"])
    return describe_policy("her", description, *spaces.values(), variables=model.saved_variables(), acting=acting)
