"""Baselines' joblib and Saver checkpoints, which hold variables and nothing else."""

import io
from collections.abc import Mapping
from typing import Any

from baselines_repro.conversion import act_functions, layouts, tasks
from baselines_repro.conversion.layouts import Variables
from baselines_repro.core import originals, registry
from baselines_repro.core.checkpoints.archive import Location, read_archive, write_archive
from baselines_repro.core.envs.vector.normalize import VecNormalize, find_normalizer
from baselines_repro.core.errors import UsageError
from baselines_repro.core.saved.policy import Given
from baselines_repro.gail.mlp_policy import MlpPolicy as GailPolicy

# The scope of the policy's network -> the algorithm. The first that a checkpoint has counts.
_SCOPES = {
    **{f"{name}_model/pi/": name for name in ("ppo2", "a2c", "acktr", "acer")},
    "pi/pi/": "trpo_mpi",
    "pi/pol": "ppo1",
    "pi/l1/": "ppo1",
    "actor/": "ddpg",
}
# The smallest run, since none is made.
_UNTRAINED: dict[str, dict[str, Any]] = {"ppo2": {"nsteps": 1, "nminibatches": 1}, "acer": {"nsteps": 1}}


def converted(source: Location, old: Mapping[str, Any], given: Given) -> dict[str, Any]:
    variables = old["variables"]
    names = variables if isinstance(variables, dict) else ()
    scope = next((scope for scope in _SCOPES if any(name.startswith(scope) for name in names)), None)
    is_dqn = any("q_func/" in name for name in names)
    if not (scope or is_dqn):
        raise UsageError(
            f"{source} holds variables, but their names do not tell the algorithm. Build the model as it was built "
            "for training, and pass the file to its load, or as load_path."
        )
    if given.env is None:
        raise UsageError(f"{source} is a checkpoint, which does not record its task. Name it: --env ID, or env=.")
    algorithm = _SCOPES[scope] if scope else "deepq"
    with tasks.opened(given, None, registry.ALGORITHMS[algorithm].frame_stack) as venv:
        if (statistics := old["normalizer"]) and not find_normalizer(venv):
            venv = VecNormalize(venv, ob=statistics["norm_obs"], ret=statistics["norm_reward"])
        if scope is None:
            return act_functions.from_checkpoint(source, old, given, venv)
        settings = _policy(algorithm, scope, variables, given, source) | _UNTRAINED.get(algorithm, {})
        write_archive(weights := _Named(source), {"variables": variables, "normalizer": statistics})
        weights.seek(0)
        with originals.applied():
            model = registry.algorithm_module(algorithm).learn(
                env=venv, total_timesteps=0, load_path=weights, **settings
            )
        model.save(file := io.BytesIO())
    return read_archive(source, file.getvalue())


class _Named(io.BytesIO):
    """A file in memory that errors call by the name of the one it came from."""

    def __init__(self, source: Location) -> None:
        self._source = source

    def __str__(self) -> str:
        return str(self._source)


def _policy(algorithm: str, scope: str, variables: Variables, given: Given, source: Location) -> dict[str, Any]:
    if given.network is not None or algorithm == "ppo1":
        layouts.refuse_activation(given.activation, source)
    if algorithm == "ppo1":
        return {"network": given.network} if given.network else _ppo1_policy(layouts.under(variables, "pi/"))
    own = layouts.under(variables, scope)
    network = {"network": given.network} if given.network else layouts.trunk(own, given.activation, source)
    if algorithm == "ddpg":
        statistics = {"normalize_observations": "obs_rms/count:0" in variables}
        return network | statistics | dict.fromkeys(("normalize_returns", "popart"), "ret_rms/count:0" in variables)
    of_values = layouts.under(variables, f"{scope.removesuffix('pi/')}vf/")
    is_separate = any(not name.startswith(("w", "b")) for name in of_values) and algorithm != "trpo_mpi"
    # Statistics that nothing updated, but with which observations were clipped.
    clips = f"{scope.removesuffix('pi/')}runningsum:0" in variables
    return network | {"normalize_observations": clips} | ({"value_network": "copy"} if is_separate else {})


def _ppo1_policy(variables: Variables) -> dict[str, Any]:
    """Their activations are fixed. GAIL's copy of the dense one, like PPO1's earliest, has other names."""
    if "l1/W" in variables:
        return {"network": "cnn", "kind": "large" if "l3/W" in variables else "small"}
    sizes = layouts.widths(variables, r"pol/?fc(\d+)/b(?:ias)?")
    own = {"hid_size": sizes, "gaussian_fixed_var": any(name.endswith("logstd") for name in variables)}
    if "pol/final/bias" in variables:
        return {"network": "mlp", **own}
    return {"network": lambda name, ob_space, ac_space: GailPolicy(name, False, ob_space, ac_space, **own)}
