"""The libraries that came with `import *`, as an old script would have imported them."""

import importlib
import time

import numpy as np

from baselines_repro.legacy.tensorflow1 import views

__all__ = ["gym", "np", "tf", "time"]

gym, tf = importlib.import_module("gym"), views.view("tensorflow")
