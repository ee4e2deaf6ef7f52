"""VecNormalize with Stable Baselines' names, and its own files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.checkpoints.archive import Location, blaming, write_archive
from baselines_repro.core.checkpoints.normalizers import DEFAULTS, running_averages
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.envs.vector import normalize
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.normalize import find_normalizer, saved_keys
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest, map_nest
from baselines_repro.stable_api.common.aliases import alias
from baselines_repro.stable_api.common.loading import loader

__all__ = ["VecNormalize", "sync_envs_normalization", "unwrap_vec_normalize"]

_STATISTICS_FILE = "vec_normalize.zip"
_NEWER = {"norm_obs_keys": None, "reward_mode": "scale", "freeze_after": None, "shared": False}


class VecNormalize(normalize.VecNormalize):
    """Both statistics are kept up to date while `training`, even those that are not being applied.

    count_first_observation: whether `reset` counts its observation. Stable Baselines counted a return of zero instead.

    The other arguments that must be named are new too, and `common.vec_env.VecNormalize` describes them.
    """

    obs_rms, clip_obs, clip_reward = alias("ob_rms"), alias("clipob"), alias("cliprew")
    count_first_observation = False  # for a pickle that does not say

    @originals.switches
    def __init__(
        self,
        venv: VecEnv,
        training: bool = True,
        norm_obs: bool = True,
        norm_reward: bool = True,
        clip_obs: float = 10.0,
        clip_reward: float = 10.0,
        gamma: float = 0.99,
        epsilon: float = 1e-8,
        *,
        norm_obs_keys: Sequence[str | int] | None = None,
        reward_mode: str = "scale",
        freeze_after: int | None = None,
        shared: bool = False,
        count_first_observation: bool = True,
    ) -> None:
        super().__init__(
            venv,
            *(norm_obs, True, clip_obs, clip_reward, gamma, epsilon),
            norm_obs_keys=norm_obs_keys,
            reward_mode=reward_mode,
            freeze_after=freeze_after,
            shared=shared,
        )
        self.training, self.norm_reward = self.training and training, norm_reward
        self.count_first_observation = check.switch("count_first_observation", count_first_observation)
        if self.ob_rms is None and self.observation_space.shape is not None:
            self.ob_rms = self._statistics(self.observation_space.shape)

    def reset(self) -> Nest:
        if self.count_first_observation:
            return super().reset()
        self.old_obs, self.ret = self.venv.reset(), np.zeros(self.num_envs)
        if self.training and self.ret_rms is not None and self.reward_mode == "scale":
            self.ret_rms.update(self.ret)
        return self.normalize_obs(self.old_obs)

    @property
    def _keeps_float32_rewards(self) -> bool:
        """As they were under NumPy 1, which did not widen an array for the sake of a single number."""
        return originals.in_force()

    def __getstate__(self) -> dict[str, Any]:
        """As in the original, a pickle leaves the environments out, for `set_venv` to put back."""
        return vars(self) | {"venv": None}

    def _normalize_observation(self, obs: Nest) -> Nest:
        """The name that scripts call from before release 2.9."""
        return self._obfilt(obs)

    def get_original_obs(self) -> Nest:
        return map_nest(np.copy, self.old_obs)

    def get_original_reward(self) -> np.ndarray:
        return self.old_rews.copy()

    def save(self, save_path: Location) -> None:
        """Save the settings and statistics. A model's own file has them too."""
        write_archive(save_path, {"normalizer": self.describe()})

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"count_first_observation": self.count_first_observation}

    @loader
    def load(cls, load_path: Location, venv: VecEnv) -> "VecNormalize":
        """Wrap `venv` as a saved VecNormalize, or the one in a saved model, wrapped its own."""
        saved = _read(load_path)
        with blaming(load_path):
            settings = {name: saved[name] for name in DEFAULTS}
            # Only those that were used, since a subclass may know only the original's arguments.
            newer = {**saved, "norm_obs_keys": saved_keys(saved)}
            settings |= {name: newer[name] for name, unused in _NEWER.items() if newer.get(name, unused) != unused}
            loaded = cls(venv, **settings)
            loaded.load_statistics(saved)
            loaded.count_first_observation = saved.get("count_first_observation", loaded.count_first_observation)
        return loaded

    def save_running_average(self, path: str | os.PathLike[str]) -> None:
        self.save(Path(path, _STATISTICS_FILE))

    def load_running_average(self, path: str | os.PathLike[str]) -> None:
        """From our file in that folder, or else from Stable Baselines' obs_rms.pkl and ret_rms.pkl."""
        own = Path(path, _STATISTICS_FILE)
        self.load_statistics(_read(own) if own.exists() else running_averages(Path(path)))


def _read(source: Location) -> dict[str, Any]:
    saved = read_any(source).get("normalizer")
    if saved is None:
        raise UsageError(f"{source} has no VecNormalize statistics: its model was trained without them.")
    return saved


def unwrap_vec_normalize(env: VecEnv) -> normalize.VecNormalize | None:
    return find_normalizer(env)


def sync_envs_normalization(env: VecEnv, eval_env: VecEnv) -> None:
    """Give `eval_env` a copy of `env`'s statistics, if `env` has any."""
    source, target = find_normalizer(env), find_normalizer(eval_env)
    if source is not None and target is not None:
        target.continue_from(source.describe())
    elif source is not None and source.norm_obs:
        raise UsageError("The model trains behind VecNormalize, so wrap the evaluation environment in one too.")
