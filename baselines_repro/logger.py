"""Baselines' logger. This path names the core's own module, so a function that a script replaces here is called."""

import sys

from baselines_repro.core import logger
from baselines_repro.core.logger import *  # noqa: F403

__all__ = logger.__all__
sys.modules[__name__] = logger
