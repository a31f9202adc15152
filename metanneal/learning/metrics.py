"""What a user may pass as an estimator's `cost`: a score's name, a cost matrix or a function of the predictions."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError, suggest
from metanneal.learning.scores import SCORES
from metanneal.learning.training_set import TrainingSet


def checked_metric(metric: Any) -> Any:
    """Return a score's name or a function as it is, and a cost matrix as an array without negative entries."""
    if isinstance(metric, str):
        if metric not in SCORES:
            raise InputError(f"There is no cost {metric!r}. {suggest(metric, SCORES)}")
        return metric
    if callable(metric):
        return _checked_function(metric)
    try:
        matrix = np.array(metric, np.float64)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim != 2 or not (np.isfinite(matrix).all() and matrix.any()):
        raise InputError(
            "The cost is not valid. Pass a score's name, a function f(y_true, y_pred), or a matrix of finite costs, "
            "not all 0, with a row for each true class and a column for each predicted one."
        )
    if matrix.shape[0] == matrix.shape[1] and np.trace(matrix) > matrix.mean(axis=1).sum():
        raise InputError(
            "The cost matrix charges more for right predictions than for wrong ones. "
            "If it holds gains, pass its negative."
        )
    return matrix - matrix.min(axis=1, keepdims=True).clip(max=0)


def metric_of(metric: Any, table: TrainingSet, rows: int) -> Callable[[np.ndarray], float]:
    """The value to minimise, given the predicted class index or scaled outputs of the table's first `rows`.

    A function that is higher for right predictions than for wrong ones is a score, and is negated.
    """
    metric, targets, weights = checked_metric(metric), table.targets[:rows], table.weights[:rows]
    if callable(metric):
        return _from_function(metric, table, rows)
    if table.classes is None:
        raise InputError(
            "Named scores and cost matrices do not support regression. "
            "Leave the cost as 'auto', or pass a function f(y_true, y_pred)."
        )
    count = len(table.classes)
    if isinstance(metric, str):
        actual = np.bincount(targets, weights, count)

        def minus_score(predicted: np.ndarray) -> float:
            correct = np.bincount(targets, weights * (predicted == targets), count)
            return -SCORES[metric](correct, np.bincount(predicted, weights, count), actual)

        return minus_score
    if metric.shape != (count, count):
        raise InputError(
            f"The cost matrix has shape {metric.shape}, but must be {count} by {count}. "
            f"Give it a row and a column for each of the {count} classes."
        )
    return lambda predicted: float(metric[targets, predicted] @ weights)


def _checked_function(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        raise InputTypeError(
            f"The cost {function!r:.60} cannot be called as f(y_true, y_pred). "
            "In place of a scikit-learn scorer, pass its name or its function, such as f1_score."
        ) from None
    except ValueError:  # It has no signature to check.
        pass
    return function


def _takes_weights(function: Callable[..., Any]) -> bool:
    with suppress(ValueError):
        return "sample_weight" in inspect.signature(function).parameters
    return False


def _from_function(
    function: Callable[..., Any], table: TrainingSet, rows: int
) -> Callable[[np.ndarray], float]:
    """The function sees the rows in their original order, with their original labels or units."""
    origins, targets = table.origins[table.origins < rows], table.targets[:rows]
    origins = origins[table.weights[origins] > 0]

    def decoded(values: np.ndarray) -> np.ndarray:
        if table.classes is not None:
            return table.classes[values[origins]]
        scales, centers = zip(*((each.scale, each.center) for each in table.outputs), strict=True)
        values = values[origins] * scales + centers
        return values[:, 0] if len(table.outputs) == 1 else values

    truth = decoded(targets)
    truth.flags.writeable = False
    weights = table.weights[origins] / np.bincount(origins)[origins]
    weighted = {"sample_weight": weights} if np.ptp(weights) and _takes_weights(function) else {}

    def value(predicted: np.ndarray) -> float:
        result = function(truth, decoded(predicted), **weighted)
        if np.ndim(result) or isinstance(result, str | None):
            raise InputTypeError(f"The cost returned {result!r:.60}. It must return one number to minimise.")
        return float(result)

    # Wrong predictions that any metric takes: the right ones, given to other rows.
    right, rng = value(targets), np.random.default_rng(0)
    wrong = [value(rng.permutation(targets)) for _ in range(3)]
    is_score = max(wrong) <= right > min(wrong)
    return (lambda predicted: -value(predicted)) if is_score else value
