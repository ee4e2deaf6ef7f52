"""When compiling with XLA repays the seconds that it takes."""

import math
from typing import NamedTuple


class Thresholds(NamedTuple):
    fewest_repeats: int
    # Past this size the calls no longer matter, and TensorFlow's own kernels are faster.
    largest_size: float = math.inf


# Compiling takes about three seconds, and saves one or two milliseconds for each minibatch that a core trains on.
# The size is the multiplications in a minibatch.
MINIBATCHES = Thresholds(2000, 100_000_000)
# Compiling takes a second or two, and saves about half a millisecond an off-policy step.
# The size is the numbers in the weights and the optimiser.
TRAINING_STEPS = Thresholds(3000, 400_000)
TRPO_UPDATES = Thresholds(200)


def why_not_compile(wanted: bool | None, thresholds: Thresholds, repeats: float, size: int = 0) -> str | None:
    """The reason to stay on the plain graph, if there is one. `wanted`, unless None, overrules the thresholds."""
    if wanted is not None:
        return None if wanted else "as asked"
    if repeats < thresholds.fewest_repeats:
        return "the run is too short to repay compiling"
    return "the network is too large to gain by compiling" if size > thresholds.largest_size else None
