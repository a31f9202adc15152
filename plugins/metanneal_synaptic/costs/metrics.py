"""Costs on the predictions: the error count, named scores, cost matrices and the user's functions."""

from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.learning import SCORES, checked_metric, metric_of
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


@attrs.frozen(eq=False)
class Metric(WeightsCost):
    """A named score, a cost matrix, or a function `f(y_true, y_pred)`: a loss is minimised, and a score maximised.

    A score's cost is the number of rows times (1 - score). Named scores and matrices run compiled.
    """

    metric: Any = attrs.field(default="f1", converter=checked_metric)
    precision: float = attrs.field(default=0.1, kw_only=True, repr=False, alias="_precision")

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        metric_of(self.metric, space.training_set, space.row_count)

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
    """Calls the user's function whenever a prediction has changed."""

    def __init__(self, function: Callable[[Any, Any], Any], space: Weights) -> None:
        self.metric = metric_of(function, space.training_set, space.row_count)
        self.has_classes = space.training_set.classes is not None
        self.row_indices = np.argsort(space.rows.order)[: space.row_count]
        outputs = simd.aligned_zeros(space.topology.sizes[-1], space.rows.inputs.shape[1])
        self.network = Outputs(*space.forward(), outputs)
        self.latest: tuple[Any, float] = None, 0.0

    def evaluate(self, state: np.ndarray) -> float:
        self.network.compute(state)
        predicted = self.network.outputs[:, self.row_indices].T
        if self.has_classes:
            predicted = predicted.argmax(axis=1) if predicted.shape[1] > 1 else (predicted[:, 0] > 0) * 1
        if not np.array_equal(predicted, self.latest[0]):  # Most small changes alter no prediction.
            self.latest = predicted, self.metric(predicted)
        return self.latest[1]
