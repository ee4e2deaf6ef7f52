"""Giving a model that has been built the contents of a file, and making sure that it is then the saved policy."""

import contextlib
import copy
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box

from baselines_repro.core import logger
from baselines_repro.core.checkpoints import normalizers
from baselines_repro.core.checkpoints.archive import Location, blaming, read_archive
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.checkpoints.variables import variables_in
from baselines_repro.core.envs import wrapper_statistics
from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import has_mask, mask_of
from baselines_repro.core.nests import map_nest
from baselines_repro.core.saved.policy import EnvDescription, SavedPolicy
from baselines_repro.core.spaces import space_nest

# VecNormalize's settings, as a file and as its attributes name them.
_OF_OBSERVATIONS = {"clip_obs": "clipob", "epsilon": "epsilon"}
_OF_REWARDS = {"clip_reward": "cliprew", "gamma": "gamma"}
# The sizes of the observations on which two policies are compared: from small ones to those that get clipped.
_SPREADS = np.geomspace(0.1, 300, 32)


@contextlib.contextmanager
def restoring(
    source: Location,
    names_in_order: Sequence[str],
    env_description: EnvDescription,
    save: Callable[[Location], object],
    undo: Callable[[], object] | None = None,
) -> Iterator[dict[str, np.ndarray]]:
    """Yields the file's variables, for the model to set. `save` is the model's own.

    If the file is refused, the environment gets its statistics back, and `undo` must give the model its variables back.
    Only a model that has just been built, and so has nothing to lose, leaves `undo` out.
    """
    contents = read_any(source)
    variables = variables_in(contents, source, names_in_order)
    with contextlib.ExitStack() as on_refusal:
        _plan_to_put_statistics_back(env_description, on_refusal)
        if undo:
            on_refusal.callback(undo)
        yield variables
        restore_statistics(contents, source, env_description)
        if _can_act(contents):
            save(file := io.BytesIO())
            refuse_another_policy(contents, read_archive(source, file.getvalue()), source)
        on_refusal.pop_all()


def _plan_to_put_statistics_back(env_description: EnvDescription, stack: contextlib.ExitStack) -> None:
    if normalizer := env_description.normalizer:
        stack.callback(normalizer.load_statistics, copy.deepcopy(normalizer.describe()))
        for attribute in (_OF_OBSERVATIONS | _OF_REWARDS).values():
            stack.callback(setattr, normalizer, attribute, getattr(normalizer, attribute))
    if (batch := env_description.batch) is not None:
        stack.callback(wrapper_statistics.restore_batch, copy.deepcopy(wrapper_statistics.of_batch(batch)), batch)


def _can_act(contents: Mapping[str, Any]) -> bool:
    return contents.get("acting", {}).get("kind") in ("dense", "graph")


def records_settings(contents: Mapping[str, Any]) -> bool:
    """Baselines' checkpoints have at most the normaliser's statistics."""
    return "acting" in contents or contents.get("old") == "stable"


def restore_statistics(contents: Mapping[str, Any], source: Location, env_description: EnvDescription) -> None:
    """Have the environment show observations as the policy saw them."""
    saved, own, task = contents.get("normalizer"), env_description.normalizer, contents.get("task") or {}
    was_normalized = bool(saved and saved["norm_obs"] and saved["observations"])
    is_normalized = bool(own and own.norm_obs and own.ob_rms is not None)
    if was_normalized and not is_normalized:
        if env_description.recipe is None:  # A model that was built by hand does not know its environment.
            return logger.warn(f"{source} was trained behind VecNormalize. For its statistics, give it as load_path.")
        raise UsageError(
            f"{source} was trained on observations from VecNormalize, but this environment's are not normalised. "
            "Wrap it in VecNormalize, which then gets the file's statistics. For run, leave the --normalize flags out."
        )
    if own and is_normalized and not was_normalized:
        if task:
            raise UsageError(
                f"{source} was trained on observations that were not normalised, but VecNormalize normalises these. "
                "Leave that out, or have it normalise only the rewards. For run, leave the --normalize flags out."
            )
        if own.is_fresh:
            _warn_of_missing(source, "VecNormalize")
    if saved and own:
        if records_settings(contents):
            _take_settings(saved, own, is_normalized, source)
        own.load_statistics(saved)
    if env_description.batch is not None and (statistics := task.get("statistics")):
        wrapper_statistics.restore_batch([statistics] * env_description.batch.num_envs, env_description.batch)
    elif "obs_rms" in env_description.read_wrappers():
        _warn_of_missing(source, "NormalizeObservation")
    elif "obs_rms" in (task.get("statistics") or {}) and env_description.recipe is not None:
        raise UsageError(f"{source} was trained inside NormalizeObservation. Wrap the task in that again.")
    return None


def _warn_of_missing(source: Location, wrapper: str) -> None:
    logger.warn(
        f"{source} holds no statistics, so those of {wrapper} start afresh. If the policy was trained on normalised "
        "observations, it acts badly until they have been learnt again. If it was not, leave the normaliser out."
    )


def _take_settings(saved: Mapping[str, Any], normalizer: VecNormalize, is_normalized: bool, source: Location) -> None:
    """Take from the file each setting that the user has left at its default."""
    for name, attribute in (_OF_OBSERVATIONS | _OF_REWARDS).items():
        if (own := getattr(normalizer, attribute)) == normalizers.DEFAULTS[name]:
            setattr(normalizer, attribute, saved[name])
        elif own != saved[name] and is_normalized and name in _OF_OBSERVATIONS:
            raise UsageError(
                f"{source} was trained behind a VecNormalize with {attribute}={saved[name]}, but this one has {own}. "
                "Leave that setting out, and it is taken from the file."
            )


def refuse_another_policy(saved: Mapping[str, Any], loaded: Mapping[str, Any], source: Location) -> None:
    """Weights can fit a network that computes something else with them, such as one with another activation."""
    if not (_can_act(saved) and _can_act(loaded)):
        return
    with blaming(source):
        policies = SavedPolicy(saved), SavedPolicy({**loaded, "action_space": saved["action_space"]})
        if len({str(map_nest(lambda part: part.shape, space_nest(own.observation_space))) for own in policies}) > 1:
            return  # Only one of them takes a mask.
        expected, found = (_outputs(policy, "choice" in saved["acting"]) for policy in policies)
    if expected.shape == found.shape and np.allclose(found, expected, rtol=0, atol=1e-3 * np.abs(expected).max()):
        return
    before, now = ((contents.get("network") or {}).get("settings", {}) for contents in (saved, loaded))
    changed = [f"{name}={value!r}" for name, value in before.items() if repr(now.get(name, value)) != repr(value)]
    raise UsageError(
        f"{source} was trained with {', '.join(changed)}, and would act differently here. Leave that setting out, "
        "and it is taken from the file."
        if changed
        else f"The weights of {source} fit this network, but it does not act as the saved policy does. Give the "
        "network, the activation and the other settings that it was trained with."
    )


def _outputs(policy: SavedPolicy, as_actions: bool) -> np.ndarray:
    """On the same observations for every policy. Some heads also hold what only exploration uses."""
    generator = np.random.default_rng(0)

    def drawn(space: Space) -> np.ndarray:
        if isinstance(space, Box) and space.dtype.kind == "f":
            return (generator.normal(size=(*space.shape, len(_SPREADS))) * _SPREADS).T.reshape(-1, *space.shape)
        space.seed(0)
        return np.array([space.sample() for _ in _SPREADS])

    observations = map_nest(lambda space: drawn(space).astype(space.dtype), space_nest(policy.observation_space))
    if has_mask(observations):
        mask_of(observations)[:] = 1
    acting = policy._policy
    return np.asarray(
        acting.predict(observations, None, None, True)[0] if as_actions else acting.evaluate(observations)[0], float
    )
