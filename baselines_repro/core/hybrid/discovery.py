"""Finding modes without labels: a mixture cuts the rollouts into pieces, and DBSCAN groups the pieces' Gaussians."""

from typing import NamedTuple

import numpy as np

from baselines_repro.core.errors import UsageError
from baselines_repro.core.hybrid.rollouts import Rollouts
from baselines_repro.core.hybrid.svm import sklearn, stopping_early

UNKNOWN = -1
SHORTEST_PIECE = 4  # Only a piece of this many steps adds a mode or a switch.
_RADIUS, _FEWEST_PIECES = 3.0, 2
# Added to each variance. With it, steady pieces are a radius apart when a feature differs by a half.
_BLUR = 0.01
_MOST_VARIANCE = 1.5 * _BLUR
_SLIGHT = 0.05  # Less of a force than this, along one axis, is friction and not another contact.
_ROWS_OF_EACH_KIND, _MOST_KINDS, _MOST_PIECES = 40, 100, 1000


class Gaussians(NamedTuple):
    """Diagonal ones. [N, F] each."""

    means: np.ndarray
    variances: np.ndarray

    def some(self, chosen: np.ndarray) -> "Gaussians":
        return Gaussians(self.means[chosen], self.variances[chosen])


def bhattacharyya(first: Gaussians, second: Gaussians) -> np.ndarray:
    """The distance between each of the first and each of the second."""
    distances = np.zeros((len(first.means), len(second.means)))
    for mean, variance, other_mean, other_variance in zip(*(part.T for part in (*first, *second)), strict=True):
        pooled = (variance[:, None] + other_variance) / 2
        distances += (mean[:, None] - other_mean) ** 2 / (8 * pooled)
        distances += np.log(pooled / np.sqrt(variance[:, None] * other_variance)) / 2
    return np.maximum(distances, 0)


def contact_features(forces: np.ndarray, least_force: float) -> np.ndarray:
    """Which way the state is pushed along each axis, from -1 to 1. A blow and a light touch are the same contact."""
    return np.tanh(forces / (_SLIGHT * np.linalg.norm(forces, axis=1, keepdims=True) + least_force))


def discover(
    rollouts: Rollouts, known: Gaussians | None, most_modes: int, least_force: float
) -> tuple[np.ndarray, Gaussians]:
    """Each state's mode or UNKNOWN, and the modes. Those that were `known` keep their numbers, as options need."""
    features = contact_features(rollouts.forces_felt(), least_force)
    known = known or Gaussians(features[:0], features[:0])
    if known.means.shape[1] != features.shape[1]:
        raise UsageError(
            f"The modes were found from forces of {known.means.shape[1]} numbers, but these have {features.shape[1]}. "
            "Use the task that the policy was trained on."
        )
    firsts, lengths = rollouts.pieces(_components(features, most_modes))
    means, squares = (np.add.reduceat(values, firsts) / lengths[:, None] for values in (features, features**2))
    pieces = Gaussians(means, squares - means**2 + _BLUR)

    # A piece that was left uncut is near two modes at once, and DBSCAN would join them through it.
    is_steady = (lengths >= SHORTEST_PIECE) & (pieces.variances.max(axis=1) < _MOST_VARIANCE)
    is_new = is_steady & (_nearest(pieces, known) == UNKNOWN)
    found = _clusters(pieces.some(np.flatnonzero(is_new)[:_MOST_PIECES]))
    known = Gaussians(*(np.concatenate(parts)[:most_modes] for parts in zip(known, found, strict=True)))
    return np.repeat(_nearest(pieces, known), lengths), known


def _components(features: np.ndarray, most: int) -> np.ndarray:
    """The mixture sees each kind of state equally often, or it would overlook a contact that is rare so far."""
    kinds = np.unique(features.round().astype(np.int8).view(f"V{features.shape[1]}").ravel(), return_inverse=True)[1]
    if not kinds.any():
        return kinds
    generator, commonest = np.random.default_rng(0), np.argsort(-np.bincount(kinds))[:_MOST_KINDS]
    rows = np.concatenate([generator.choice(np.flatnonzero(kinds == kind), _ROWS_OF_EACH_KIND) for kind in commonest])
    mixture = sklearn("mixture").BayesianGaussianMixture(
        n_components=min(most, len(commonest)),
        covariance_type="diag",
        covariance_prior=np.full(features.shape[1], _BLUR),
        mean_precision_prior=1e-3,  # The default would draw the components together before they had begun.
        reg_covar=_BLUR,
        init_params="k-means++",
        random_state=0,
    )
    with stopping_early():
        return mixture.fit(features[rows]).predict(features)


def _nearest(pieces: Gaussians, modes: Gaussians) -> np.ndarray:
    distances = np.column_stack([np.full(len(pieces.means), _RADIUS), bhattacharyya(pieces, modes)])
    return distances.argmin(axis=1) - 1


def _clusters(pieces: Gaussians) -> Gaussians:
    """The most central piece of each. Those with fewer contacts come first, since options lead only to later modes."""
    if len(pieces.means) < _FEWEST_PIECES:
        return pieces.some(np.zeros(0, int))
    distances = bhattacharyya(pieces, pieces)
    labels = sklearn("cluster").DBSCAN(_RADIUS, min_samples=_FEWEST_PIECES, metric="precomputed").fit_predict(distances)
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    centres = [own[distances[np.ix_(own, own)].sum(axis=1).argmin()] for own in members]
    return pieces.some(np.array(sorted(centres, key=lambda piece: np.abs(pieces.means[piece]).round().sum()), int))
