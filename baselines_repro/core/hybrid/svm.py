"""Fitting a support vector machine with scikit-learn, and taking its arrays out."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from baselines_repro.core.errors import import_extra
from baselines_repro.core.hybrid.model import Classifier

FOLDS = 3
# With a large penalty, modes that overlap take the solver far longer than this, for no better a boundary.
_MOST_PASSES = 10


def sklearn(module: str) -> ModuleType:
    return import_extra(f"sklearn.{module}", "moac", "Fitting MOAC's modes")


@contextlib.contextmanager
def stopping_early() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=sklearn("exceptions").ConvergenceWarning):
        yield


def _machine(points: np.ndarray, **settings: float | str) -> Any:
    return sklearn("svm").SVC(max_iter=_MOST_PASSES * len(points), random_state=0, **settings)


def search(points: np.ndarray, modes: np.ndarray, values: int) -> dict[str, float]:
    """The penalty and kernel width that do best on left-out folds, among so many values of each."""
    grid = [2**power for power in sorted(np.linspace(-10, 10, values).tolist(), key=abs)]  # A tie goes to the mildest.
    folds = list(sklearn("model_selection").StratifiedKFold(FOLDS).split(points, modes))

    def hits(settings: dict[str, float]) -> int:
        machine = _machine(points, **settings)
        return sum((machine.fit(points[a], modes[a]).predict(points[b]) == modes[b]).sum() for a, b in folds)

    with stopping_early():  # GridSearchCV would take twice as long, on its own checks.
        return max(({"C": penalty, "gamma": gamma} for gamma in grid for penalty in grid), key=hits)


def fit_classifier(points: np.ndarray, modes: np.ndarray, width: int, settings: dict[str, float]) -> Classifier:
    """Probabilities come from a logistic regression on the decisions between pairs, as in Platt's scaling."""
    seen = np.unique(modes)
    if len(seen) == 1:
        return Classifier.blank(points[:0], seen, width)
    with stopping_early():
        machine = _machine(points, decision_function_shape="ovo", **settings).fit(points, modes)
        decisions = machine.decision_function(points).reshape(len(points), -1)
        centre, spread = decisions.mean(axis=0), np.maximum(decisions.std(axis=0), 1e-12)
        odds = sklearn("linear_model").LogisticRegression(C=10).fit((decisions - centre) / spread, modes)
    made = Classifier.blank(machine.support_vectors_, seen, width, settings["gamma"])
    columns, slopes = seen[-len(odds.coef_) :], (odds.coef_ / spread).T  # Of two modes, the first's score stays 0.
    made.weights[:, columns] = _pair_weights(machine) @ slopes
    made.biases[columns] = (machine.intercept_ - centre) @ slopes + odds.intercept_
    return made


def _pair_weights(machine: Any) -> np.ndarray:
    """Each support vector's weight in the decision between each pair of modes, from libsvm's layout. [S, pairs]."""
    owners = np.repeat(np.arange(len(machine.n_support_)), machine.n_support_)
    pairs, duals = itertools.combinations(range(len(machine.n_support_)), 2), machine.dual_coef_
    return np.column_stack([duals[b - 1] * (owners == a) + duals[a] * (owners == b) for a, b in pairs])
