"""How an environment was put together, as plain data: read off a live one when saving, and followed to make it again.

A recipe is `{"env": id, "env_kwargs": {...}, "wrappers": [...], "vector_wrappers": [...]}`, innermost wrapper first.
A wrapper is `{"name": ..., "settings": {...}}`. A name with a colon is the user's code, which is never imported on a
file's word: the user names it again. If the wrappers join a Dict into one vector, `"flattened"` describes that Dict.
`"model_files"` has the task's own `xml_file`, and `"statistics"` those of Gymnasium's normalising wrappers.
"""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium import Env

from baselines_repro.core.checkpoints.archive import was_not_saved
from baselines_repro.core.envs import catalogue, model_files, wrapper_statistics
from baselines_repro.core.envs.adapter import Adapter, layers
from baselines_repro.core.envs.flattening import flattened_dict
from baselines_repro.core.envs.goals import JoinGoals, VecJoinGoals
from baselines_repro.core.envs.vector.base import VecEnv, vec_layers
from baselines_repro.core.envs.vector.dummy import DummyVecEnv
from baselines_repro.core.envs.vector.normalize import VecNormalize, frozen_normalizer
from baselines_repro.core.envs.vector.observations import VecExtractDictObs, VecFrameStack
from baselines_repro.core.envs.vector.observers import VecObserver
from baselines_repro.core.envs.wrappers import atari, basic
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.errors import UsageError
from baselines_repro.core.registry import WRAPPER_ADVICE
from baselines_repro.core.spaces import HasSpaces, describe_space, short_name

Recipe = dict[str, Any]

# These change what counts as a reward or an episode for the learner's sake, so scores are taken from inside them.
_FOR_LEARNING = (atari.EpisodicLifeEnv, atari.ClipRewardEnv, basic.RewardScaler)
_OUR_WRAPPERS = {
    wrapper.__name__: wrapper
    for wrapper in (
        *_FOR_LEARNING,
        atari.NoopResetEnv,
        atari.MaxAndSkipEnv,
        atari.FireResetEnv,
        atari.WarpFrame,
        atari.ScaledFloatFrame,
        atari.FrameStack,
        basic.ClipActionsWrapper,
        basic.FlattenObservation,
        basic.TimeLimit,
        JoinGoals,
    )
}
_OUR_VECTOR_WRAPPERS: dict[str, type] = {
    wrapper.__name__: wrapper for wrapper in (VecFrameStack, VecExtractDictObs, VecJoinGoals)
}
_WITHOUT_EFFECT = {"Monitor", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "RecordVideo"}
# No wrapper's size or count comes near this. A file that asked for more could exhaust the memory.
_LARGEST_SETTING = 1000


def recipe_of(venv: VecEnv) -> Recipe:
    *wrappers, batch = vec_layers(venv)
    unknown: Recipe = {"env": None, "env_kwargs": {}, "wrappers": []}
    recipe = batch.map_envs(_whole_recipe, 0)[0] if hasattr(batch, "map_envs") else unknown
    entries = [_vector_entry(wrapper) for wrapper in reversed(wrappers) if not isinstance(wrapper, VecObserver)]
    return {**recipe, "vector_wrappers": entries}


def _vector_entry(wrapper: VecEnv) -> dict[str, Any]:
    if isinstance(wrapper, VecNormalize):
        return {"name": "VecNormalize", "settings": {}}
    if isinstance(wrapper, VecFrameStack):
        return {"name": "VecFrameStack", "settings": {"nstack": wrapper.nstack}}
    if isinstance(wrapper, VecExtractDictObs):
        return {"name": "VecExtractDictObs", "settings": {"key": wrapper.key}}
    return {"name": "VecJoinGoals" if isinstance(wrapper, VecJoinGoals) else _reference(wrapper), "settings": {}}


def _whole_recipe(env: Env) -> Recipe:
    recipe, (*_, task) = _env_recipe(env) | _flattening(env), layers(env)
    files = model_files.read(task, recipe["env_kwargs"])
    return recipe | ({"model_files": files} if files else {})


def _env_recipe(env: Env) -> Recipe:
    wrappers: list[dict[str, Any]] = []
    *outer, task = layers(env)
    for layer in (*outer, task):
        name = type(layer).__name__
        if made_from := vars(layer).get("_made_from"):
            named = [{"name": reference, "settings": {}} for reference in made_from["wrappers"]]
            return {
                **made_from,
                "env_kwargs": made_from["env_kwargs"] | _changed_limit(layer, made_from["env"]),
                "wrappers": named + wrappers,
            }
        if _OUR_WRAPPERS.get(name) is type(layer):
            wrappers.insert(0, {"name": name, "settings": layer.settings})
        elif isinstance(layer, JoinGoals):
            wrappers.insert(0, {"name": "JoinGoals", "settings": {}})
        elif name == "TimeLimit" and hasattr(layer, "_max_episode_steps"):
            wrappers.insert(0, {"name": name, "settings": {"max_episode_steps": layer._max_episode_steps}})
        elif layer is not task and not isinstance(layer, Adapter) and name not in _WITHOUT_EFFECT:
            # Gymnasium's own wrappers remember their arguments.
            wrappers.insert(0, {"name": _reference(layer), "settings": dict(vars(layer).get("_saved_kwargs", {}))})
    spec = getattr(task, "spec", None)
    if spec is None or not getattr(spec, "entry_point", None):
        return {"env": None, "env_kwargs": {}, "wrappers": wrappers}
    kwargs = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
    kwargs["max_episode_steps"] = -1  # No limit from Gymnasium: any that there was is among the wrappers.
    return {"env": catalogue.full_id(spec), "env_kwargs": kwargs, "wrappers": wrappers}


def _flattening(env: Env) -> Recipe:
    with contextlib.suppress(UsageError):  # Gymnasium flattens some spaces, such as Text, that a file cannot describe.
        if space := flattened_dict(env):
            return {"flattened": describe_space(space)}
    return {}


def _changed_limit(env: Env, env_id: str) -> dict[str, int]:
    """The task's time limit, if that has been assigned to since it was made."""
    limits = [layer._max_episode_steps for layer in layers(env) if "_max_episode_steps" in vars(layer)]
    registered = getattr(gymnasium.registry.get(env_id.rpartition(":")[2]), "max_episode_steps", None)
    return {"max_episode_steps": limits[-1]} if limits and registered not in (None, limits[-1]) else {}


def _reference(instance: object) -> str:
    return f"{type(instance).__module__}:{type(instance).__qualname__}"


def follow(
    recipe: Recipe,
    normalizer: dict[str, Any] | None,
    *,
    env_id: str | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    wrappers: Sequence[str] = (),
    max_steps: int | None = None,
) -> tuple[VecEnv, Monitor]:
    """One environment as the policy saw it, in a batch, and the Monitor that counts its true scores.

    `env_id`, `env_kwargs` and `wrappers` are the user's, and are the only names that get imported.
    """
    recorded = recipe["env"]
    if env_id is None and recorded is None:
        raise UsageError("This file does not record its task. Name it with --env.")
    if env_id is None and ":" in recorded:
        raise UsageError(f"This policy's task is your own code, which a file may not import. Add: --env {recorded}")
    chosen = env_id or recorded
    same_task, given = is_same_task(recipe, chosen), env_kwargs or {}
    kept = model_files.unpacked(recipe.get("model_files")) if same_task and "xml_file" not in given else {}
    kwargs = {**(recipe["env_kwargs"] if same_task else {}), **kept, **given}
    if objects := [key for key, value in kwargs.items() if was_not_saved(value)]:
        raise UsageError(f"The task's {', '.join(objects)} could not be saved. Give that with --env_kwargs.")

    env, monitor = catalogue.make(chosen, kwargs), None
    entries, references = _still_to_apply(recipe, env, wrappers, same_task)
    users_wrappers = [entry["name"] for entry in entries if ":" in entry["name"]]
    if len(references) < len(users_wrappers):
        env.close()
        flags = " ".join(f"--wrapper {name}" for name in users_wrappers)
        raise UsageError(f"This policy was trained inside wrappers that a file may not import. Add: {flags}")
    named = iter(references)
    for reference in () if users_wrappers else named:
        env = catalogue.wrap(env, reference)
    for entry in entries:
        if ":" in entry["name"]:
            reference = next(named)
            same_class = _own_name(reference) == _own_name(entry["name"])
            settings = {
                name: value for name, value in entry["settings"].items() if same_class and not was_not_saved(value)
            }
            env = catalogue.wrap(env, reference, settings)
            continue
        wrapper = _known(entry["name"], _OUR_WRAPPERS)
        if monitor is None and wrapper in _FOR_LEARNING:
            env, monitor = _monitored(env, max_steps)
        env = _wrapped(env, wrapper, entry)
    for reference in named:
        env = catalogue.wrap(env, reference)
    if monitor is None:
        env, monitor = _monitored(env, max_steps)
    wrapper_statistics.freeze(recipe.get("statistics"), env)
    return follow_vector_wrappers(DummyVecEnv([lambda: env]), recipe["vector_wrappers"], normalizer), monitor


def is_same_task(recipe: Recipe, env_id: str) -> bool:
    return recipe["env"] is not None and _own_name(env_id) == _own_name(recipe["env"])


def _own_name(reference: str) -> str:
    """A script's module is called __main__ while it runs, and otherwise by its name."""
    return reference.rpartition(":")[2]


def _class_names(env: Env) -> list[str]:
    return [type(layer).__qualname__ for layer in layers(env)]


def _still_to_apply(
    recipe: Recipe, env: Env, references: Sequence[str], same_task: bool
) -> tuple[list[dict[str, Any]], list[str]]:
    """The recipe's wrappers and those that the user names, without any that the task's id has brought already."""
    entries, named = list(recipe["wrappers"]), list(references)
    if same_task and recipe["env_kwargs"].get("max_episode_steps") != -1:  # It lists only what was added to the id.
        return entries, named
    for name in _class_names(env):
        brought = next((entry for entry in entries if _own_name(entry["name"]) == name != "TimeLimit"), None)
        if brought:
            entries.remove(brought)
            is_spare = len(named) > sum(":" in entry["name"] for entry in entries)
            if is_spare and (again := next((own for own in named if _own_name(own) == name), None)):
                named.remove(again)
    return entries, named


def refuse_missing_wrappers(recipe: Recipe, references: Sequence[str], venv: VecEnv) -> None:
    """For a batch that the user has made again, naming `references`."""
    users_wrappers = [entry["name"] for entry in recipe["wrappers"] if ":" in entry["name"]]
    if len(references) < len(users_wrappers):
        present = {*venv.map_envs(_class_names, 0)[0], *map(_own_name, references)}
        if missing := [f"--wrapper {name}" for name in users_wrappers if _own_name(name) not in present]:
            raise UsageError(
                f"That policy was trained inside wrappers that a file may not import. Add: {' '.join(missing)}. "
                "To go on without one, name gymnasium:Wrapper in its place."
            )


def _monitored(env: Env, max_steps: int | None) -> tuple[Env, Monitor]:
    """The Monitor goes inside any NormalizeReward, since what follows that is not in the task's units."""
    scalers = wrapper_statistics.wrappers_of(env, gymnasium.wrappers.NormalizeReward)
    monitor = Monitor(basic.TimeLimit(scalers[-1].env if scalers else env, max_steps), None, allow_early_resets=True)
    if not scalers:
        return monitor, monitor
    scalers[-1].env = monitor
    return env, monitor


def follow_vector_wrappers(
    venv: VecEnv, entries: Sequence[dict[str, Any]], normalizer: dict[str, Any] | None
) -> VecEnv:
    for entry in entries:
        if advice := WRAPPER_ADVICE.get(_own_name(entry["name"])):
            raise UsageError(advice)
        if ":" in entry["name"]:
            raise UsageError(
                f"This policy was trained behind the vector wrapper {entry['name']}, which cannot be made from here. "
                "Evaluate it in Python, with baselines_repro.load(path).predict."
            )
        if entry["name"] != "VecNormalize":
            wrapper = _known(entry["name"], _OUR_VECTOR_WRAPPERS)
            venv = _wrapped(venv, wrapper, entry)
        elif normalizer is not None:
            venv = frozen_normalizer(venv, normalizer)
    return venv


def _wrapped(env: HasSpaces, wrapper: type, entry: Mapping[str, Any]) -> Any:
    settings = _bounded(entry["settings"])
    try:
        return wrapper(env, **settings)
    except (AttributeError, TypeError, ValueError, LookupError) as error:
        raise UsageError(
            f"The policy was trained inside {entry['name']}, which does not fit a task with the observations "
            f"{short_name(env.observation_space)} and the actions {short_name(env.action_space)}. "
            "Use the task and wrappers that it was trained on."
        ) from error


def _known(name: str, wrappers: Mapping[str, type]) -> type:
    if name not in wrappers:
        raise UsageError(f"The file asks for a wrapper called {name!r}, which this release lacks. Upgrade it.")
    return wrappers[name]


def _bounded(settings: dict[str, Any]) -> dict[str, Any]:
    for name, value in settings.items():
        if name not in ("max_episode_steps", "scale") and isinstance(value, int) and value > _LARGEST_SETTING:
            raise UsageError(f"The file asks for a wrapper with {name}={value}; the limit is {_LARGEST_SETTING}.")
    return settings
