"""The steps that several players have taken, in any order, as one batch for PPO."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from baselines_repro.core.experience.rollout import generalized_advantages
from baselines_repro.core.nests import Nest, map_nest, named_leaves


@dataclass(slots=True)
class Step:
    """One action. It is open, and gathers rewards, until its player acts again or its episode ends."""

    player: object
    observation: Nest  # This and the next three are batches of one.
    action: np.ndarray
    value: np.ndarray
    neglogp: np.ndarray
    reward: float | None = None  # None until the first `observe`
    next_value: float | None = None  # None at the end of an episode


def as_arrays(steps: Sequence[Step], gamma: float, lam: float) -> dict[str, np.ndarray]:
    """Closed steps as `ppo.Model` takes them. Each player's advantages come from its own steps alone."""
    by_player = defaultdict(list)
    for step in steps:
        by_player[step.player].append(step)
    steps = [step for own in by_player.values() for step in own]
    values = np.concatenate([step.value for step in steps])
    observations = map_nest(lambda *rows: np.concatenate(rows), *(step.observation for step in steps))
    return named_leaves(observations, "observations") | {
        "actions": np.concatenate([step.action for step in steps]),
        "neglogp": np.concatenate([step.neglogp for step in steps]),
        "values": values,
        "returns": values + np.concatenate([_advantages(own, gamma, lam) for own in by_player.values()]),
    }


def _advantages(steps: Sequence[Step], gamma: float, lam: float) -> np.ndarray:
    rewards = [step.reward for step in steps]
    values = [*(step.value[0] for step in steps), steps[-1].next_value or 0.0]
    dones = [step.next_value is None for step in steps]
    return generalized_advantages(np.array([rewards]), np.array([values]), np.array([dones]), gamma, lam)[0]
