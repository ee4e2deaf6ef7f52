"""What the core needs to know of a network, whoever built it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from tensorflow import Tensor

from baselines_repro.core.acting.bounded import Bounded
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, named_leaves
from baselines_repro.core.networks.bounded import sampler_of
from baselines_repro.core.networks.distributions import Pd, sampled_from
from baselines_repro.core.networks.inputs import TensorNest


class Statistics(Protocol):
    def update(self, observations: Nest, ranks: Ranks | None = None) -> None: ...


@dataclass(frozen=True, eq=False)
class Network:
    """`(observations, state, episode_starts) -> (distribution, values, next_state)`, as a piece of a graph."""

    observations: TensorNest
    distribution: Pd
    values: Tensor  # [B]
    # The next four are None without recurrence.
    state: Tensor | None = None
    episode_starts: Tensor | None = None
    next_state: Tensor | None = None
    initial_state: np.ndarray | None = None
    statistics: Statistics | None = None  # by which it standardises its observations

    @property
    def inputs(self) -> dict[str, Tensor]:
        inputs = named_leaves(self.observations, "observations")
        if self.state is not None:
            inputs.update(state=self.state, episode_starts=self.episode_starts)
        return inputs

    @property
    def sampler(self) -> Bounded | None:
        """What draws its actions, unless that is the usual one for their space."""
        return sampler_of(self.distribution)

    @property
    def outputs(self) -> dict[str, Tensor] | None:
        """The fields of a Prediction, or None if only the user's own `step` knows how to act with this network."""
        sampled = (self.distribution.flatparam(), None) if self.sampler else sampled_from(self.distribution)
        if sampled is None or (self.state is not None and self.next_state is None):
            return None
        outputs = {"head": sampled[0], "logstd": sampled[1], "values": self.values, "state": self.next_state}
        return {name: tensor for name, tensor in outputs.items() if tensor is not None}
