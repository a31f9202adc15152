"""Costs on the predictions: the error count, named scores, cost matrices and the user's functions."""

from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError, suggest
from metanneal.learning import SCORES, TrainingSet
from metanneal.parts import Setup, simd
from metanneal_synaptic.costs.base import WeightsCost
from metanneal_synaptic.kernels.metrics import ConfusionScore, CostMatrix, TotalMetric
from metanneal_synaptic.kernels.outputs import Outputs
from metanneal_synaptic.kernels.weight_delta.metric import CachedMetric
from metanneal_synaptic.kernels.weight_delta.network_cache import new_network_cache
from metanneal_synaptic.spaces import Weights


def _metric_kernel(space: Weights, metric: Any) -> Any:
    full = TotalMetric(*space.forward(), metric, simd.aligned_zeros(3, space.rows.inputs.shape[1]))
    if space.topology.ticks:
        return full
    return CachedMetric(full, new_network_cache(space.wiring, space.rows), np.zeros(2))


def _cost_matrix(space: Weights, matrix: np.ndarray) -> CostMatrix:
    costs = simd.aligned_zeros(len(matrix), space.rows.inputs.shape[1])
    costs[:] = matrix[space.rows.targets[0].astype(np.int64)].T * space.rows.weights
    return CostMatrix(costs)


@attrs.frozen
class Misclassified(WeightsCost):
    """The number of misclassified rows."""

    # Rounding can change the class of a row that lies on a decision boundary.
    precision: float = attrs.field(default=0.1, kw_only=True, repr=False, alias="_precision")
    needs_classes: ClassVar[bool] = True

    def kernel(self, setup: Setup) -> Any:
        return _metric_kernel(
            setup.space, _cost_matrix(setup.space, 1 - np.eye(len(setup.space.training_set.classes)))
        )


def _as_metric(metric: Any) -> Any:
    if isinstance(metric, str):
        if metric not in SCORES:
            raise InputError(f"There is no metric {metric!r}. {suggest(metric, SCORES)}")
    elif not callable(metric):
        try:
            metric = np.array(metric, dtype=np.float64)
        except (TypeError, ValueError):
            metric = np.empty(0)
        if metric.ndim != 2 or not (np.isfinite(metric).all() and (metric >= 0).all() and metric.any()):
            raise InputError(
                "The metric is not valid. Pass a score's name, a function f(y_true, y_pred), or a matrix of "
                "finite, non-negative costs, not all 0, with a row for each true class and a column for each "
                "predicted one."
            )
    return metric


@attrs.frozen(eq=False)
class Metric(WeightsCost):
    """A named score, a cost matrix, or a function `f(y_true, y_pred)` to minimise.

    A score's cost is the number of rows times (1 - score). Named scores and matrices run compiled.
    """

    metric: Any = attrs.field(default="f1", converter=_as_metric)
    precision: float = attrs.field(default=0.1, kw_only=True, repr=False, alias="_precision")

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        classes = space.training_set.classes
        if classes is None and not callable(self.metric):
            raise InputError(
                "Named scores and cost matrices do not support regression. "
                "Use squared_error or a function f(y_true, y_pred)."
            )
        if isinstance(self.metric, np.ndarray) and self.metric.shape != (len(classes),) * 2:
            raise InputError(
                f"The cost matrix has shape {self.metric.shape}. "
                f"Give it a row and a column for each of the {len(classes)} classes."
            )

    def kernel(self, setup: Setup) -> Any:
        space = setup.space
        if callable(self.metric):
            return _PythonMetric(self.metric, space)
        if not isinstance(self.metric, str):
            return _metric_kernel(space, _cost_matrix(space, self.metric))
        rows, count = space.rows, len(space.training_set.classes)
        actual = np.bincount(rows.targets[0].astype(np.int64), rows.weights[0], count)
        counts = actual, np.zeros(count), np.zeros(count)
        return _metric_kernel(space, ConfusionScore(rows.targets, rows.weights, *counts, SCORES[self.metric]))


class _PythonMetric:
    """Calls the user's function with the rows in their original order and with their original labels."""

    def __init__(self, function: Callable[[Any, Any], Any], space: Weights) -> None:
        table, outputs = space.training_set, space.topology.sizes[-1]
        origins = table.origins[table.origins < space.row_count]
        self.function, self.table = function, table
        self.row_indices = np.argsort(space.rows.order)[origins]
        self.network = Outputs(*space.forward(), simd.aligned_zeros(outputs, space.rows.inputs.shape[1]))
        self.y_true = decode_targets(table, table.targets[origins])
        self.y_true.flags.writeable = False
        self.latest: tuple[Any, float] = None, 0.0

    def evaluate(self, state: np.ndarray) -> float:
        self.network.compute(state)
        predicted = self.network.outputs[:, self.row_indices].T
        if self.table.classes is not None:
            predicted = predicted.argmax(axis=1) if predicted.shape[1] > 1 else (predicted[:, 0] > 0) * 1
        if not np.array_equal(predicted, self.latest[0]):  # Most small changes alter no prediction.
            value = self.function(self.y_true, decode_targets(self.table, predicted))
            if np.ndim(value) or isinstance(value, str | None):
                raise InputTypeError(
                    f"The metric returned {value!r:.60}. It must return one number to minimise."
                )
            self.latest = predicted, float(value)
        return self.latest[1]


def decode_targets(table: TrainingSet, targets: np.ndarray) -> np.ndarray:
    """Convert class indices to labels, or scaled outputs to their original units."""
    if table.classes is not None:
        return table.classes[targets]
    values = targets * [each.scale for each in table.outputs] + [each.center for each in table.outputs]
    return values[:, 0] if len(table.outputs) == 1 else values
