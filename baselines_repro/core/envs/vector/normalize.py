"""Normalising observations and rewards by their running statistics."""

from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro.core.envs.running_stats import RunningMeanStd, standardize
from baselines_repro.core.envs.vector.base import VecEnvWrapper, VecStep, vec_layers
from baselines_repro.core.errors import UsageError
from baselines_repro.core.spaces import check_spaces_fit, short_name


class VecNormalize(VecEnvWrapper):
    """Standardises observations, and scales rewards by the spread of the discounted return.

    Set `training = False` to freeze the statistics. They are saved and loaded with the model, which in the original
    took `use_tf=True`; so that argument has nothing left to decide.
    """

    def __init__(
        self,
        venv: Any,
        ob: bool = True,
        ret: bool = True,
        clipob: float = 10.0,
        cliprew: float = 10.0,
        gamma: float = 0.99,
        epsilon: float = 1e-8,
        use_tf: bool = False,
    ) -> None:
        super().__init__(venv)
        space = self.observation_space
        if ob and not isinstance(space, spaces.Box):
            raise UsageError(f"VecNormalize needs Box observations, not {short_name(space)}. Flatten them first.")
        if ob and space.dtype.kind != "f":  # Or a rollout would store the normalised values as integers.
            self.observation_space = spaces.Box(space.low, space.high, dtype=np.float32)
        self.ob_rms = RunningMeanStd(shape=space.shape) if ob else None
        self.ret_rms = RunningMeanStd() if ret else None
        self.clipob, self.cliprew, self.gamma, self.epsilon = clipob, cliprew, gamma, epsilon
        self.norm_obs, self.norm_reward = ob, ret
        self.training = True
        self.ret = np.zeros(self.num_envs)

    def set_venv(self, venv: Any) -> None:
        """Go on with the same statistics around another batch."""
        check_spaces_fit(self, venv, "this environment")
        self.venv, self.num_envs, self.ret = venv, venv.num_envs, np.zeros(venv.num_envs)

    def reset(self) -> np.ndarray:
        self.old_obs, self.ret = self.venv.reset(), np.zeros(self.num_envs)
        return self._obfilt(self.old_obs)

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = self.venv.step_wait()
        self.old_obs, self.old_rews = observations, rewards
        if self.training and self.ret_rms is not None:
            self.ret = self.ret * self.gamma + rewards
            self.ret_rms.update(self.ret)
            self.ret[np.asarray(dones, bool)] = 0.0
        return self._obfilt(observations), self.normalize_reward(rewards), dones, infos

    def _obfilt(self, obs: np.ndarray) -> np.ndarray:
        """Count the observations, then normalise them. Scripts override and call it by this name."""
        if self.training and self.ob_rms is not None:
            self.ob_rms.update(obs)
        return self.normalize_obs(obs)

    def normalize_obs(self, obs: np.ndarray) -> np.ndarray:
        """Normalise without changing the statistics."""
        if not self.norm_obs or self.ob_rms is None:
            return obs
        return standardize(obs, self.ob_rms.mean, self.ob_rms.var, self.epsilon, self.clipob)

    def normalize_reward(self, reward: np.ndarray) -> np.ndarray:
        if not self.norm_reward or self.ret_rms is None:
            return reward
        return standardize(np.asarray(reward, float), 0.0, self.ret_rms.var, self.epsilon, self.cliprew)

    @property
    def final_observations(self) -> dict[int, np.ndarray]:
        return {index: self.normalize_obs(final) for index, final in self.venv.final_observations.items()}

    @property
    def is_fresh(self) -> bool:
        """Whether the statistics have seen no more than a reset."""
        return all(rms is None or rms.count < self.num_envs + 1 for rms in (self.ob_rms, self.ret_rms))

    def describe(self) -> dict[str, Any]:
        """The settings and statistics, as a saved policy holds them."""
        return {
            "observations": self.ob_rms and self.ob_rms.state_dict(),
            "returns": self.ret_rms and self.ret_rms.state_dict(),
            "training": self.training,
            "norm_obs": self.norm_obs,
            "norm_reward": self.norm_reward,
            "clip_obs": self.clipob,
            "clip_reward": self.cliprew,
            "gamma": self.gamma,
            "epsilon": self.epsilon,
        }

    def load_statistics(self, description: dict[str, Any]) -> None:
        for statistics, saved in ((self.ob_rms, description["observations"]), (self.ret_rms, description["returns"])):
            if statistics is None or saved is None:
                continue
            if np.shape(saved["mean"]) != np.shape(statistics.mean):
                raise UsageError(
                    f"The saved statistics are for observations of shape {np.shape(saved['mean'])}, but this task's "
                    f"have shape {np.shape(statistics.mean)}. Use the task that they came from."
                )
            statistics.load_state_dict(saved)

    def state_dict(self) -> dict[str, Any]:
        own = {"statistics": self.describe(), "ret": self.ret.copy(), "raw": getattr(self, "old_obs", None)}
        return {**super().state_dict(), **own}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        self.load_statistics(state["statistics"])
        self.ret, self.old_obs = state["ret"].copy(), state["raw"]
        return super().load_state_dict(state)


def find_normalizer(venv: Any) -> VecNormalize | None:
    return next((layer for layer in vec_layers(venv) if isinstance(layer, VecNormalize)), None)


def frozen_normalizer(venv: Any, description: dict[str, Any]) -> VecNormalize:
    """Show observations as a saved policy saw them, and leave rewards alone."""
    normalizer = VecNormalize(venv, ret=False, clipob=description["clip_obs"], epsilon=description["epsilon"])
    normalizer.load_statistics(description)
    normalizer.training = False
    return normalizer
