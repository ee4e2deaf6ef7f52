"""`gym.spaces.prng`, the one generator that all spaces sampled from until gym 0.10."""

from baselines_repro.legacy.gym.seeding import RandomState

np_random = RandomState(0)
_in_use = False


def seed(seed: int | None = None) -> None:
    """From now on, every space that has not been seeded by itself samples from `np_random`."""
    global _in_use
    _in_use = True
    np_random.seed(seed)
