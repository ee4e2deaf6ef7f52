"""When compiling repays the time that it takes."""

import math
from typing import NamedTuple


class Thresholds(NamedTuple):
    fewest_repeats: int
    # Past this size the calls no longer matter, and assembling would take much memory.
    largest_size: float = math.inf


# Assembling a program and loading its kernels take about half a second, and save a millisecond a step.
MINIBATCHES = Thresholds(500, 100_000_000)  # The size is the multiplications in a minibatch.
TRAINING_STEPS = Thresholds(1000, 5_000_000)  # The size is the numbers in the weights and the optimiser.
ACTING_STEPS = Thresholds(5000)  # Each of these saves only a tenth of a millisecond.
TRPO_UPDATES = Thresholds(50)


def why_not_compile(wanted: bool | None, thresholds: Thresholds, repeats: float, size: int = 0) -> str | None:
    """The reason to stay on the plain graph, if there is one. `wanted`, unless None, overrules the thresholds."""
    if wanted is not None:
        return None if wanted else "as asked"
    if repeats < thresholds.fewest_repeats:
        return "the run is too short to repay compiling"
    return "the network is too large to gain by compiling" if size > thresholds.largest_size else None
