"""The nats that describe a contest's labels and its units' weights, by Laplace's approximation."""

import math

import numpy as np

from metanneal.parts import compiled, reorder_sums
from metanneal_constructive.default_method.lbfgs import unpack
from metanneal_constructive.default_method.samples import SIGN, WEIGHT
from metanneal_constructive.default_method.surrogate import (
    MISS,
    ODDS,
    SCRATCH,
    SLOPE,
    UNITS,
    forward,
    sensitivity,
    workspace,
)
from metanneal_constructive.linalg import add_dots, factorise, inverse_diagonal
from metanneal_constructive.state.layout import (
    LEAST_SPREAD,
    MOST_SPREAD,
    SPREADS,
    block_of,
    terms_of,
    variances_of,
    weights_of,
)

_ONE = np.float32(1)


@compiled
@reorder_sums
def _slips(block: np.ndarray, votes: np.ndarray, work: np.ndarray) -> float:
    """The weight of the threshold network's errors, plus that of the rows on which the stand-in differs."""
    odds, signs, weights, total = work[SCRATCH], block[SIGN], block[WEIGHT], np.float32(0)
    odds.fill(votes[-1])
    for unit in range(len(votes) - 1):
        says, vote = work[UNITS + 2 * unit], np.float32(votes[unit])
        for row in range(len(odds)):
            odds[row] += vote if says[row] >= 0 else -vote
    for row in range(len(odds)):
        total += weights[row] * np.float32((odds[row] > 0) != (signs[row] > 0))
        total += weights[row] * np.float32((odds[row] > 0) != (work[ODDS, row] > 0))
    return float(total)


@compiled
@reorder_sums
def _add_curvature(
    block: np.ndarray, lines: np.ndarray, unit: int, vote: float, work: np.ndarray, matrix: np.ndarray
) -> None:
    weights, miss, stiffness, scratch = block[WEIGHT], work[MISS], work[SLOPE], work[SCRATCH]
    for row in range(len(miss)):
        slope = sensitivity(work, unit, np.float32(vote), row)
        each = weights[row] * miss[row] * (_ONE - miss[row]) * slope * slope
        stiffness[row] = each if each > np.float32(1e-15) else np.float32(0)  # Subnormal numbers are slow.
    for line in range(len(lines)):
        values = lines[line]
        for row in range(len(miss)):
            scratch[row] = stiffness[row] * values[row]
        add_dots(lines[: line + 1], scratch, matrix[line])


@compiled
def _adapt_spreads(unit: np.ndarray, factor: np.ndarray, precisions: np.ndarray, columns: int) -> None:
    """MacKay's update: the squared weights over the number of them that the data determine."""
    terms, weights, variances = terms_of(unit), weights_of(unit), variances_of(unit)
    inverse_diagonal(factor, variances)
    for block in range(3):
        squares = determined = 0.0
        for term in range(len(terms)):
            if block_of(terms[term], columns) == block:
                squares += weights[term] * weights[term]
                determined += 1 - variances[term] * precisions[term]
        if determined > 1e-6:
            unit[SPREADS + block] = min(max(math.sqrt(squares / determined), LEAST_SPREAD), MOST_SPREAD)


@compiled
def misfit(table: np.ndarray, units: np.ndarray, columns: int, adapts: np.bool) -> float:
    """With `adapts`, it then fits each unit's priors to its weights. A plain bool would compile it twice."""
    bounds, precisions, values = unpack(units, columns)
    work, total, widest = workspace(table, len(units)), 0.0, 0
    for place in range(len(units)):
        widest = max(widest, bounds[place + 1] - bounds[place])
    curvatures, votes = np.zeros((bounds[-1], widest)), values[bounds[-1] :]
    for index in range(len(values)):
        total += precisions[index] * values[index] * values[index] / 2
    for number in range(len(table)):
        block = table[number]
        total += forward(block, bounds, values, work) + _slips(block, votes, work) / 2
        for place in range(len(units)):
            start, end = bounds[place], bounds[place + 1]
            _add_curvature(block, block[start:end], place, votes[place], work, curvatures[start:end])
    for place in range(len(units)):
        matrix, own = curvatures[bounds[place] : bounds[place + 1]], precisions[bounds[place] :]
        for term in range(len(matrix)):
            matrix[term, term] += own[term] + 1e-6 * matrix[term, term]  # More than float32's rounding.
        factorise(matrix, len(matrix), 1 / MOST_SPREAD**2)
        for term in range(len(matrix)):
            total += math.log(matrix[term, term] / math.sqrt(own[term]))
        if adapts:
            _adapt_spreads(units[place], matrix, own, columns)
    return total
