"""A saved agent as Stable-Baselines3's model and VecNormalize, made by that library itself."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3
import torch
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from baselines_repro.core.saved.export.acting_graph import sample_observations
from baselines_repro.core.saved.export.counterpart import Counterpart
from baselines_repro.core.saved.export.layers import NoCounterpartError
from baselines_repro.core.saved.policy import SavedPolicy

_ROWS_TO_CHECK = 64


class _Spaces(gymnasium.Env):
    """A model needs an environment to be built, but only for its spaces."""

    def __init__(self, policy: SavedPolicy) -> None:
        self.observation_space, self.action_space = policy.observation_space, policy.action_space


def as_sb3(counterpart: Counterpart, contents: Mapping[str, Any], policy: SavedPolicy) -> tuple[Any, Any]:
    """The model, and its normaliser or None. Together they have been held against `policy`."""
    env = DummyVecEnv([lambda: _Spaces(policy)])
    network = {"net_arch": counterpart.net_arch, "activation_fn": getattr(torch.nn, counterpart.activation)}
    if counterpart.features:
        network["features_extractor_kwargs"] = {"features_dim": counterpart.features}
    kind = getattr(stable_baselines3, counterpart.algorithm)
    try:
        model = kind(counterpart.policy, env, policy_kwargs=network, device="cpu", **counterpart.settings)
        model.policy.load_state_dict({name: torch.tensor(value.copy()) for name, value in counterpart.weights.items()})
    except (AssertionError, RuntimeError, ValueError) as error:
        raise NoCounterpartError(f"spaces or layers that it refuses ({error})") from None
    normalizer = _normalizer(contents["normalizer"], env)
    observations = sample_observations(policy.observation_space, _ROWS_TO_CHECK)
    seen = normalizer.normalize_obs(observations) if normalizer else observations
    actions = model.predict(seen, deterministic=True)[0]
    # Rounding may break a tie between two discrete actions the other way.
    if np.isclose(actions, policy.predict(observations)[0], 1e-3, 1e-3).mean() < 0.95:
        raise NoCounterpartError("a way of its own to prepare its observations")
    return model, normalizer


def _normalizer(saved: Mapping[str, Any] | None, env: DummyVecEnv) -> VecNormalize | None:
    if not saved:
        return None
    names = ("norm_obs", "norm_reward", "clip_obs", "clip_reward", "gamma", "epsilon")
    settings = {name: saved[name] for name in names} | {"norm_obs": bool(saved["norm_obs"] and saved["observations"])}
    if settings["norm_obs"] and np.shape(saved["observations"]["mean"]) != env.observation_space.shape:
        raise NoCounterpartError("a normaliser that comes before other wrappers")
    normalizer = VecNormalize(env, **settings)
    for name, moments in (("obs_rms", saved["observations"]), ("ret_rms", saved["returns"])):
        if moments and hasattr(normalizer, name):
            vars(getattr(normalizer, name)).update({key: moments[key] for key in ("mean", "var", "count")})
    return normalizer
