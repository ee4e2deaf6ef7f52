"""What `from baselines.common.atari_wrappers import *` also brought, which scripts use without importing it."""

import importlib
from collections import deque

import numpy as np

__all__ = ["deque", "gym", "np", "spaces"]

gym = importlib.import_module("gym")
spaces = gym.spaces
