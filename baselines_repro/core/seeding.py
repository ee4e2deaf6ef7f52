"""One seed for the global generators that the originals draw from."""

import random
import sys

import numpy as np

from baselines_repro.core import settings as check

# Environment i of rank r is seeded with seed + RANK_STRIDE * r + i.
RANK_STRIDE = 10_000


def check_seed(seed: object) -> int:
    return int(check.number("seed", check.count("seed", seed, least=0), 0, 2**32 - 1))


def set_global_seeds(i: int | None) -> None:
    """Seed NumPy, `random` and, if TensorFlow has been imported, the default graph. All ranks get the same seed."""
    seed = None if i is None else check_seed(i)
    np.random.seed(seed)
    random.seed(seed)
    if tensorflow := sys.modules.get("tensorflow"):
        tensorflow.compat.v1.get_default_graph().seed = seed
