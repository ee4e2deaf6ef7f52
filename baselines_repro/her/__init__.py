"""Baselines' HER: DDPG with hindsight, for goal tasks."""

from typing import TYPE_CHECKING

from baselines_repro.core.lazy import lazy_exports

if TYPE_CHECKING:
    from baselines_repro.her.her import learn

__all__ = ["learn"]

__getattr__ = lazy_exports(__name__, {"learn": ".her"})
