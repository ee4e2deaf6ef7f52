"""Stable Baselines' A2C: its arguments, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from baselines_repro.core.agents.extras import NAMES, Extras, with_extras
from baselines_repro.core.algorithms import a2c
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.stable_api.common.advantage_model import AdvantageRLModel
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.own_models import takes_seed

__all__ = ["A2C"]

_RENAMED = AdvantageRLModel._renamed | {"alpha": "rms_decay", "epsilon": "rms_epsilon"}


@described_by(a2c.Config, Extras, **_RENAMED)
class A2C(AdvantageRLModel):
    """Advantage actor-critic in a graph of its own, in one process.

    The general settings are as for PPO2.
    """

    _algorithm, _kind = "a2c", a2c.Model
    _takes_own_graph = True
    _saved_settings = (
        *("gamma", "n_steps", "vf_coef", "ent_coef", "max_grad_norm", "learning_rate", "lr_schedule"),
        *("alpha", "momentum", "epsilon", "bootstrap_time_limits"),
        *("verbose", "seed", "n_cpu_tf_sess", "n_envs", "num_timesteps"),
        *NAMES,
    )

    @with_extras
    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        gamma: float = 0.99,
        n_steps: int = 5,
        vf_coef: float = 0.25,
        ent_coef: float = 0.01,
        max_grad_norm: float | None = 0.5,
        learning_rate: Schedule = 7e-4,
        alpha: float = 0.99,
        momentum: float = 0.0,
        epsilon: float = 1e-5,
        lr_schedule: str | Callable[[float], float] = "constant",
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = None,
        *,
        device: str = "auto",
        distribution: str | None = None,
        bootstrap_time_limits: bool = False,
        compile_updates: bool | None = None,
        **extras: Any,
    ) -> None:
        self._take_extras(extras)
        self.gamma, self.n_steps, self.vf_coef, self.ent_coef = gamma, n_steps, vf_coef, ent_coef
        self.learning_rate, self.lr_schedule, self.max_grad_norm = learning_rate, lr_schedule, max_grad_norm
        self.alpha, self.momentum, self.epsilon = alpha, momentum, epsilon
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.device, self.bootstrap_time_limits, self.compile_updates = device, bootstrap_time_limits, compile_updates
        super().__init__(
            policy, env, _init_setup_model, verbose, self._policy_base, True, policy_kwargs, seed, n_cpu_tf_sess
        )
        self.distribution = distribution
        if _init_setup_model and env is not None:
            self.setup_model()

    def _config(self, total_timesteps: float) -> a2c.Config:
        fixed = {"total_timesteps": total_timesteps, "clip_actions": True, "extras": self._extras()}
        return a2c.Config.of(self._settings(), _RENAMED, **fixed)

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int = 100,
        tb_log_name: str = "A2C",
        reset_num_timesteps: bool = True,
    ) -> Self:
        """Train for whole updates, up to `total_timesteps` more steps. `log_interval` is in updates."""
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps)
