"""Normalising observations and rewards by their running statistics."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.envs import part_stats, running_stats
from baselines_repro.core.envs.part_stats import PartStatistics
from baselines_repro.core.envs.running_stats import RunningMeanStd, SharedMeanStd, standardize
from baselines_repro.core.envs.vector.base import VecEnv, VecEnvWrapper, VecStep, vec_layers
from baselines_repro.core.envs.vector.observations import with_endings
from baselines_repro.core.errors import UsageError
from baselines_repro.core.jit import compiled
from baselines_repro.core.masks import without_mask
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import StockMethods
from baselines_repro.core.spaces import check_spaces_fit, short_name

REWARD_MODES = ("scale", "standardize")
# Each attribute, its name in a file, and its default.
_SCALING = (
    ("clipob", "clip_obs", 10.0),
    ("cliprew", "clip_reward", 10.0),
    ("epsilon", "epsilon", 1e-8),
    ("gamma", "gamma", 0.99),
)


class VecNormalize(VecEnvWrapper):
    """Standardises observations, and scales rewards by the spread of the discounted return.

    Set `training = False` to freeze the statistics. They are saved and loaded with the model, which in the original
    took `use_tf=True`; so that argument has nothing left to decide.

    norm_obs_keys: the parts of a Dict or Tuple to normalise, as "speed" or "arm/joints". By default, those that are
        vectors of floats. `ob_rms` then has their statistics by key.
    reward_mode: "standardize" takes the rewards' own mean away and divides by their own spread, instead of "scale".
    freeze_after: freeze the statistics after so many steps, over this batch's environments. It counts down.
    shared: whether `learn` pools the statistics of all MPI ranks, where the originals kept them apart.
    """

    def __init__(
        self,
        venv: VecEnv,
        ob: bool = True,
        ret: bool = True,
        clipob: float = 10.0,
        cliprew: float = 10.0,
        gamma: float = 0.99,
        epsilon: float = 1e-8,
        use_tf: bool = False,
        *,
        norm_obs_keys: Sequence[str | int] | None = None,
        reward_mode: str = "scale",
        freeze_after: int | None = None,
        shared: bool = False,
    ) -> None:
        super().__init__(venv)
        self.reward_mode = check.one_of("reward_mode", reward_mode, REWARD_MODES)
        self.shared = check.switch("shared", shared)
        if not ret and self.reward_mode != "scale":
            raise UsageError("ret=False leaves rewards alone, so it does not go with a reward_mode. Leave one out.")
        if not ob and norm_obs_keys is not None:
            raise UsageError("Observations are not to be normalised, but there are norm_obs_keys. Leave one out.")
        self.ob_rms: Any = self._observation_statistics(norm_obs_keys) if ob else None
        self.ret_rms = self._statistics() if ret else None
        if ob:
            self.observation_space = part_stats.space_of_floats(self.observation_space, self._by_key())
        self.clipob, self.cliprew, self.gamma, self.epsilon = clipob, cliprew, gamma, epsilon
        self.norm_obs, self.norm_reward = ob, ret
        self.training = True
        self.freeze_after = None if freeze_after is None else check.count("freeze_after", freeze_after, least=0)
        self._count_down(0)
        self.ret = np.zeros(self.num_envs)

    def _statistics(self, shape: tuple[int, ...] = ()) -> RunningMeanStd:
        return (SharedMeanStd if self.shared else RunningMeanStd)(shape=shape)

    def _observation_statistics(self, keys: Sequence[str | int] | None) -> RunningMeanStd | PartStatistics:
        space = without_mask(self.observation_space)
        if not part_stats.can_normalize(space):
            raise UsageError(
                f"VecNormalize needs Box, Dict or Tuple observations, not {short_name(space)}. "
                "Flatten them first, or normalise only the rewards."
            )
        if not isinstance(space, spaces.Box):
            parts = part_stats.chosen_parts(space, keys)
            return PartStatistics({key: self._statistics(part.shape) for key, part in parts.items()})
        if keys is not None:
            raise UsageError(
                f"The observation is one {short_name(space)}, so it has no keys to choose. Leave them out."
            )
        return self._statistics(space.shape)

    def _by_key(self) -> dict[str, RunningMeanStd]:
        if self.ob_rms is None:
            return {}
        return self.ob_rms if isinstance(self.ob_rms, PartStatistics) else {"": self.ob_rms}

    def all_statistics(self) -> list[Any]:
        """Those of each part of the observation, and then of the rewards."""
        return [*self._by_key().values(), *([] if self.ret_rms is None else [self.ret_rms])]

    def set_venv(self, venv: VecEnv) -> None:
        """Go on with the same statistics around another batch."""
        check_spaces_fit(self, venv, "this environment")
        self.venv, self.num_envs, self.ret = venv, venv.num_envs, np.zeros(venv.num_envs)

    def reset(self) -> Nest:
        self.old_obs, self.ret = self.venv.reset(), np.zeros(self.num_envs)
        return self._obfilt(self.old_obs)

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = self.venv.step_wait()
        self.old_obs, self.old_rews = observations, rewards
        if self._suits_one_kernel(observations) and isinstance(rewards, np.ndarray) and not dones[0]:
            return *self._in_one_kernel(observations, rewards), dones, infos
        if self.training and self.ret_rms is not None:
            self.ret = self.ret * self.gamma + rewards
            self.ret_rms.update(self.ret if self.reward_mode == "scale" else np.asarray(rewards, float))
            self.ret[np.asarray(dones, bool)] = 0.0
        step = self._obfilt(observations), self.normalize_reward(rewards), dones
        self._count_down(self.num_envs)
        return *step, with_endings(infos, lambda _, final: self.normalize_obs(final))

    def _suits_one_kernel(self, observations: Any) -> bool:
        """Whether this is one vector, to be treated as the originals did, and no method on the way is a user's."""
        return (
            type(observations) is np.ndarray
            and observations.dtype.char in "fd"
            and type(self.ob_rms) is type(self.ret_rms) is RunningMeanStd
            and observations.shape
            == (1, *getattr(self.ob_rms.mean, "shape", ()))
            == (1, *getattr(self.ob_rms.var, "shape", ()))
            and observations.ndim == 2
            and type(self.ret_rms.var) is np.float64
            and (self.training, self.norm_obs, self.norm_reward, self.reward_mode, self.freeze_after) == _AS_USUAL
            and _STOCK_NORMALIZER.are_in(self)
            and _STOCK_STATISTICS.are_in(self.ob_rms)
            and _STOCK_STATISTICS.are_in(self.ret_rms)
            and (running_stats.update_mean_var_count_from_moments, standardize) == _STOCK_FUNCTIONS
            and "numba" in sys.modules
        )

    def _in_one_kernel(self, observations: Any, rewards: Any) -> tuple[np.ndarray, np.ndarray]:
        """The same bits as `step_wait` gives by its methods, in a third of the time."""
        observed: Any = self.ob_rms
        returns: Any = self.ret_rms
        of_returns = self.ret[0] * self.gamma, rewards.item(), returns.mean, returns.var, returns.count
        numbers = np.array((*of_returns, observed.count, self.epsilon, self.clipob, self.cliprew), float)
        kernel = compiled(running_stats.normalize_one_step, *running_stats.ONE_STEP_HELPERS)
        kernel(observations, observed.mean, observed.var, numbers, results := np.empty((3, observations.size)))
        observed.mean, observed.var, observed.count = results[0], results[1], observed.count + 1.0
        returns.mean, returns.var, returns.count = numbers[2], numbers[3], returns.count + 1
        self.ret, is_kept = numbers[:1], rewards.dtype.char == "f" and self._keeps_float32_rewards
        return results[2:], numbers[1:2].astype(np.float32) if is_kept else numbers[1:2]

    def _count_down(self, steps: int) -> None:
        if self.freeze_after is not None:
            self.freeze_after -= steps
            if self.freeze_after <= 0:
                self.training, self.freeze_after = False, None

    def _obfilt(self, obs: Nest) -> Nest:
        """Count the observations, then normalise them. Scripts override and call it by this name."""
        if self.training and self.ob_rms is not None:
            self.ob_rms.update(without_mask(obs))
        return self.normalize_obs(obs)

    def normalize_obs(self, obs: Nest) -> Nest:
        """Normalise one observation or a batch, without changing the statistics."""
        if not self.norm_obs or self.ob_rms is None:
            return obs
        if isinstance(obs, dict) or isinstance(self.ob_rms, PartStatistics):
            return part_stats.map_parts(self._standardized, obs, self._by_key())
        return self._standardized(obs, self.ob_rms)  # type: ignore[arg-type]

    def _standardized(self, values: np.ndarray, statistics: RunningMeanStd) -> np.ndarray:
        return standardize(values, statistics.mean, statistics.var, self.epsilon, self.clipob)

    def normalize_reward(self, reward: np.ndarray) -> np.ndarray:
        if not self.norm_reward or self.ret_rms is None:
            return reward
        mean = 0.0 if self.reward_mode == "scale" else self.ret_rms.mean
        scaled = standardize(np.asarray(reward, float), mean, self.ret_rms.var, self.epsilon, self.cliprew)
        is_kept = self._keeps_float32_rewards and getattr(reward, "dtype", None) == np.float32
        return scaled.astype(np.float32) if is_kept else scaled

    @property
    def _keeps_float32_rewards(self) -> bool:
        return False

    @property
    def final_observations(self) -> dict[int, Nest]:
        return {index: self.normalize_obs(final) for index, final in self.venv.final_observations.items()}

    @property
    def is_fresh(self) -> bool:
        """Whether the statistics have seen no more than a reset."""
        return all(statistics.count < self.num_envs + 1 for statistics in self.all_statistics())

    def describe(self) -> dict[str, Any]:
        """The settings and statistics, as a saved policy holds them."""
        return {
            "observations": None if self.ob_rms is None else self.ob_rms.state_dict(),
            "returns": self.ret_rms and self.ret_rms.state_dict(),
            "training": self.training,
            "norm_obs": self.norm_obs,
            "norm_reward": self.norm_reward,
            "clip_obs": self.clipob,
            "clip_reward": self.cliprew,
            "gamma": self.gamma,
            "epsilon": self.epsilon,
            "reward_mode": self.reward_mode,
            "freeze_after": self.freeze_after,
            "shared": self.shared,
        }

    def load_statistics(self, description: dict[str, Any]) -> None:
        observations, returns = description["observations"], description["returns"]
        mode = description.get("reward_mode", "scale")
        if returns and self.ret_rms and self.norm_reward and mode != self.reward_mode:
            raise UsageError(
                f"The saved statistics are to {mode} rewards, but this normaliser would {self.reward_mode} them. "
                f"Give it reward_mode={mode!r}, or run --normalize_rewards {mode}."
            )
        if observations and self.ob_rms is not None:
            saved, own = _shapes(observations), _shapes(self.ob_rms.state_dict())
            if saved != own:
                raise UsageError(
                    f"The saved statistics are for observations of shape {saved}, but this task's have shape {own}. "
                    f"Use the task{' and the keys' if isinstance(saved, dict) else ''} that they came from."
                )
            self.ob_rms.load_state_dict(observations)
        if returns and self.ret_rms and mode == self.reward_mode:
            self.ret_rms.load_state_dict(returns)

    def continue_from(self, description: dict[str, Any]) -> None:
        """Take a trained model's statistics, and its settings where this has the defaults."""
        if self.norm_obs and not description["norm_obs"]:
            raise UsageError(
                "This model was trained on observations that were not normalised, but this VecNormalize normalises "
                "them. Give it norm_obs=False."
            )
        self.load_statistics(description)
        for own, saved, default in _SCALING:
            if getattr(self, own) == default:
                setattr(self, own, description[saved])

    def state_dict(self) -> dict[str, Any]:
        own = {"statistics": self.describe(), "ret": self.ret.copy(), "raw": getattr(self, "old_obs", None)}
        return {**super().state_dict(), **own}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        self.load_statistics(state["statistics"])
        self.training, self.freeze_after = state["statistics"]["training"], state["statistics"].get("freeze_after")
        self.ret, self.old_obs = state["ret"].copy(), state["raw"]
        return super().load_state_dict(state)


_AS_USUAL = (True, True, True, "scale", None)
_STOCK_NORMALIZER = StockMethods(
    VecNormalize, "_obfilt", "normalize_obs", "normalize_reward", "_standardized", "_count_down"
)
_STOCK_STATISTICS = StockMethods(RunningMeanStd, "update", "update_from_moments")
_STOCK_FUNCTIONS = (running_stats.update_mean_var_count_from_moments, standardize)


def _shapes(state: dict[str, Any]) -> Any:
    shapes = {key: np.shape(part["mean"]) for key, part in part_stats.saved_parts(state).items()}
    return shapes.get("", shapes)


def saved_keys(description: dict[str, Any]) -> list[str] | None:
    """The `norm_obs_keys` of a saved normaliser."""
    parts = (description["observations"] or {}).get("parts")
    return list(parts) if parts is not None and description["norm_obs"] else None


def find_normalizer(venv: VecEnv) -> VecNormalize | None:
    return next((layer for layer in vec_layers(venv) if isinstance(layer, VecNormalize)), None)


class Scores:
    """Gives the latest step's rewards as a log should add them up: the task's own, from before any normaliser.

    The originals logged what the learner saw, and so does this where their values are in force.
    """

    def __init__(self, venv: VecEnv) -> None:
        normalizers = [layer for layer in vec_layers(venv) if isinstance(layer, VecNormalize)]
        self._normalizer = normalizers[-1] if normalizers and not originals.in_force() else None

    def __call__(self, rewards: np.ndarray) -> np.ndarray:
        return getattr(self._normalizer, "old_rews", rewards)  # A subclass with its own step may keep none.


def normalizers_in(env: object) -> Iterator[VecNormalize]:
    """From the outside in. A wrapper of single environments may be around a batch of one."""
    while inside := getattr(env, "__dict__", None):
        if isinstance(env, VecNormalize):
            yield env
        env = inside.get("venv", inside.get("env"))


@contextlib.contextmanager
def evaluating(env: object) -> Iterator[None]:
    """Within this, every VecNormalize in `env` learns nothing and hands on the task's own rewards.

    How it normalises observations may be changed meanwhile, and is put back too.
    """
    borrowed = (
        *("training", "norm_reward", "freeze_after", "ret", "old_obs", "old_rews"),
        *("norm_obs", "ob_rms", "clipob", "epsilon"),
    )
    before = [(own, {name: vars(own)[name] for name in borrowed if name in vars(own)}) for own in normalizers_in(env)]
    for normalizer, _ in before:
        normalizer.training, normalizer.norm_reward, normalizer.freeze_after = False, False, None
        normalizer.ret = normalizer.ret.copy()
    try:
        yield
    finally:
        for normalizer, attributes in before:
            vars(normalizer).update(attributes)


def frozen_normalizer(venv: VecEnv, description: dict[str, Any]) -> VecNormalize:
    """Show observations as a saved policy saw them, and leave rewards alone."""
    settings = {"clipob": description["clip_obs"], "epsilon": description["epsilon"]}
    normalizer = VecNormalize(venv, ret=False, norm_obs_keys=saved_keys(description), **settings)
    normalizer.load_statistics(description)
    normalizer.training = False
    return normalizer
