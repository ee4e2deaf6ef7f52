"""The K-FAC optimiser and its helpers, under Stable Baselines' names."""

from typing import Any

from baselines_repro.legacy.openai import kfac, kfac_utils
from baselines_repro.legacy.stable.renaming import renamed

__all__ = ["KfacOptimizer", "clipout_neg", "detect_min_val", "factor_reshape", "gmatmul"]

_SETTINGS = (
    "self learning_rate momentum clip_kl kfac_update stats_accum_iter full_stats_init cold_iter cold_lr "
    "async_eigen_decomp async_stats epsilon stats_decay blockdiag_bias channel_fac factored_damping approx_t2"
)


class KfacOptimizer(kfac.KfacOptimizer):
    def __init__(self, *args: Any, verbose: int = 1, **kwargs: Any) -> None:
        renamed(kfac.KfacOptimizer.__init__, _SETTINGS)(self, *args, **kwargs)
        self.verbose, self.v_f_v = verbose, self.vFv

    apply_stats = renamed(kfac.KfacOptimizer.apply_stats, "self stats_updates")


gmatmul = renamed(kfac_utils.gmatmul, "tensor_a tensor_b")
clipout_neg, detect_min_val = kfac_utils.clipoutNeg, kfac_utils.detectMinVal
factor_reshape = renamed(kfac_utils.factorReshape, "eigen_vectors eigen_values grad fac_idx f_type")
