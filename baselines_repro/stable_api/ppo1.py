"""Stable Baselines' PPO1: its arguments and attributes, translated for the core."""

from collections.abc import Mapping
from typing import Any

from baselines_repro.core.algorithms import ppo1
from baselines_repro.core.settings import described_by
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.segment_model import SegmentRLModel

__all__ = ["PPO1"]

_RENAMED = {"timesteps_per_actorbatch": "nsteps"}


@described_by(ppo1.Config, **_RENAMED)
class PPO1(SegmentRLModel):
    """PPO in a graph of its own, with PPO2's general settings. Its clip range anneals too."""

    _algorithm = "ppo1"
    _policy_update_kind = ppo1.PolicyUpdate
    _saved_settings = (
        *("clip_param", "entcoeff", "optim_epochs", "optim_stepsize", "optim_batchsize", "adam_epsilon", "schedule"),
        *("gamma", "lam", "timesteps_per_actorbatch", "bootstrap_time_limits"),
        *("verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )

    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        gamma: float = 0.99,
        timesteps_per_actorbatch: int = 256,
        clip_param: float = 0.2,
        entcoeff: float = 0.01,
        optim_epochs: int = 4,
        optim_stepsize: float = 1e-3,
        optim_batchsize: int = 64,
        lam: float = 0.95,
        adam_epsilon: float = 1e-5,
        schedule: str = "linear",
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = 1,
        *,
        device: str = "auto",
        distribution: str | None = None,
        bootstrap_time_limits: bool = False,
        compile_updates: bool | None = None,
    ) -> None:
        self.gamma, self.lam, self.timesteps_per_actorbatch = gamma, lam, timesteps_per_actorbatch
        self.clip_param, self.entcoeff, self.adam_epsilon, self.schedule = clip_param, entcoeff, adam_epsilon, schedule
        self.optim_epochs, self.optim_stepsize, self.optim_batchsize = optim_epochs, optim_stepsize, optim_batchsize
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.device, self.bootstrap_time_limits, self.compile_updates = device, bootstrap_time_limits, compile_updates
        super().__init__(
            policy, env, _init_setup_model, verbose, self._policy_base, False, policy_kwargs, seed, n_cpu_tf_sess
        )
        self._config()
        self.distribution = distribution
        if _init_setup_model and env is not None:
            self.setup_model()

    def get_parameter_list(self) -> list[Any]:
        """Unlike TRPO's, without the old policy."""
        return [variable for variable in self.params if not variable.name.startswith("oldpi/")]

    def _config(self) -> ppo1.Config:
        return ppo1.Config.of(self._settings(), _RENAMED, clip_actions=True)
