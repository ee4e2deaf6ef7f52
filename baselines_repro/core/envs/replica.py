"""An environment for evaluation, wrapped as the training environment is."""

import functools
from collections.abc import Iterator
from typing import Any

from gymnasium import spaces

from baselines_repro.core.envs import wrapper_statistics
from baselines_repro.core.envs.goals import VecJoinGoals
from baselines_repro.core.envs.recipe import Recipe, follow, follow_vector_wrappers
from baselines_repro.core.envs.vector.base import VecEnv, vec_layers
from baselines_repro.core.envs.vector.normalize import find_normalizer
from baselines_repro.core.envs.vector.observers import VecObserver
from baselines_repro.core.errors import UsageError


def refuse_same(venv: VecEnv, training: VecEnv) -> None:
    if {*map(id, _batch_and_tasks(venv))} & {*map(id, _batch_and_tasks(training))}:
        raise UsageError("Evaluating on the environment that trains would break into its episodes. Make a second one.")


def _batch_and_tasks(venv: VecEnv) -> Iterator[object]:
    *_, batch = vec_layers(venv)
    yield batch
    yield from (getattr(env, "unwrapped", env) for env in vars(batch).get("envs", ()))


def from_id(env_id: str, recipe: Recipe) -> VecEnv:
    """A batch of one task as it is registered, inside those of our wrappers that training has, such as Atari's."""
    ours = [entry for entry in recipe["wrappers"] if ":" not in entry["name"] and entry["name"] != "TimeLimit"]
    bare = {"env": None, "wrappers": ours, "vector_wrappers": [], "statistics": recipe.get("statistics")}
    return follow(bare, None, env_id=env_id)[0]


def as_in_training(venv: VecEnv, recipe: Recipe, statistics: dict[str, Any] | None) -> VecEnv:
    """A bare batch gets the recipe's vector wrappers. One that has its own gets only the statistics, frozen.

    `statistics` describe the normaliser, if observations go through one.
    """
    *wrappers, batch = vec_layers(venv)
    if hasattr(batch, "map_envs"):
        batch.map_envs(functools.partial(wrapper_statistics.freeze, recipe.get("statistics", {})))
    if all(isinstance(wrapper, VecObserver) for wrapper in wrappers):
        return _wrapped(venv, recipe, statistics)
    normalizer = find_normalizer(venv)
    if bool(statistics) != bool(normalizer and normalizer.norm_obs and normalizer.ob_rms):
        has, lacks = ("training", "evaluation") if statistics else ("evaluation", "training")
        raise UsageError(
            f"The {has} environment's observations go through VecNormalize, but the {lacks} environment's do not. "
            "Wrap both alike, or give Evaluation an environment with no vector wrapper."
        )
    if normalizer:
        normalizer.training = False
    if normalizer and statistics:
        normalizer.load_statistics(statistics | {"returns": None})
    return venv


def _wrapped(venv: VecEnv, recipe: Recipe, statistics: dict[str, Any] | None) -> VecEnv:
    for entry in recipe["vector_wrappers"]:
        if ":" in entry["name"]:
            raise UsageError(
                f"Training is behind your own vector wrapper {entry['name']}. "
                "Give Evaluation a batch of environments with the same vector wrappers."
            )
    joins_goals = any(entry["name"] == "JoinGoals" for entry in recipe["wrappers"])  # The class HER adds that itself.
    if joins_goals and isinstance(venv.observation_space, spaces.Dict):
        venv = VecJoinGoals(venv)
    return follow_vector_wrappers(venv, recipe["vector_wrappers"], statistics)
