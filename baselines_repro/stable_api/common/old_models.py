"""Internal: the policy, settings and weights of a model that Stable Baselines itself saved."""

import re
from collections.abc import Mapping
from typing import Any

from baselines_repro.core.checkpoints.archive import Location, was_not_saved
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.layers import ACTIVATIONS, as_activation
from baselines_repro.stable_api.common import policies, saving

# What the policy classes in rl-baselines-zoo's module `utils` pass to the MlpPolicy of their algorithm.
_OF_THE_ZOO: dict[str, dict[str, Any]] = {
    "CustomDQNPolicy": {"layers": [64], "layer_norm": True},
    "CustomMlpPolicy": {"layers": [16]},
    "CustomSACPolicy": {"layers": [256, 256]},
}
# The bias of each hidden layer of one network, in a model that is not an actor-critic.
_HIDDEN = r"model/pi/fc\d+/bias|deepq/model/action_value/fully_connected(_\d+)?/biases"


def policy_of(cls: Any, contents: Mapping[str, Any], source: Location, changes: dict[str, Any]) -> tuple[Any, dict]:
    """The class and its arguments. `policy`, `policy_kwargs` and `activation` are taken out of `changes`."""
    stored, activation = contents["stable_api"]["policy"], changes.pop("activation", None)
    policy, kwargs = changes.pop("policy", None), changes.pop("policy_kwargs", None)
    known, own = (policy, {}) if policy else _known_policy(cls, stored["module"], stored["name"])
    if known is None:
        known, own = "MlpPolicy", _by_layout(contents["variables"], stored["name"], activation, source)
    elif activation is not None:
        raise UsageError(f"The policy of {source} is known, and its activation with it. Leave that out.")
    kwargs = dict(kwargs or {})
    for name, value in stored["kwargs"].items():
        if name not in kwargs:
            kwargs[name] = _argument(name, value, source)
    saved, given = (stored["kwargs"].get("act_fun") or {}).get("activation"), kwargs.get("act_fun")
    if saved in ACTIVATIONS and given in ACTIVATIONS.values() and given is not ACTIVATIONS[saved]:
        raise UsageError(f"{source} was trained with the activation {saved}. Leave act_fun out.")
    return known, {**kwargs, **own}


def _known_policy(cls: Any, module: str, name: str) -> tuple[Any, dict[str, Any]]:
    family = [policy for policy in (*cls._stock_policies, *policies._registry.values()) if policy.__name__ == name]
    is_stock = module.startswith("stable_baselines.")
    for policy in family:  # One of the user's counts only if they have registered it.
        if issubclass(policy, cls._policy_base) and policy.__module__.startswith("baselines_repro.") == is_stock:
            return policy, {}
    if defined := saving.defined_policy(name, cls._policy_base, module):
        return defined, {}
    return (
        ("MlpPolicy", _OF_THE_ZOO[name]) if module in ("utils", "utils.utils") and name in _OF_THE_ZOO else (None, {})
    )


def _argument(name: str, value: Any, source: Location) -> Any:
    if was_not_saved(value):
        raise UsageError(f"The policy's {name} in {source} is code, which is never run. Give it in policy_kwargs=.")
    return as_activation(value["activation"]) if isinstance(value, dict) and "activation" in value else value


def _by_layout(variables: Any, name: str, activation: str | None, source: Location) -> dict[str, Any]:
    """For a class that only passed other widths or another activation. Any other will not fit its weights."""
    named = variables if isinstance(variables, dict) else {}

    def widths(pattern: str) -> list[int]:
        return [len(bias) for own, bias in named.items() if re.fullmatch(f"({pattern}):0", own)]

    shared, pi, vf = (widths(rf"model/{tower}_fc\d+/b") for tower in ("shared", "pi", "vf"))
    is_plain = (shared or pi or widths(_HIDDEN)) and not any("lstm" in own or "/c1/" in own for own in named)
    if not (is_plain and activation):
        raise UsageError(
            f"{source} was saved with the policy class {name}, whose code is never run from a file. Give that class "
            "again, as policy= (network= to baselines_repro.load; --network module:Class)."
            + (" If it only chose dense layers, name their activation instead: activation='tanh'." if is_plain else "")
        )
    if shared or pi:
        return {"net_arch": [*shared, {"pi": pi, "vf": vf}], "act_fun": as_activation(activation)}
    own = {"layer_norm": any("LayerNorm" in own for own in named), "act_fun": as_activation(activation)}
    if "deepq/eps:0" in named:
        return own | {"layers": widths(_HIDDEN)[:-1], "dueling": any("state_value" in own for own in named)}
    return own | {"layers": widths(_HIDDEN)}


def variables_for(model: Any, stored: Any, source: Location) -> dict[str, Any]:
    """The file has only the parameters. The model's other variables stay as they are."""
    parameters = model.get_parameter_list()
    names = [variable.name for variable in parameters]
    others = {name: value for name, value in model.get_parameters().items() if name not in names}
    if not isinstance(stored, list):
        return others | stored
    # SAC and DDPG listed their weights twice, before any running statistics.
    repeated = len(stored) - len(names)
    if repeated not in (0, sum(variable.trainable for variable in parameters)):
        raise UsageError(
            f"{source} has {len(stored)} arrays, but this policy has {len(names)}. "
            "Give the policy and policy_kwargs that it was trained with."
        )
    return others | dict(zip(names, stored[:repeated] + stored[2 * repeated :], strict=True))
