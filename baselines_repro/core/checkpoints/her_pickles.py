"""The policies that Baselines' HER pickled: the arguments of its class DDPG, and a list of its variables."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core.checkpoints.pickles import as_array
from baselines_repro.core.checkpoints.unpickled import as_plain, name_of
from baselines_repro.core.errors import UsageError
from baselines_repro.core.spaces import describe_space

ACTION_RANGE = "action_range"  # It is saved among the variables.
_OF_THE_NETWORKS = ("layers", "hidden", "relative_goals", "clip_obs", "norm_eps", "norm_clip")


def variable_names(layers: int) -> list[str]:
    """In the order in which they are made, and so pickled."""
    statistics = [f"{of}_stats/{name}" for of in "og" for name in ("sum", "sumsq", "count", "mean", "std")]
    networks = [f"{side}/{part}" for side in ("main", "target") for part in ("pi", "Q")]
    weights = [
        f"{own}/_{index}/{name}" for own in networks for index in range(layers + 1) for name in ("kernel", "bias")
    ]
    return [f"ddpg/{name}:0" for name in statistics + weights]


def from_state(source: object, state: Mapping[str, Any]) -> dict[str, Any]:
    settings, arrays = as_plain({name: state[name] for name in _OF_THE_NETWORKS}), list(map(as_array, state["tf"]))
    subtracts = not settings["relative_goals"] or name_of(state["subtract_goals"])[1] == "simple_goal_subtract"
    if not (state["network_class"].endswith("her.actor_critic:ActorCritic") and subtracts):
        raise UsageError(
            f"{source} has a network_class or subtract_goals that is not Baselines' own, and a file's code is never "
            "run. If you trust it, open it with pickle.load in a script under the launcher."
        )
    variables = dict(zip(variable_names(min(settings["layers"], len(arrays))), arrays, strict=True))
    # The sizes are those of the arrays, so that a small file cannot ask for a large network.
    seen, goal = (spaces.Box(-np.inf, np.inf, variables[f"ddpg/{of}_stats/mean:0"].shape) for of in "og")
    kernels = [variables[f"ddpg/main/pi/_{index}/kernel:0"] for index in range(settings["layers"] + 1)]
    widths = [seen.low.size + goal.low.size, *[settings["hidden"]] * settings["layers"], kernels[-1].shape[1]]
    if [kernel.shape for kernel in kernels] != list(itertools.pairwise(widths)):
        raise ValueError("weights that do not fit its settings")
    reach, task = np.full(widths[-1], as_plain(state["max_u"]), np.float32), as_plain(state.get("info", {}))
    observations = spaces.Dict({"observation": seen, "achieved_goal": goal, "desired_goal": goal})
    recipe = {"env": task.get("env_name"), "env_kwargs": {}, "wrappers": [], "vector_wrappers": []}
    return {
        "old": "her",
        "algorithm": "her",
        "variables": variables | {ACTION_RANGE: np.array([np.zeros_like(reach), reach])},
        "network": {"name": "mlp", "settings": settings},
        "observation_space": describe_space(observations),
        "action_space": describe_space(spaces.Box(-reach, reach)),
        "task": recipe if isinstance(recipe["env"], str) else None,
        "normalizer": None,
    }
