"""The file that every algorithm saves, and the policy that comes out of it."""

import contextlib
import importlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from gymnasium import Env, Space
from gymnasium.spaces import Box, Dict
from numpy.typing import ArrayLike

from baselines_repro.core import logger, run_context
from baselines_repro.core.acting.bounded import bounded_sampler
from baselines_repro.core.acting.choices import choice_from_description
from baselines_repro.core.acting.dense import DenseNetwork
from baselines_repro.core.acting.policy import Forward, Policy
from baselines_repro.core.checkpoints.archive import Location, blaming, write_archive
from baselines_repro.core.checkpoints.reading import NotCarriedOver, read_any
from baselines_repro.core.envs import wrapper_statistics
from baselines_repro.core.envs.flattening import as_flattened
from baselines_repro.core.envs.goals import GoalLayout
from baselines_repro.core.envs.part_stats import normalize_as_saved
from baselines_repro.core.envs.recipe import Recipe, follow, recipe_of
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.normalize import VecNormalize, find_normalizer
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.errors import UsageError
from baselines_repro.core.hybrid.policy import OptionPolicy
from baselines_repro.core.masks import has_mask, mask_of, with_given_mask
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.core.quiet import importing_tensorflow
from baselines_repro.core.registry import CONVERSION
from baselines_repro.core.spaces import as_batch, as_gymnasium, describe_space, space_from_description, space_nest
from baselines_repro.core.versions import installed_versions


@dataclass(frozen=True)
class EnvDescription:
    """What a model saves about its environment. The recipe is read at once, while the environment is open."""

    recipe: Recipe | None = None
    normalizer: VecNormalize | None = None
    # From the file of a model that was loaded without an environment, so that saving it again loses nothing.
    loaded_statistics: dict[str, Any] | None = None
    network: dict[str, Any] | None = None
    batch: VecEnv | None = None  # The environments, if they have Gymnasium's normalising wrappers.

    @classmethod
    def of(cls, venv: VecEnv) -> "EnvDescription":
        batch = venv if wrapper_statistics.of_batch(venv) else None
        return cls(recipe_of(venv), find_normalizer(venv), network=run_context.current().network, batch=batch)

    def load_statistics(self, statistics: dict[str, Any] | None, source: Location) -> None:
        """Give the environment's normaliser the statistics from a file, if that had any."""
        if statistics and self.normalizer:
            self.normalizer.load_statistics(statistics)
        elif statistics:
            logger.warn(f"{source} was trained behind VecNormalize, but this model's environment is not in one.")

    def describe(self) -> dict[str, Any]:
        statistics = self.normalizer.describe() if self.normalizer else self.loaded_statistics
        of_wrappers = self.read_wrappers()
        task = self.recipe | {"statistics": of_wrappers} if self.recipe and of_wrappers else self.recipe
        return {"task": task, "normalizer": statistics} | ({"network": self.network} if self.network else {})

    def read_wrappers(self) -> wrapper_statistics.Statistics:
        """Each environment has its own, and the first one's stand for all."""
        return {} if self.batch is None else wrapper_statistics.of_batch(self.batch)[0]


def save_policy(target: Location, *arguments: Any, **model: Any) -> None:
    write_archive(target, describe_policy(*arguments, **model))


def describe_policy(
    algorithm: str, env_description: EnvDescription, observation_space: Space, action_space: Space, **model: Any
) -> dict[str, Any]:
    """The contents of a file. `model` has `variables` and `acting`, and whatever else its own loader needs."""
    if broken := [name for name, value in model["variables"].items() if not np.isfinite(value).all()]:
        raise UsageError(
            f"{broken[0]} is NaN or infinite, so the model is not saved, and any earlier file stays. "
            "Look for huge observations or rewards, or lower the learning rate."
        )
    if model["acting"]["kind"] == "unavailable":
        because = model["acting"]["because"]
        warnings.warn(f"The network uses {because}, so this file will load only with the network's code.", stacklevel=4)
    model["observation_space"] = describe_space(as_gymnasium(observation_space))
    model["action_space"] = describe_space(as_gymnasium(action_space))
    return {"algorithm": algorithm, "versions": installed_versions(), **env_description.describe(), **model}


class SavedPolicy:
    """A trained policy with its frozen normaliser, for acting. `load` makes one."""

    def __init__(self, contents: Mapping[str, Any], seed: int | None = None, threads: int | None = None) -> None:
        self.algorithm: str = contents["algorithm"]
        self.observation_space = space_from_description(contents["observation_space"])
        self.action_space = space_from_description(contents["action_space"])
        self._recipe = contents["task"]
        # The class HER trains on vectors, into which its task's observations are joined.
        self._goals = GoalLayout(space_from_description(contents["goal_space"])) if "goal_space" in contents else None
        flattened = self._recipe and self._recipe.get("flattened")
        self._flattened = cast(Dict, space_from_description(flattened)) if flattened else None
        normalizer = contents["normalizer"]
        self._normalizer = normalizer if normalizer and normalizer["norm_obs"] and normalizer["observations"] else None
        spaces = self.observation_space, self.action_space
        self._policy = _policy(contents["acting"], contents["variables"], spaces, np.random.default_rng(seed), threads)

    @property
    def env_id(self) -> str | None:
        """The task that it was trained on, if that had an id."""
        return self._recipe and self._recipe["env"]

    def predict(
        self,
        observation: Nest,
        state: np.ndarray | None = None,
        mask: ArrayLike | None = None,
        deterministic: bool = True,
        *,
        action_masks: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """`(actions, state)` for one raw observation or a batch. The actions are within their bounds.

        A recurrent policy takes back the `state` that it returned (None to begin), and a `mask` that is true for each
        observation that starts an episode. So does MOAC's, whose state is its option. For others the state is None.

        A policy that was trained with action masks takes them as `action_masks`, unless the observation has them.
        """
        if self._goals:
            observation = self._goals.as_vectors(observation)
        if self._flattened:
            observation = as_flattened(self._flattened, observation)
        observation = with_given_mask(self.observation_space, observation, action_masks)
        return self._policy.predict(self._normalized(observation), state, mask, deterministic)

    def _make_env(self, **choices: Any) -> tuple[VecEnv, Monitor]:
        """The task with all that stood between it and the network, for `_policy` to act in. See `recipe.follow`."""
        bare: Recipe = {"env": None, "env_kwargs": {}, "wrappers": [], "vector_wrappers": []}
        return follow(self._recipe or bare, self._normalizer, **choices)

    def _normalized(self, observation: Nest) -> Nest:
        if self._normalizer is None:
            return observation
        batch, single = as_batch(self.observation_space, observation)
        normalized = normalize_as_saved(
            self._normalizer, batch, self._recipe["vector_wrappers"] if self._recipe else ()
        )
        return map_nest(lambda part: part[0], normalized) if single else normalized


def _policy(
    acting: Mapping[str, Any],
    variables: Mapping[str, np.ndarray],
    spaces: tuple[Space, Space],
    generator: np.random.Generator,
    threads: int | None,
) -> Policy:
    if acting["kind"] == "options":
        return OptionPolicy(acting, variables, *cast(tuple[Box, Box], spaces), generator)
    forward, choice = _forward(acting, variables, threads), acting.get("choice")
    bounded = bounded_sampler(acting.get("distribution"), spaces[1])
    return Policy(forward, *spaces, generator, choice_from_description(choice, spaces[1]) if choice else bounded)


def _forward(acting: Mapping[str, Any], variables: Mapping[str, np.ndarray], threads: int | None) -> Forward:
    if acting["kind"] == "dense":
        return cast(Forward, DenseNetwork(acting, variables))  # Its observations are always one array.
    if acting["kind"] == "graph":
        with importing_tensorflow():
            from baselines_repro.core.saved.graphs import forward_from_description

        return forward_from_description(acting, variables, threads)
    raise UsageError(
        f"This policy cannot act without its code, because its network uses {acting['because']}. "
        "Its weights are all there: pass the network again, with load_path= to learn or policy= to the class's load."
    )


class Given(NamedTuple):
    """What the user says of an old file, which does not record it. See `load`."""

    env: Any = None
    activation: Any = None
    network: Any = None
    env_kwargs: dict[str, Any] | None = None
    wrappers: Sequence[str] = ()


def load(
    path: Location,
    *,
    seed: int | None = None,
    env: str | Env | VecEnv | None = None,
    activation: str | Callable | None = None,
    network: str | Callable | None = None,
) -> SavedPolicy:
    """Open a policy that any algorithm saved, here or in the originals. No code from the file runs.

    seed: fixes its stochastic actions.
    The others are for an old file, which asks for them if it needs them:
    env: the task, as an id or an environment.
    activation: that of the dense layers, such as "tanh".
    network: your own network, Q-function or policy class.
    """
    contents = read_any(path)
    if env is not None and "old" not in contents:
        raise UsageError(f"{path} is in our own format, which records its spaces. Leave env out.")
    return open_policy(path, as_ours(path, contents, Given(env, activation, network), quietly=True), seed)


def as_ours(path: Location, contents: dict[str, Any], given: Given, quietly: bool = False) -> dict[str, Any]:
    """Contents from `read_any`, converted if they are old. For acting, what that leaves behind does not matter."""
    if "old" not in contents:
        if given.activation or given.network:
            raise UsageError(f"{path} is in our own format, which records its network. Leave that out.")
        return contents
    with importing_tensorflow():
        conversion = importlib.import_module(CONVERSION)
    with warnings.catch_warnings(action="ignore", category=NotCarriedOver) if quietly else contextlib.nullcontext():
        return conversion.converted(path, contents, given)


def open_policy(
    path: Location, contents: Mapping[str, Any], seed: int | None = None, threads: int | None = None
) -> SavedPolicy:
    if "acting" not in contents:
        raise UsageError(f"{path} holds variables or statistics, but no policy. Save one with the model's save method.")
    with blaming(path):
        policy = SavedPolicy(contents, seed, threads)
        # Acting once shows that the parts fit together, while the file can still be blamed.
        blank = map_nest(lambda part: np.zeros(part.shape, part.dtype), space_nest(policy.observation_space))
        policy.predict(blank, action_masks=np.ones_like(mask_of(blank)) if has_mask(blank) else None)
    return policy
