"""Stable Baselines' TRPO: its arguments and attributes, translated for the core."""

from collections.abc import Mapping
from typing import Any, ClassVar

from baselines_repro.core.agents import segments
from baselines_repro.core.algorithms import trpo
from baselines_repro.core.mpi import Ranks
from baselines_repro.stable_api.common.segment_model import SegmentRLModel

__all__ = ["TRPO"]

_OF_THE_CONFIG = ("max_kl", "cg_iters", "cg_damping", "vf_stepsize", "vf_iters")


class TRPO(SegmentRLModel):
    """Trust region policy optimisation in a graph of its own, with the settings of `trpo_mpi.learn` and of PPO2."""

    _algorithm, loss_names = "trpo_mpi", trpo.LOSS_NAMES
    _renamed_in_log: ClassVar = {"ev_tdlam_before": "explained_variance_tdlam_before"}
    _saved_settings: ClassVar[tuple[str, ...]] = (
        *_OF_THE_CONFIG,
        *("gamma", "lam", "timesteps_per_batch", "entcoeff", "bootstrap_time_limits"),
        *("verbose", "seed", "n_cpu_tf_sess", "num_timesteps"),
    )

    def __init__(
        self,
        policy: Any,
        env: Any,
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

    def _collecting(self) -> segments.Config:
        return segments.Config(
            nsteps=self.timesteps_per_batch,
            gamma=self.gamma,
            lam=self.lam,
            clip_actions=True,
            bootstrap_time_limits=self.bootstrap_time_limits,
        )

    def _config(self) -> trpo.Config:
        same = {name: getattr(self, name) for name in _OF_THE_CONFIG}
        return trpo.Config(**same, ent_coef=self.entcoeff, vf_batch_size=128, compile_updates=self.compile_updates)

    def _make_policy_update(self, policy_graph: segments.PolicyGraph, ranks: Ranks) -> trpo.PolicyUpdate:
        return trpo.PolicyUpdate(policy_graph, ranks, self._config())
