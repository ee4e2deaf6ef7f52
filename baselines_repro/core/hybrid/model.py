"""Where each mode is, and which options lead out of it, as plain arrays. Using it needs no scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

GOAL = -1  # The graph's one node that is not a mode.
_NEVER = -1e9  # The score of a mode that a classifier has not seen.
_ROWS_AT_ONCE = 256  # Each has a distance to every support vector.


class Classifier(NamedTuple):
    """An RBF machine with a column for every possible mode."""

    support: np.ndarray  # [S, P]
    weights: np.ndarray  # [S, M]
    biases: np.ndarray  # [M]
    gamma: float

    @classmethod
    def blank(cls, support: np.ndarray, modes: np.ndarray, width: int, gamma: float = 0.0) -> Self:
        """One to which these modes are equally likely."""
        biases = np.where(np.isin(np.arange(width), modes), 0, _NEVER)
        return cls(support, np.zeros((len(support), width)), biases, gamma)

    def scores(self, points: np.ndarray) -> np.ndarray:
        """Log-probabilities, but for a constant in each row. [B, P] -> [B, M]."""
        distances = sum(np.square(own[:, None] - others) for own, others in zip(points.T, self.support.T, strict=True))
        return np.exp(-self.gamma * distances) @ self.weights + self.biases


@dataclass(frozen=True, eq=False)
class HybridModel:
    """Modes are numbered from 0. Each has an option, so there is room for as many of one as of the other, M."""

    position: np.ndarray  # [P]: the entries of an observation that the classifiers see
    knots: np.ndarray  # [P, Q]: quantiles of each, which the classifiers see as evenly spaced from 0 to 1
    current: Classifier  # of a state's mode
    following: Classifier  # of the next state's
    switches: np.ndarray  # [M, M]: whether a switch from one mode to another has been seen
    options: np.ndarray  # [up to M, 2]: the mode that each leaves, and the mode or GOAL that it leads to

    @classmethod
    def first(cls, position: Sequence[int], max_options: int) -> Self:
        """Before anything has been seen: one mode, and its edge to the goal."""
        always = Classifier.blank(np.zeros((0, len(position))), np.array([0]), max_options)
        knots, switches = np.zeros((len(position), 2)), np.zeros((max_options, max_options), bool)
        return cls(np.array(position, int), knots, always, always, switches, np.array([[0, GOAL]]))

    @property
    def modes(self) -> list[int]:
        return sorted(self.options[self.options[:, 1] == GOAL, 0].tolist())

    def mode_of(self, observations: ArrayLike) -> np.ndarray:
        """[B, D] -> [B]."""
        return np.concatenate([self.current.scores(part).argmax(axis=1) for part in self._parts(observations)])

    def points(self, observations: np.ndarray) -> np.ndarray:
        """What the classifiers see. [B, D] -> [B, P]."""
        return ranked(observations[:, self.position], self.knots)

    def leaving(self, points: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """The chance that the next step is in a neighbour of each one's mode, rather than in that. [B, P] -> [B]."""
        scores = self.following.scores(points)
        neighbours = np.logaddexp.reduce(np.where(self.switches[modes], scores, -np.inf), axis=1)
        return np.exp(neighbours - np.logaddexp(neighbours, scores[np.arange(len(modes)), modes]))

    def interest_and_termination(self, observations: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """I(s, o) and beta(s, o). [B, D] -> [B, options] twice."""
        modes, parts = self.mode_of(observations), self._parts(observations)
        leaving = np.concatenate([*map(self.leaving, parts, np.array_split(modes, len(parts)))])
        interest = modes[:, None] == self.options[:, 0]
        return interest, np.where(interest, leaving[:, None], 1.0)

    def _parts(self, observations: ArrayLike) -> list[np.ndarray]:
        points = self.points(np.asarray(observations))
        return np.array_split(points, len(points) // _ROWS_AT_ONCE + 1)

    def option_names(self) -> list[str]:
        return [f"{origin} to {'goal' if target == GOAL else target}" for origin, target in self.options.tolist()]

    def describe(self) -> dict[str, Any]:
        return vars(self) | {"current": self.current._asdict(), "following": self.following._asdict()}

    @classmethod
    def from_description(cls, saved: Mapping[str, Any]) -> Self:
        model = cls(**{**saved, **{name: Classifier(**saved[name]) for name in ("current", "following")}})
        if not np.isin(np.flatnonzero(model.current.biases > _NEVER), model.modes).all():
            raise ValueError("a hybrid model with a mode that no option leaves")
        model.leaving(model.knots.T[:1], model.current.scores(model.knots.T[:1]).argmax(axis=1))  # The shapes must fit.
        return model


def ranked(positions: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Each entry's place among its quantiles, from 0 to 1. A contact is microns deep, and this gives it room."""
    points, levels = np.empty(positions.shape), np.arange(knots.shape[1]) / (knots.shape[1] - 1)
    for axis, own in enumerate(knots):
        points[:, axis] = np.interp(positions[:, axis], own, levels)
    return points
