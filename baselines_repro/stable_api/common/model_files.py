"""Internal: a model into its file, and out of one of ours or one that Stable Baselines saved."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines_repro.core.algorithms.saved_policy import Surroundings, save_policy
from baselines_repro.core.checkpoints.archive import Location, blaming
from baselines_repro.core.checkpoints.variables import read_checkpoint
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.registry import CLASSES
from baselines_repro.core.spaces import space_from_description
from baselines_repro.stable_api.common import old_models, saving


def save(model: Any, target: Location) -> None:
    variables, file = dict(model.get_parameters()), model._file_without_policy
    acting, stock_policy = (file["acting"], None) if file else model._describe_policy()
    settings = {name: saving.stored_setting(model._setting(name)) for name in model._saved_settings}
    policy = (
        file["stable_api"]["policy"] if file else saving.stored_policy(model.policy, model.policy_kwargs, stock_policy)
    )
    described = {"variables": variables, "acting": acting, "stable_api": {"settings": settings, "policy": policy}}
    save_policy(target, model._algorithm, model._surroundings, model.observation_space, model.action_space, **described)


def from_contents(cls: Any, contents: Mapping[str, Any], source: Location, env: Any, changes: dict[str, Any]) -> Any:
    if "stable_api" not in contents or contents["algorithm"] != cls._algorithm:
        own = CLASSES.get(contents["algorithm"]) if "stable_api" in contents else None
        way_out = f"Use {own}.load." if own else "To act with it, use baselines_repro.load."
        raise UsageError(f"{source} was not saved by {cls.__name__}. {way_out}")
    with blaming(source):
        policy, policy_kwargs, stored = _policy_and_settings(cls, contents, source, changes)
        saved = {name: saving.restored_setting(value) for name, value in stored.items()}
        both = [space_from_description(contents[f"{role}_space"]) for role in ("observation", "action")]
        surroundings = Surroundings(contents["task"], loaded_statistics=contents["normalizer"])
    model = cls(policy=policy, env=None, _init_setup_model=False)
    for name in changes.keys() - vars(model):
        raise UsageError(f"{cls.__name__} has no setting {name}. {suggestion(name, cls._saved_settings)}")
    model.observation_space, model.action_space = both
    vars(model).update(saved | changes, policy_kwargs=policy_kwargs, _surroundings=surroundings)
    if env is not None:
        model.set_env(env)
    if policy is None:
        with blaming(source):
            model._act_from_file(contents)
    else:
        model.setup_model()
        with blaming(source):
            stored = contents["variables"]
            model._set_parameters(
                old_models.variables_for(model, stored, source) if "old" in contents else stored, source
            )
    return model


def _policy_and_settings(cls: Any, contents: Mapping[str, Any], source: Location, changes: dict[str, Any]) -> tuple:
    """What concerns the policy is taken out of `changes`."""
    if "old" in contents:
        return *old_models.policy_of(cls, contents, source, changes), old_models.settings_of(
            cls, contents, source, changes
        )
    stored, given = contents["stable_api"], (changes.pop("policy", None), changes.pop("policy_kwargs", None))
    settings = {name: stored["settings"][name] for name in cls._saved_settings if name in stored["settings"]}
    return *saving.restored_policy(stored["policy"], cls._stock_policies, *given), settings


def read_parameters(model: Any, source: Location) -> dict[str, np.ndarray]:
    return read_checkpoint(source, [variable.name for variable in model.get_parameter_list()]).variables
