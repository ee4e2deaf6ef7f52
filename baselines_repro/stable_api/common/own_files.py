"""Internal: the files of users' own algorithms, which choose for themselves what to save."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines_repro.core.checkpoints.archive import Location, blaming, write_archive
from baselines_repro.core.errors import UsageError
from baselines_repro.core.spaces import as_gymnasium, describe_space, space_from_description
from baselines_repro.stable_api.common import policies, saving

KEY = "own_model"
_SPACES = ("observation_space", "action_space")
_KEPT_APART = (*_SPACES, "policy", "policy_kwargs")
# Of the settings that are functions, these are schedules or noise. The others cannot be stored as numbers.
_STORABLE = re.compile(r"rate|(^|_)lr|clip|coef|noise")


def write(target: Location, data: Mapping[str, Any], params: Any) -> None:
    settings = {name: value for name, value in data.items() if name not in _KEPT_APART}
    settings |= {name: saving.stored_setting(value) for name, value in settings.items() if _STORABLE.search(name)}
    policy = data.get("policy")
    family = policies._family_of(policy).__name__ if isinstance(policy, type) else None
    stored = saving.stored_policy(policy, data.get("policy_kwargs") or {}, None) | {"family": family}
    spaces = {name: describe_space(as_gymnasium(data[name])) for name in _SPACES if data.get(name) is not None}
    named = isinstance(params, Mapping)
    variables = {name: np.array(own) for name, own in params.items()} if named else list(map(np.array, params or ()))
    write_archive(target, {KEY: {"settings": settings, "policy": stored}, "variables": variables, **spaces})


def settings_in(contents: Mapping[str, Any], source: Location, changes: Mapping[str, Any]) -> dict[str, Any]:
    """With the spaces, and the policy's class if it is known here or among the `changes`; if not, that is None."""
    stored = contents.get(KEY) or contents.get("stable_api")
    if stored is None:
        raise UsageError(f"{source} was not saved by a class of Stable Baselines. Use baselines_repro.load.")
    with blaming(source):
        kept = {name: value for name, value in stored["settings"].items() if name not in (*changes, *_KEPT_APART)}
        data = {name: _restored(name, value) for name, value in kept.items()}
        data |= {name: space_from_description(contents[name]) for name in _SPACES if name in contents}
        given = changes.get("policy") or _registered(stored["policy"], contents.get("algorithm"))
        given = given or saving.defined_policy(
            stored["policy"].get("class") or stored["policy"].get("name"), policies.BasePolicy
        )
        kwargs = changes.get("policy_kwargs")
        policy, kwargs = saving.restored_policy(stored["policy"], (), given, kwargs) if given else (None, kwargs or {})
    return {**data, **changes, "policy": policy, "policy_kwargs": kwargs}


def _restored(name: str, value: Any) -> Any:
    """An object that is neither a schedule nor noise is None, for the user's `setup_model` to make afresh."""
    if not (isinstance(value, dict) and "not saved" in value):
        return saving.restored_setting(value)
    missing = saving.missing_setting(name, value)
    return missing if _STORABLE.search(name) else None


def _registered(stored: Mapping[str, Any], algorithm: str | None) -> Any:
    families = {"deepq": "DQNPolicy", "sac": "SACPolicy", "ddpg": "DDPGPolicy", "td3": "TD3Policy"}
    wanted = stored.get("family") or families.get(str(algorithm), "ActorCriticPolicy")
    name = stored.get("registered") or stored.get("name")
    return next(
        (own for (kind, known), own in policies._registry.items() if (kind.__name__, known) == (wanted, name)), None
    )


def load(cls: Any, contents: Mapping[str, Any], source: Location, env: Any, changes: Mapping[str, Any]) -> Any:
    data = settings_in(contents, source, changes)
    if data["policy"] is None:
        raise UsageError(f"{source} does not hold its policy's code. Give that again: load(path, policy=YourPolicy).")
    model = cls(policy=data.pop("policy"), env=None, _init_setup_model=False)
    # A setting never takes the place of a method, or a file could choose what gets called.
    vars(model).update({name: value for name, value in data.items() if not callable(getattr(cls, name, None))})
    model.set_env(env)
    model.setup_model()
    with blaming(source):
        names, stored = [variable.name for variable in model.get_parameter_list()], contents["variables"]
        variables = dict(zip(names, stored, strict=False)) if isinstance(stored, list) else stored
        model._weights().refuse_leftovers(variables, source)
        model._weights().set(variables, names, source)
    return model
