"""Costs of a network's weights. All but `weight_norm` are on the scale of a sum over the rows."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError, suggest
from metanneal.learning import TrainingSet
from metanneal.parts import Cost, Setup, number, unsigned
from metanneal_synaptic.cache import Change, new_cache
from metanneal_synaptic.decisions import CachedJudged, Charges, Confusion, Judged, Outputs
from metanneal_synaptic.deltas import CachedLoss
from metanneal_synaptic.lanes import aligned_zeros
from metanneal_synaptic.losses import HINGE, SIXTH, SQUARE, Loss, TotalLoss
from metanneal_synaptic.scores import SCORES
from metanneal_synaptic.spaces import Weights
from metanneal_synaptic.visits import new_visit


class _OnWeights(Cost):
    space_type = Weights
    needs_classes: ClassVar[bool] = False

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if self.needs_classes and space.training_set.classes is None:
            raise InputError(f"{type(self).__name__} is for classes. A regression takes squared_error.")

    def default_steps(self, space: Any) -> int:
        return 300 * space.size


@attrs.frozen
class SquaredError(_OnWeights):
    """The sum of squared errors. A class's output aims at 1, and the others at 0 (tanh) or -1 (identity)."""

    precision: float = attrs.field(default=1e-3, kw_only=True, repr=False, alias="_precision")
    shape: ClassVar[int] = SQUARE

    def loss(self, space: Weights) -> Loss:
        goals, outputs = space.rows.truth, space.topology.sizes[-1]
        if space.training_set.classes is not None:
            low = 0 if self.shape == SQUARE and space.output_activation == "tanh" else -1
            goals = aligned_zeros(outputs, goals.shape[1])
            goals[:] = np.where(space.is_goal(space.rows.truth), 1, low)
        return Loss(goals, space.rows.weights, self.shape, space.topology.first_output)

    def kernel(self, setup: Setup) -> Any:
        space: Weights = setup.space
        loss, topology = self.loss(space), space.topology
        in_full = TotalLoss(*space.forward(), loss)
        if topology.ticks:
            return in_full
        cache = new_cache(space.wiring, space.rows)
        last_hidden = max(topology.first_unit, int(topology.layer_starts[-3]))
        shortcut_from = last_hidden if space.output_activation == "identity" else topology.nodes
        return CachedLoss(in_full, loss, cache, new_visit(cache, loss), shortcut_from)


@attrs.frozen
class Margin(SquaredError):
    """The sum of max(0, 1 - goal * output)^2, with a goal of 1 for a row's class and -1 for the others."""

    needs_classes: ClassVar[bool] = True
    shape: ClassVar[int] = HINGE


@attrs.frozen
class SmoothMargin(Margin):
    """The sum of (1 - goal * output / 3)^6: like margin, but a weight's price does not grow with the classes."""

    shape: ClassVar[int] = SIXTH


def usual_loss(space: Weights) -> SquaredError:
    if space.training_set.classes is None:
        return SquaredError()
    is_quicker = (
        space.topology.sizes[-1] > 1 and space.output_activation == "identity" and not space.topology.ticks
    )
    # Unscaled inputs can pass through relu units, and their sixth powers would swamp all else.
    is_tame = space.activation != "relu" or np.abs(space.training_set.inputs).max() < 500
    return SmoothMargin() if is_quicker and is_tame else Margin()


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
class Misclassified(_OnWeights):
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
class Metric(_OnWeights):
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


class _Distance(NamedTuple):
    shares: np.ndarray
    center: np.ndarray

    def evaluate(self, state: np.ndarray) -> float:
        norm = 0.0
        for position in range(len(state)):
            norm += self.shares[position] * (state[position] - self.center[position]) ** 2
        return norm

    def delta_weight(self, state: np.ndarray, change: Change) -> float:
        position = unsigned(change[0])
        before, after = state[position] - self.center[position], change[1] - self.center[position]
        return self.shares[position] * (after - before) * (after + before)


@attrs.frozen
class WeightNorm(_OnWeights):
    """The sum of squared weights, in which a bias or a coefficient counts `bias_share` as much."""

    bias_share: float = attrs.field(default=0.01, validator=number(at_least=0))

    def kernel(self, setup: Setup) -> Any:
        return _Distance(
            np.where(setup.space.wiring.sources > 0, 1.0, self.bias_share), np.zeros(setup.space.size)
        )


@attrs.frozen(eq=False)
class Anchor(_OnWeights):
    """The squared distance from a state. The outputs' biases, which only set thresholds, are nearly free."""

    center: np.ndarray

    def kernel(self, setup: Setup) -> Any:
        wiring = setup.space.wiring
        is_threshold = (wiring.sources == 0) & (wiring.targets >= wiring.first_output)
        return _Distance(np.where(is_threshold, 1e-4, 1.0), self.center)
