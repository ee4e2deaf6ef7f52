"""Stable Baselines' ACKTR: its arguments, translated for the core."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.agents.extras import NAMES, Extras, with_extras
from baselines_repro.core.algorithms import acktr
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.stable_api.common.advantage_model import AdvantageRLModel
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.own_models import takes_seed

__all__ = ["ACKTR"]


@described_by(acktr.Config, Extras, **AdvantageRLModel._renamed)
class ACKTR(AdvantageRLModel):
    """A2C with natural gradients by K-FAC, in a graph of its own, in one process.

    gae_lambda: a number for generalised advantages, in place of the n-step returns.
    async_eigen_decomp: either way the decompositions are computed in step, so that a run repeats.
    nprocs: the old name of `n_cpu_tf_sess`.
    The general settings are as for PPO2.
    """

    _algorithm, _kind, _logged = "acktr", acktr.Model, ("policy_loss", *AdvantageRLModel._logged)
    _saved_settings = (
        *("gamma", "n_steps", "vf_coef", "ent_coef", "max_grad_norm", "learning_rate", "lr_schedule"),
        *("vf_fisher_coef", "kfac_clip", "kfac_update", "gae_lambda", "clean_start", "bootstrap_time_limits"),
        *("verbose", "seed", "n_cpu_tf_sess", "n_envs", "num_timesteps"),
        *NAMES,
    )

    @with_extras
    @originals.switches
    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        gamma: float = 0.99,
        nprocs: int | None = None,
        n_steps: int = 20,
        ent_coef: float = 0.01,
        vf_coef: float = 0.25,
        vf_fisher_coef: float = 1.0,
        learning_rate: Schedule = 0.25,
        max_grad_norm: float | None = 0.5,
        kfac_clip: float = 0.001,
        lr_schedule: str | Callable[[float], float] = "linear",
        verbose: int = 0,
        tensorboard_log: str | None = None,
        _init_setup_model: bool = True,
        async_eigen_decomp: bool = False,
        kfac_update: int = 1,
        gae_lambda: float | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        full_tensorboard_log: bool = False,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = 1,
        *,
        device: str = "auto",
        distribution: str | None = None,
        clean_start: bool = True,
        bootstrap_time_limits: bool = False,
        **extras: Any,
    ) -> None:
        self._take_extras(extras)
        self.gamma, self.n_steps, self.vf_coef, self.ent_coef = gamma, n_steps, vf_coef, ent_coef
        self.learning_rate, self.lr_schedule, self.max_grad_norm = learning_rate, lr_schedule, max_grad_norm
        self.vf_fisher_coef, self.kfac_clip, self.kfac_update = vf_fisher_coef, kfac_clip, kfac_update
        self.async_eigen_decomp, self.gae_lambda = check.switch("async_eigen_decomp", async_eigen_decomp), gae_lambda
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.device, self.clean_start, self.bootstrap_time_limits = device, clean_start, bootstrap_time_limits
        threads = nprocs or n_cpu_tf_sess
        super().__init__(policy, env, _init_setup_model, verbose, self._policy_base, True, policy_kwargs, seed, threads)
        self.distribution = distribution
        if _init_setup_model and env is not None:
            self.setup_model()

    def _config(self, total_timesteps: float) -> acktr.Config:
        settings = self._settings() | {"gae_lambda": 1.0 if self.gae_lambda is None else self.gae_lambda}
        fixed = {"total_timesteps": total_timesteps, "clip_actions": True, "extras": self._extras()}
        return acktr.Config.of(settings, self._renamed | {"gae_lambda": "lam"}, **fixed)

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int = 100,
        tb_log_name: str = "ACKTR",
        reset_num_timesteps: bool = True,
    ) -> Self:
        """Train for whole updates, up to `total_timesteps` more steps. `log_interval` is in updates."""
        return self._learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps)
