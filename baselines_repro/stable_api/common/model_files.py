"""Internal: a model into its file, and out of one of ours or one that Stable Baselines saved."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from baselines_repro.core.algorithms.saved_policy import Surroundings, save_policy
from baselines_repro.core.checkpoints.archive import Location, blaming
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.checkpoints.variables import read_checkpoint
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.spaces import space_from_description
from baselines_repro.stable_api.common import saving


def save(model: Any, target: Location) -> None:
    variables, file = dict(model.get_parameters()), model._file_without_policy
    acting, stock_policy = (file["acting"], None) if file else model._describe_policy()
    settings = {name: saving.stored_setting(model._setting(name)) for name in model._saved_settings}
    policy = file["stable_api"]["policy"] if file else saving.stored_policy(model.policy, model.policy_kwargs, stock_policy)
    described = {"variables": variables, "acting": acting, "stable_api": {"settings": settings, "policy": policy}}
    save_policy(target, model._algorithm, model._surroundings, model.observation_space, model.action_space, **described)


def load(cls: Any, source: Location, env: Any, changes: dict[str, Any]) -> Any:
    contents = read_any(source)
    if "stable_api" not in contents or contents["algorithm"] != cls._algorithm:
        raise UsageError(f"{source} was not saved by {cls.__name__}. To act with it, use baselines_repro.load.")
    given = changes.pop("policy", None), changes.pop("policy_kwargs", None)
    with blaming(source):
        stored = contents["stable_api"]
        policy, policy_kwargs = saving.restored_policy(stored["policy"], cls._stock_policies, *given)
        saved = {name: saving.restored_setting(stored["settings"][name]) for name in cls._saved_settings}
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
        model._set_parameters(contents["variables"], source)
    return model


def read_parameters(model: Any, source: Location) -> dict[str, np.ndarray]:
    return read_checkpoint(source, [variable.name for variable in model.get_parameter_list()]).variables
