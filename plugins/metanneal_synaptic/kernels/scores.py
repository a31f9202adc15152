"""Scores of a confusion matrix, as scikit-learn defines them, from each class's weight of rows.

`hits` were rightly given the class, `predicted` were given it, and `actual` belong to it. With two classes the
second is the positive one; with more, scores are plain means over the classes.
"""

import math

import numpy as np


def _share(part: float, whole: float) -> float:
    return part / whole if whole > 0 else 0.0


def _mean_f(
    hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray, first: int, recall_share: float
) -> float:
    """The weighted harmonic mean of precision and recall, averaged over the classes from `first`."""
    score = 0.0
    for label in range(first, len(hits)):
        score += _share(hits[label], recall_share * actual[label] + (1 - recall_share) * predicted[label])
    return score / (len(hits) - first)


def accuracy(hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return hits.sum() / actual.sum()


def balanced_accuracy(hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return _mean_f(hits, predicted, actual, 0, 1.0)


def f1(hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return _mean_f(hits, predicted, actual, int(len(hits) == 2), 0.5)


def f1_macro(hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return _mean_f(hits, predicted, actual, 0, 0.5)


def f2(hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return _mean_f(hits, predicted, actual, int(len(hits) == 2), 0.8)


def jaccard(hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    first, score = int(len(hits) == 2), 0.0
    for label in range(first, len(hits)):
        score += _share(hits[label], predicted[label] + actual[label] - hits[label])
    return score / (len(hits) - first)


def matthews_corrcoef(hits: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    rows = actual.sum()
    agreement, predicted_spread, actual_spread = hits.sum() * rows, predicted.sum() ** 2, rows**2
    for label in range(len(hits)):
        agreement -= predicted[label] * actual[label]
        predicted_spread -= predicted[label] ** 2
        actual_spread -= actual[label] ** 2
    return _share(agreement, math.sqrt(max(predicted_spread * actual_spread, 0.0)))


SCORES = {
    score.__name__: score
    for score in (accuracy, balanced_accuracy, f1, f1_macro, f2, jaccard, matthews_corrcoef)
}
