"""Moves a classifier's decision thresholds, its output biases, to suit a metric or a cost matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

import metanneal as ma
from metanneal.errors import InputError, InputTypeError, suggest
from metanneal.learning import SCORES, TrainingSet
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.layout import BIAS_RANGE, OUTPUTS
from metanneal_compact.problem_data import from_blocks
from metanneal_compact.spaces import Networks

STEPS_PER_OUTPUT = 60
Metric = Callable[[np.ndarray], float]
"""The value to minimise, given each training row's predicted class index or outputs."""


def metric_of(cost: Any, table: TrainingSet, rows: int) -> Metric:
    """`cost` is a score's name, a cost matrix or a function. Only the table's first `rows` count."""
    targets, weights = table.targets[:rows], table.weights[:rows]
    if callable(cost):
        return _from_function(cost, table, table.origins[table.origins < rows])
    if table.classes is None:
        raise InputError(
            "A regression's cost is 'auto' or a function f(y_true, y_pred), not a score or a matrix."
        )
    count = len(table.classes)
    if isinstance(cost, str):
        cost = "accuracy" if cost == "misclassified" else cost
        if cost not in SCORES:
            raise InputError(f"There is no cost {cost!r}. {suggest(cost, ['auto', *SCORES])}")
        actual = np.bincount(targets, weights, count)

        def minus_score(predicted: np.ndarray) -> float:
            correct = np.bincount(targets, weights * (predicted == targets), count)
            return -SCORES[cost](correct, np.bincount(predicted, weights, count), actual)

        return minus_score
    matrix = _checked_matrix(cost, count)
    return lambda predicted: float(matrix[targets, predicted] @ weights)


def _checked_matrix(cost: Any, classes: int) -> np.ndarray:
    try:
        matrix = np.array(cost, np.float64)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (classes, classes) or not np.isfinite(matrix).all():
        raise InputError(
            f"The cost is not valid. Pass a score's name, a function f(y_true, y_pred), or a {classes} by {classes} "
            "matrix of finite costs, with a row for each true class and a column for each predicted one."
        )
    return matrix


def _from_function(function: Callable[[Any, Any], Any], table: TrainingSet, origins: np.ndarray) -> Metric:
    """The function sees the rows in their original order, with their original labels or units."""

    def decoded(values: np.ndarray) -> np.ndarray:
        if table.classes is not None:
            return table.classes[values[origins]]
        values = values[origins] * [each.scale for each in table.outputs] + [
            each.center for each in table.outputs
        ]
        return values[:, 0] if len(table.outputs) == 1 else values

    def value(predicted: np.ndarray) -> float:
        result = function(decoded(table.targets), decoded(predicted))
        if np.ndim(result) or isinstance(result, str | None):
            raise InputTypeError(f"The cost returned {result!r:.60}. It must return one number to minimise.")
        return float(result)

    return value


def tune_thresholds(
    space: Networks, state: np.ndarray, metric: Metric, **options: Any
) -> tuple[np.ndarray, ma.Result]:
    """Search the output biases alone, which are too few to overfit. `options` go to `anneal`."""
    data, outputs = space.data, slice(OUTPUTS, layout.first_unit(state))
    kernel = space.cost_kernel(0.0, len(data.inputs))
    kernel.refresh(state)
    start, step = state[outputs, 0].astype(np.float64), layout.grid_step(layout.row_bits(state, OUTPUTS), 0)
    sums, gain = from_blocks(kernel.cache.outputs, data.rows) - start, layout.gain_of(state)

    def cost(biases: np.ndarray) -> float:
        scores = sums + biases
        if data.scaling:
            return metric(
                scores * gain * 2.0**data.scaling.exponents / [each.scale for each in data.table.outputs]
            )
        return metric(scores.argmax(axis=1) if len(biases) > 1 else (scores[:, 0] > 0).astype(np.int64))

    def shift_one(biases: np.ndarray, rng: np.random.Generator) -> None:
        jump, output = rng.normal() * rng.choice([0.3, 1.5]) / gain, rng.integers(len(biases))
        biases[output] = np.clip(
            biases[output] + step * np.round(jump / step), -BIAS_RANGE, BIAS_RANGE - step
        )

    problem = ma.Problem(start=start, moves=[shift_one], cost=cost)
    result, tuned = ma.anneal(problem, schedule=ma.use("constant", temperature=0), **options), state.copy()
    tuned[outputs, 0] = result.state
    return tuned, result
