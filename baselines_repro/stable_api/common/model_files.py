"""Internal: a model into its file, and out of one of ours or one that Stable Baselines saved."""

import contextlib
import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines_repro.core.checkpoints.archive import Location, blaming, read_archive, was_not_saved
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.registry import CLASSES
from baselines_repro.core.saved.policy import EnvDescription, save_policy
from baselines_repro.core.saved.restoring import refuse_another_policy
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
    save_policy(
        target, model._algorithm, model._env_description, model.observation_space, model.action_space, **described
    )


def from_contents(cls: Any, contents: Mapping[str, Any], source: Location, env: Any, changes: dict[str, Any]) -> Any:
    if "stable_api" not in contents or contents["algorithm"] != cls._algorithm:
        own = CLASSES.get(contents["algorithm"]) if "stable_api" in contents else None
        way_out = f"Use {own}.load." if own else "To act with it, use baselines_repro.load."
        raise UsageError(f"{source} was not saved by {cls.__name__}. {way_out}")
    given, is_given_again = dict(changes), bool(changes.keys() & {"policy", "policy_kwargs"})
    with blaming(source):
        policy, policy_kwargs = _policy(cls, contents, source, changes)
    if policy is None and (model := _with_defined_policy(cls, contents, source, env, given)):
        return model
    with blaming(source):
        settings = contents["stable_api"]["settings"]
        stored = {name: settings[name] for name in cls._saved_settings if name in settings and name not in changes}
        missing = {name: saving.missing_setting(name, own) for name, own in stored.items() if was_not_saved(own)}
        saved = {name: saving.restored_setting(own) for name, own in stored.items() if name not in missing}
        both = [space_from_description(contents[f"{role}_space"]) for role in ("observation", "action")]
        env_description = EnvDescription(contents["task"], loaded_statistics=contents["normalizer"])
    model = cls(policy=policy, env=None, _init_setup_model=False)
    for name in changes.keys() - vars(model):
        raise UsageError(f"{cls.__name__} has no setting {name}. {suggestion(name, cls._saved_settings)}")
    model.observation_space, model.action_space = both
    vars(model).update(saved | missing | changes, policy_kwargs=policy_kwargs, _env_description=env_description)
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
        if is_given_again and "old" not in contents and contents["acting"]["kind"] != "unavailable":
            save(model, file := io.BytesIO())
            refuse_another_policy(contents, read_archive(source, file.getvalue()), source)
    return model


def _with_defined_policy(
    cls: Any, contents: Mapping[str, Any], source: Location, env: Any, given: dict[str, Any]
) -> Any:
    """Old scripts read `sess` and `policy_pi` after `load`. None unless the script's class is the file's."""
    with blaming(source):
        defined = saving.defined_policy(contents["stable_api"]["policy"].get("class"), cls._policy_base)
    if defined:
        with contextlib.suppress(UsageError):
            return from_contents(cls, contents, source, env, given | {"policy": defined})
    return None


def _policy(cls: Any, contents: Mapping[str, Any], source: Location, changes: dict[str, Any]) -> tuple:
    """What concerns the policy is taken out of `changes`."""
    if "old" in contents:
        return old_models.policy_of(cls, contents, source, changes)
    given = changes.pop("policy", None), changes.pop("policy_kwargs", None)
    return saving.restored_policy(contents["stable_api"]["policy"], cls._stock_policies, *given)


def read_parameters(model: Any, source: Location) -> dict[str, np.ndarray]:
    """A normaliser that is still fresh gets the statistics that go with them."""
    contents, normalizer = read_any(source), model._env_description.normalizer
    if "variables" not in contents:
        raise UsageError(f"{source} holds VecNormalize's statistics, but no weights. Give the model's own file.")
    with blaming(source):
        stored = contents["variables"]
        variables = old_models.variables_for(model, stored, source) if isinstance(stored, list) else dict(stored)
        if contents.get("normalizer") and normalizer and normalizer.is_fresh:
            normalizer.continue_from(contents["normalizer"])
    return variables
