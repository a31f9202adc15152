"""A differentiable surrogate for the threshold units of one pair of classes.

A unit with sum z outputs m = z / sqrt(1 + z^2), and the log odds are
(bias + sum of vote * m) / sqrt(1 + pi/8 * sum of vote^2 * (1 - m^2)). The divisor discounts units that are
near their boundary, which keeps the surrogate close to the real network. A vote is a unit's output weight.

`values` holds all the units' weights, then their votes, then the bias. `bounds` says where each unit's
weights begin. Arithmetic over rows is float32, so its constants must be too.
"""

import math
from typing import Any

import numpy as np

from metanneal.parts import add_matvec, compiled, reorder_sums, vecmat
from metanneal_constructive.default_method.samples import SIGN, WEIGHT

# The lines of a workspace. ERROR is the probability of the wrong class.
# From UNITS on, each unit has two lines: its output m, and its softness sqrt(1 - m^2).
LOG_ODDS, DISCOUNT, ERROR, SLOPE, SCRATCH, UNITS = range(6)

_ZERO, _ONE, _TWO = np.float32(0), np.float32(1), np.float32(2)
_PROBIT_SCALE = np.float32(math.pi / 8)
_MAX_EXPONENT, _SIXTEENTH = np.float32(24), np.float32(1 / 16)
_HALF, _THIRD, _FOURTH, _FIFTH, _SEVENTH = (np.float32(1 / each) for each in (2, 3, 4, 5, 7))


@reorder_sums
def _exp_negative(size: Any) -> Any:
    """Approximate exp(-size) with arithmetic that vectorises."""
    part = min(size, _MAX_EXPONENT) * _SIXTEENTH
    growth = _ONE + part * (_ONE + part * _HALF * (_ONE + part * _THIRD * (_ONE + part * _FOURTH)))
    growth *= growth
    growth *= growth
    growth *= growth
    return _ONE / (growth * growth)


@reorder_sums
def _log1p(value: Any) -> Any:
    """Approximate log(1 + value), for a value from 0 to 1."""
    ratio = value / (_TWO + value)
    square = ratio * ratio
    return _TWO * ratio * (_ONE + square * (_THIRD + square * (_FIFTH + square * _SEVENTH)))


def workspace(table: np.ndarray, units: int) -> np.ndarray:
    return np.empty((UNITS + 2 * units, table.shape[2]), np.float32)


@compiled
@reorder_sums
def forward(block: np.ndarray, bounds: np.ndarray, values: np.ndarray, work: np.ndarray) -> float:
    """Fill the workspace for a block of rows, and return their log loss."""
    odds, discount, error, bias = work[LOG_ODDS], work[DISCOUNT], work[ERROR], np.float32(values[-1])
    for row in range(len(odds)):
        odds[row], discount[row] = bias, _ONE
    for unit in range(len(bounds) - 1):
        outputs, softnesses, vote = (
            work[UNITS + 2 * unit],
            work[UNITS + 2 * unit + 1],
            np.float32(values[bounds[-1] + unit]),
        )
        vecmat(block[bounds[unit] : bounds[unit + 1]], values[bounds[unit] :], outputs)
        for row in range(len(odds)):
            softnesses[row] = softness = _ONE / np.sqrt(_ONE + outputs[row] * outputs[row])
            outputs[row] = output = outputs[row] * softness
            odds[row] += vote * output
            discount[row] += _PROBIT_SCALE * vote * vote * softness * softness
    loss, signs, weights = _ZERO, block[SIGN], block[WEIGHT]
    for row in range(len(odds)):
        discount[row] = factor = _ONE / np.sqrt(discount[row])
        odds[row] = log_odds = odds[row] * factor
        margin = log_odds * signs[row]
        decay = _exp_negative(abs(margin))
        error[row] = (decay if margin > _ZERO else _ONE) / (_ONE + decay)
        loss += weights[row] * (_log1p(decay) + max(-margin, _ZERO))
    return float(loss)


@reorder_sums
def sensitivity(work: np.ndarray, unit: int, vote: Any, row: int) -> Any:
    """Return the derivative of the log odds with respect to a unit's sum."""
    output, softness, discount = (
        work[UNITS + 2 * unit, row],
        work[UNITS + 2 * unit + 1, row],
        work[DISCOUNT, row],
    )
    return (
        vote
        * softness
        * softness
        * softness
        * discount
        * (_ONE + _PROBIT_SCALE * vote * output * work[LOG_ODDS, row] * discount)
    )


@compiled
@reorder_sums
def objective(
    table: np.ndarray,
    bounds: np.ndarray,
    precisions: np.ndarray,
    values: np.ndarray,
    gradient: np.ndarray,
    work: np.ndarray,
) -> float:
    """Return the log loss plus the penalty of the Gaussian priors, and fill `gradient`."""
    total = 0.0
    for index in range(len(values)):
        gradient[index] = precisions[index] * values[index]
        total += gradient[index] * values[index] / 2
    odds, discount, error, slope, scratch = (
        work[LOG_ODDS],
        work[DISCOUNT],
        work[ERROR],
        work[SLOPE],
        work[SCRATCH],
    )
    for number in range(len(table)):
        block = table[number]
        total += forward(block, bounds, values, work)
        signs, weights, bias_gradient = block[SIGN], block[WEIGHT], _ZERO
        for row in range(len(slope)):
            slope[row] = each = -signs[row] * weights[row] * error[row]
            bias_gradient += each * discount[row]
        gradient[-1] += bias_gradient
        for unit in range(len(bounds) - 1):
            outputs, softnesses = work[UNITS + 2 * unit], work[UNITS + 2 * unit + 1]
            vote, vote_gradient = np.float32(values[bounds[-1] + unit]), _ZERO
            for row in range(len(slope)):
                through_discount = (
                    _PROBIT_SCALE * vote * softnesses[row] * softnesses[row] * odds[row] * discount[row]
                )
                vote_gradient += slope[row] * discount[row] * (outputs[row] - through_discount)
                scratch[row] = slope[row] * sensitivity(work, unit, vote, row)
            gradient[bounds[-1] + unit] += vote_gradient
            add_matvec(block[bounds[unit] : bounds[unit + 1]], scratch, gradient[bounds[unit] :])
    return total
