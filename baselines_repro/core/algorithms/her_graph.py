"""See `her`."""

from typing import Any

from baselines_repro.core.algorithms.her import RunningStatistics


def _Statistics(scope: str, size: int, design: Any) -> RunningStatistics:
    return RunningStatistics(scope, size, design.norm_eps)
