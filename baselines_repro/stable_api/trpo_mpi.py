"""Stable Baselines' TRPO: its arguments and attributes, translated for the core."""

from collections.abc import Mapping
from typing import Any, ClassVar

from baselines_repro.core.algorithms import trpo
from baselines_repro.core.settings import described_by
from baselines_repro.stable_api.common.base_model import GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.segment_model import SegmentRLModel

__all__ = ["TRPO"]

_RENAMED = {"timesteps_per_batch": "nsteps", "entcoeff": "ent_coef"}


@described_by(trpo.Config, **_RENAMED)
class TRPO(SegmentRLModel):
    """Trust region policy optimisation in a graph of its own, with PPO2's general settings."""

    _algorithm, loss_names = "trpo_mpi", trpo.LOSS_NAMES
    _renamed_in_log: ClassVar = {"ev_tdlam_before": "explained_variance_tdlam_before"}
    _policy_update_kind = trpo.PolicyUpdate
    _saved_settings: ClassVar[tuple[str, ...]] = (
        *("max_kl", "cg_iters", "cg_damping", "vf_stepsize", "vf_iters"),
        *("gamma", "lam", "timesteps_per_batch", "entcoeff", "bootstrap_time_limits"),
        *("verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )

    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        gamma: float = 0.99,
        timesteps_per_batch: int = 1024,
        max_kl: float = 0.01,
        cg_iters: int = 10,
        lam: float = 0.98,
        entcoeff: float = 0.0,
        cg_damping: float = 1e-2,
        vf_stepsize: float = 3e-4,
        vf_iters: int = 3,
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
        self.gamma, self.lam, self.timesteps_per_batch, self.entcoeff = gamma, lam, timesteps_per_batch, entcoeff
        self.max_kl, self.cg_iters, self.cg_damping = max_kl, cg_iters, cg_damping
        self.vf_stepsize, self.vf_iters = vf_stepsize, vf_iters
        self.tensorboard_log, self.full_tensorboard_log = tensorboard_log, full_tensorboard_log
        self.device, self.bootstrap_time_limits, self.compile_updates = device, bootstrap_time_limits, compile_updates
        super().__init__(
            policy, env, _init_setup_model, verbose, self._policy_base, False, policy_kwargs, seed, n_cpu_tf_sess
        )
        self._config()
        self.distribution = distribution
        if _init_setup_model and env is not None:
            self.setup_model()

    def _config(self) -> trpo.Config:
        return trpo.Config.of(self._settings(), _RENAMED, clip_actions=True, vf_batch_size=128)
