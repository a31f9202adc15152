"""The negative log evidence of one pair of classes, by Laplace's approximation.

It is the number of nats needed to describe the units' weights, and then the labels.
"""

import math

import numpy as np

from metanneal.parts import add_matvec, compiled, reorder_sums
from metanneal_constructive.default_method.lbfgs import unpack
from metanneal_constructive.default_method.samples import SIGN, WEIGHT
from metanneal_constructive.default_method.surrogate import (
    ERROR,
    LOG_ODDS,
    SCRATCH,
    SLOPE,
    UNITS,
    forward,
    sensitivity,
    workspace,
)
from metanneal_constructive.linalg import factorise, inverse_diagonal
from metanneal_constructive.state.layout import (
    MAX_PRIOR_STD,
    MIN_PRIOR_STD,
    PRIOR_STDS,
    prior_group,
    terms_of,
    variances_of,
    weights_of,
)

_ONE = np.float32(1)


@compiled
@reorder_sums
def _threshold_errors(block: np.ndarray, votes: np.ndarray, work: np.ndarray) -> float:
    """Return the weight of the threshold units' errors, plus that of the rows where the surrogate differs."""
    odds, signs, weights, total = work[SCRATCH], block[SIGN], block[WEIGHT], np.float32(0)
    odds.fill(votes[-1])
    for unit in range(len(votes) - 1):
        outputs, vote = work[UNITS + 2 * unit], np.float32(votes[unit])
        for row in range(len(odds)):
            odds[row] += vote if outputs[row] >= 0 else -vote
    for row in range(len(odds)):
        total += weights[row] * np.float32((odds[row] > 0) != (signs[row] > 0))
        total += weights[row] * np.float32((odds[row] > 0) != (work[LOG_ODDS, row] > 0))
    return float(total)


@compiled
@reorder_sums
def _add_curvature(
    block: np.ndarray, lines: np.ndarray, unit: int, vote: float, work: np.ndarray, matrix: np.ndarray
) -> None:
    weights, error, row_curvature, scratch = block[WEIGHT], work[ERROR], work[SLOPE], work[SCRATCH]
    for row in range(len(error)):
        slope = sensitivity(work, unit, np.float32(vote), row)
        each = weights[row] * error[row] * (_ONE - error[row]) * slope * slope
        row_curvature[row] = (
            each if each > np.float32(1e-15) else np.float32(0)
        )  # Subnormal numbers are slow.
    for line in range(len(lines)):
        values = lines[line]
        for row in range(len(error)):
            scratch[row] = row_curvature[row] * values[row]
        add_matvec(lines[: line + 1], scratch, matrix[line])


@compiled
def _update_priors(unit: np.ndarray, factor: np.ndarray, precisions: np.ndarray, columns: int) -> None:
    """Apply MacKay's update: prior variance = sum of squared weights / number of well-determined weights."""
    terms, weights, variances = terms_of(unit), weights_of(unit), variances_of(unit)
    inverse_diagonal(factor, variances)
    for block in range(3):
        squares = determined = 0.0
        for term in range(len(terms)):
            if prior_group(terms[term], columns) == block:
                squares += weights[term] * weights[term]
                determined += 1 - variances[term] * precisions[term]
        if determined > 1e-6:
            unit[PRIOR_STDS + block] = min(max(math.sqrt(squares / determined), MIN_PRIOR_STD), MAX_PRIOR_STD)


@compiled
def neg_log_evidence(table: np.ndarray, units: np.ndarray, columns: int, updates_priors: np.bool) -> float:
    """Return the negative log evidence. With `updates_priors`, also refit each unit's priors afterwards.

    The flag is a NumPy bool because numba would compile the function once for each Python literal.
    """
    bounds, precisions, values = unpack(units, columns)
    work, total, widest = workspace(table, len(units)), 0.0, 0
    for place in range(len(units)):
        widest = max(widest, bounds[place + 1] - bounds[place])
    curvatures, votes = np.zeros((bounds[-1], widest)), values[bounds[-1] :]
    for index in range(len(values)):
        total += precisions[index] * values[index] * values[index] / 2
    for number in range(len(table)):
        block = table[number]
        total += forward(block, bounds, values, work) + _threshold_errors(block, votes, work) / 2
        for place in range(len(units)):
            start, end = bounds[place], bounds[place + 1]
            _add_curvature(block, block[start:end], place, votes[place], work, curvatures[start:end])
    for place in range(len(units)):
        matrix, own = curvatures[bounds[place] : bounds[place + 1]], precisions[bounds[place] :]
        for term in range(len(matrix)):
            matrix[term, term] += own[term] + 1e-6 * matrix[term, term]  # More than float32's rounding.
        factorise(matrix, len(matrix), 1 / MAX_PRIOR_STD**2)
        for term in range(len(matrix)):
            total += math.log(matrix[term, term] / math.sqrt(own[term]))
        if updates_priors:
            _update_priors(units[place], matrix, own, columns)
    return total
