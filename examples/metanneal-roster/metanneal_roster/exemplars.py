"""A model, to show the hook: any scikit-learn estimator can be one."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import metanneal as ma


def _nearest(rows: np.ndarray, exemplars: np.ndarray) -> np.ndarray:
    return (np.sum(exemplars**2, axis=1) - 2 * rows @ exemplars.T).argmin(axis=1)


class ExemplarClassifier(ClassifierMixin, BaseEstimator):
    """Keeps one training row for each class, chosen by annealing, and predicts by the nearest."""

    def __init__(self, steps: int = 1000, random_state: Any = None) -> None:
        self.steps = steps
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, classes, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.scaler_ = StandardScaler().fit(X)
        rows = self.scaler_.transform(X)
        by_class, firsts = rows[np.argsort(classes, kind="stable")], np.cumsum(counts) - counts

        def errors(choices: np.ndarray) -> int:
            return np.sum(_nearest(rows, by_class[firsts + choices]) != classes)

        space = ma.use("discrete.choices", size=len(counts), options=counts)
        problem = ma.Problem(space=space, moves=["discrete.reassign"], cost=errors)
        self.result_ = ma.anneal(problem, self.steps, target=0, seed=self.random_state)
        self.exemplars_ = by_class[firsts + self.result_.state]
        self.n_parameters_ = self.exemplars_.size
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        rows = self.scaler_.transform(validate_data(self, X, reset=False))
        return self.classes_[_nearest(rows, self.exemplars_)]
