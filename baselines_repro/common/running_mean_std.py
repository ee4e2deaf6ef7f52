"""Running statistics."""

from baselines_repro.core.envs.running_stats import RunningMeanStd, update_mean_var_count_from_moments

__all__ = ["RunningMeanStd", "update_mean_var_count_from_moments"]
