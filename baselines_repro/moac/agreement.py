"""Internal. How well a model's modes match the contacts that really were."""

from typing import NamedTuple

import numpy as np

from baselines_repro.core.hybrid.model import HybridModel
from baselines_repro.core.hybrid.rollouts import Rollouts


class Agreement(NamedTuple):
    """A contact is the sign of the force along each axis. Each mode stands for its commonest contact."""

    contacts: np.ndarray  # [C, F]: the sign of each force
    counts: np.ndarray  # [C, M]: the states of each contact that were put in each mode

    @classmethod
    def of(cls, model: HybridModel, rollouts: Rollouts) -> "Agreement":
        known = ~rollouts.episode_starts  # No step has reported the force in an episode's first state.
        contacts, truth = np.unique(np.sign(rollouts.forces_felt()[known]).astype(int), axis=0, return_inverse=True)
        counts = np.zeros((len(contacts), len(model.switches)), int)
        np.add.at(counts, (truth, model.mode_of(rollouts.observations[known])), 1)
        return cls(contacts, counts)

    @property
    def share(self) -> float:
        """Of the states, those whose mode stands for their own contact."""
        return float(self.counts.max(axis=0).sum() / self.counts.sum())

    @property
    def share_with_one_mode(self) -> float:
        """What a model that tells nothing apart would get."""
        return float(self.counts.sum(axis=1).max() / self.counts.sum())
