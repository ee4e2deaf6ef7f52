"""Internal: settings and policy classes as plain data, where Stable Baselines pickled their code."""

import contextlib
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import cloudpickle

from baselines_repro.core import registry
from baselines_repro.core.acting.noise import ActionNoise, describe_noise, noise_from_description
from baselines_repro.core.checkpoints.archive import was_not_saved
from baselines_repro.core.checkpoints.reading import NotCarriedOver
from baselines_repro.core.errors import UsageError
from baselines_repro.core.networks.layers import ACTIVATIONS
from baselines_repro.core.schedules import Tabulated
from baselines_repro.stable_api.common import policies


@dataclass(frozen=True)
class Missing:
    """Takes the place of a schedule or noise that was the user's own code. The model can act, but cannot train."""

    setting: str
    kind: str
    current_stddev = 0.0  # as parameter noise

    def __str__(self) -> str:
        return (
            f"This model's {self.setting} was your own code ({self.kind}), which is never taken from a file. "
            f"To train or explore, give it again: load(path, {self.setting}=...)."
        )

    def refuse(self, *arguments: object) -> NoReturn:
        raise UsageError(str(self))

    __call__ = reset = adapt = refuse


def missing_setting(name: str, stored: Any) -> Missing:
    """Warns of a setting that `was_not_saved`."""
    missing = Missing(name, stored.get("not saved", "dict"))
    warnings.warn(str(missing), NotCarriedOver, stacklevel=5)
    return missing


def refuse_missing(model: object) -> None:
    for value in vars(model).values():
        if isinstance(value, Missing):
            value.refuse()


def stored_setting(value: Any) -> Any:
    """A setting that can be called is action noise, or else a schedule."""
    if isinstance(value, Missing):
        return {"not saved": value.kind}
    if not callable(value):
        return describe_noise(value) or value
    if isinstance(value, ActionNoise) or hasattr(value, "reset"):
        return describe_noise(value) or value
    # A schedule may count its calls, so a copy is asked. One that refers to the model cannot be copied.
    with contextlib.suppress(Exception):
        value = cloudpickle.loads(cloudpickle.dumps(value))
    return {"schedule": (value if isinstance(value, Tabulated) else Tabulated.of(value)).values}


def restored_setting(value: Any) -> Any:
    match value:
        case {"schedule": values}:
            return Tabulated(values)
        case {"noise": _}:
            return noise_from_description(value)
    return value


def stored_policy(policy: Any, kwargs: Mapping[str, Any], stock: dict[str, Any] | None) -> dict[str, Any]:
    """`stock` says how to build the policy without its class, if that can be done."""
    names = {id(function): {"activation": name} for name, function in ACTIVATIONS.items()}
    return {
        "registered": next((name for (_, name), known in policies._registry.items() if known is policy), None),
        "class": getattr(policy, "__name__", None),
        "kwargs": {name: names.get(id(value), value) for name, value in kwargs.items()},
        "stock": stock,
    }


def defined_policies(base: type) -> list[type]:
    """Under the launcher, the user's policy classes, latest first, since old scripts count on `load` to restore theirs.

    A file can only choose among the policies that the script has already defined.
    """
    if registry.LAUNCHER not in sys.modules:
        return []
    kinds: list[type] = base.__subclasses__()
    found = (own for kind in reversed(kinds) for own in (kind, *defined_policies(kind)))
    return [kind for kind in dict.fromkeys(found) if not kind.__module__.startswith("baselines_repro.")]


def defined_policy(name: str | None, base: type, module: str = "") -> Any:
    """The class that has this name in `module`, which may be a second name for it, or else the latest so called."""
    defined, bound = defined_policies(base), getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if any(kind is bound for kind in defined):
        return bound
    return next((kind for kind in defined if kind.__name__ == name), None)


def restored_policy(
    stored: Mapping[str, Any], stock: Sequence[type], policy: Any, kwargs: Any
) -> tuple[Any, dict[str, Any]]:
    """The class and its arguments, from those that the user gave again or else the file's. None if it has no class."""
    if kwargs is None:
        kwargs = {
            name: ACTIVATIONS[value["activation"]] if isinstance(value, dict) and "activation" in value else value
            for name, value in stored["kwargs"].items()
        }
    elif "distribution" in stored.get("kwargs", ()):  # It may have been given beside them, and the weights need it.
        kwargs = {"distribution": stored["kwargs"]["distribution"], **kwargs}
    missing = [name for name, value in kwargs.items() if was_not_saved(value)]
    if policy is not None and missing:
        raise UsageError(
            f"The policy's {missing[0]} is your own code, which its file does not hold. Pass policy_kwargs=."
        )
    if not missing and (
        policy := policy or policies._registry.get((policies._family_of(stock[0]), stored["registered"]))
    ):
        return policy, dict(kwargs)
    if stored["stock"] is None or was_not_saved(stored["stock"]["kwargs"]):
        return None, {}
    return {kind.__name__: kind for kind in stock}[stored["stock"]["name"]], dict(stored["stock"]["kwargs"])
