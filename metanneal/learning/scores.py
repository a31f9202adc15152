"""Classification scores, as scikit-learn defines them, from weighted counts of rows for each class.

`correct` counts the true positives, `predicted` the rows predicted as the class, and `actual` the rows that
belong to it. With two classes the second is the positive one; with more, scores are macro averages.
"""

import math

import numpy as np


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else 0.0


def _mean_f_score(
    correct: np.ndarray, predicted: np.ndarray, actual: np.ndarray, first: int, recall_weight: float
) -> float:
    """The weighted harmonic mean of precision and recall, averaged over the classes from `first`."""
    score = 0.0
    for label in range(first, len(correct)):
        score += _ratio(
            correct[label], recall_weight * actual[label] + (1 - recall_weight) * predicted[label]
        )
    return score / (len(correct) - first)


def accuracy(correct: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return correct.sum() / actual.sum()


def balanced_accuracy(correct: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return _mean_f_score(correct, predicted, actual, 0, 1.0)


def f1(correct: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return _mean_f_score(correct, predicted, actual, int(len(correct) == 2), 0.5)


def f1_macro(correct: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return _mean_f_score(correct, predicted, actual, 0, 0.5)


def f2(correct: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    return _mean_f_score(correct, predicted, actual, int(len(correct) == 2), 0.8)


def jaccard(correct: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    first, score = int(len(correct) == 2), 0.0
    for label in range(first, len(correct)):
        score += _ratio(correct[label], predicted[label] + actual[label] - correct[label])
    return score / (len(correct) - first)


def matthews_corrcoef(correct: np.ndarray, predicted: np.ndarray, actual: np.ndarray) -> float:
    rows = actual.sum()
    covariance, predicted_variance, actual_variance = correct.sum() * rows, predicted.sum() ** 2, rows**2
    for label in range(len(correct)):
        covariance -= predicted[label] * actual[label]
        predicted_variance -= predicted[label] ** 2
        actual_variance -= actual[label] ** 2
    return _ratio(covariance, math.sqrt(max(predicted_variance * actual_variance, 0.0)))


SCORES = {
    score.__name__: score
    for score in (accuracy, balanced_accuracy, f1, f1_macro, f2, jaccard, matthews_corrcoef)
}
