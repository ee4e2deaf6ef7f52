"""One seed for the global generators that the originals draw from."""

import random
import sys

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.launch import launched_rank

# Environment i of rank r is seeded with seed + RANK_STRIDE * r + i.
RANK_STRIDE = 10_000


def check_seed(seed: object) -> int:
    return int(check.number("seed", check.count("seed", seed, least=0), 0, 2**32 - 1))


def seed_generators(seed: int | None) -> None:
    np.random.seed(seed)
    random.seed(seed)


def draw_for_worker() -> tuple[int, ...]:
    """What a new worker's generators start from, so that they follow this process's seed and are like no other's."""
    return launched_rank(), int(np.random.randint(2**31)), int(np.random.randint(2**31)), random.getrandbits(64)


def start_worker_generators(drawn: tuple[int, ...]) -> None:
    """Each follows only its own kind in the parent, since a script may have seeded just the one that its task uses."""
    np.random.set_bit_generator(np.random.MT19937(drawn[:-1]))  # type: ignore[attr-defined]
    random.seed(drawn[0] << 64 | drawn[-1])


def seed_generators_if_unseeded(seed: int) -> None:
    # `np.random.seed` drops the sequence that the generator began with.
    if np.random.get_bit_generator().seed_seq is not None:  # type: ignore[attr-defined]
        seed_generators(seed)


def set_global_seeds(i: int | None) -> None:
    """Seed NumPy, `random` and, if TensorFlow has been imported, the default graph. All ranks get the same seed."""
    seed = None if i is None else check_seed(i)
    seed_generators(seed)
    if tensorflow := sys.modules.get("tensorflow"):
        tensorflow.compat.v1.get_default_graph().seed = seed
