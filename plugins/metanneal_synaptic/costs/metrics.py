"""Costs on the predictions: the error count, named scores, cost matrices and the user's functions."""

from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError, suggest
from metanneal.learning import TrainingSet
from metanneal.parts import Setup
from metanneal_synaptic.costs.base import WeightsCost
from metanneal_synaptic.kernels.metrics import Charges, Confusion, Judged
from metanneal_synaptic.kernels.outputs import Outputs
from metanneal_synaptic.kernels.scores import SCORES
from metanneal_synaptic.kernels.weight_delta.metric import CachedJudged
from metanneal_synaptic.kernels.weight_delta.network_cache import new_cache
from metanneal_synaptic.lanes import aligned_zeros
from metanneal_synaptic.spaces import Weights


def _judged(space: Weights, judge: Any) -> Any:
    in_full = Judged(*space.forward(), judge, aligned_zeros(3, space.rows.inputs.shape[1]))
    if space.topology.ticks:
        return in_full
    return CachedJudged(in_full, new_cache(space.wiring, space.rows), np.zeros(2))


def _charges(space: Weights, matrix: np.ndarray) -> Charges:
    prices = aligned_zeros(len(matrix), space.rows.inputs.shape[1])
    prices[:] = matrix[space.rows.truth[0].astype(np.int64)].T * space.rows.weights
    return Charges(prices)


@attrs.frozen
class Misclassified(WeightsCost):
    """The number of rows given the wrong class."""

    # Rounding can tip a row that lies on a boundary.
    precision: float = attrs.field(default=0.1, kw_only=True, repr=False, alias="_precision")
    needs_classes: ClassVar[bool] = True

    def kernel(self, setup: Setup) -> Any:
        return _judged(setup.space, _charges(setup.space, 1 - np.eye(len(setup.space.training_set.classes))))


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
                "A metric is a name, a function f(y_true, y_pred), or a matrix of costs from 0 upwards, "
                "with a row for each true class and a column for each predicted one."
            )
    return metric


@attrs.frozen(eq=False)
class Metric(WeightsCost):
    """A named score, a cost matrix, or a function `f(y_true, y_pred)` to minimise.

    A score counts as the number of rows times (1 - score). Names and matrices run compiled.
    """

    metric: Any = attrs.field(default="f1", converter=_as_metric)
    precision: float = attrs.field(default=0.1, kw_only=True, repr=False, alias="_precision")

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        classes = space.training_set.classes
        if classes is None and not callable(self.metric):
            raise InputError("A regression takes squared_error or a function f(y_true, y_pred) as its cost.")
        if isinstance(self.metric, np.ndarray) and self.metric.shape != (len(classes),) * 2:
            raise InputError(
                f"The cost matrix needs a row and a column for each of the {len(classes)} classes."
            )

    def kernel(self, setup: Setup) -> Any:
        space = setup.space
        if callable(self.metric):
            return _CallMetric(self.metric, space)
        if not isinstance(self.metric, str):
            return _judged(space, _charges(space, self.metric))
        rows, count = space.rows, len(space.training_set.classes)
        actual = np.bincount(rows.truth[0].astype(np.int64), rows.weights[0], count)
        counts = actual, np.zeros(count), np.zeros(count)
        return _judged(space, Confusion(rows.truth, rows.weights, *counts, SCORES[self.metric]))


class _CallMetric:
    """Gives the function the table's own rows, in their order and with their labels."""

    def __init__(self, function: Callable[[Any, Any], Any], space: Weights) -> None:
        table, outputs = space.training_set, space.topology.sizes[-1]
        origins = table.origins[table.origins < space.row_count]
        self.function, self.table = function, table
        self.places = np.argsort(space.rows.order)[origins]
        self.network = Outputs(*space.forward(), aligned_zeros(outputs, space.rows.inputs.shape[1]))
        self.truth = in_users_terms(table, table.targets[origins])
        self.truth.flags.writeable = False
        self.latest: tuple[Any, float] = None, 0.0

    def evaluate(self, state: np.ndarray) -> float:
        self.network.compute(state)
        predicted = self.network.outputs[:, self.places].T
        if self.table.classes is not None:
            predicted = predicted.argmax(axis=1) if predicted.shape[1] > 1 else (predicted[:, 0] > 0) * 1
        if not np.array_equal(predicted, self.latest[0]):  # Most small changes alter no label.
            value = self.function(self.truth, in_users_terms(self.table, predicted))
            if np.ndim(value) or isinstance(value, str | None):
                raise InputTypeError(
                    f"The metric returned {value!r:.60}. It must return one number to minimise."
                )
            self.latest = predicted, float(value)
        return self.latest[1]


def in_users_terms(table: TrainingSet, targets: np.ndarray) -> np.ndarray:
    if table.classes is not None:
        return table.classes[targets]
    values = targets * [each.scale for each in table.outputs] + [each.center for each in table.outputs]
    return values[:, 0] if len(table.outputs) == 1 else values
