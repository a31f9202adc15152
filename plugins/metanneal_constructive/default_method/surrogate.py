"""A smooth stand-in for one contest's threshold units, which has gradients.

A unit with sum z says m = z / sqrt(1 + z^2), and the log odds are
(bias + sum of vote * m) / sqrt(1 + pi/8 * sum of vote^2 * (1 - m^2)). The divisor discounts undecided
units, which keeps the stand-in close to the real network.

`values` holds all the units' weights, then their votes, then the bias. `bounds` says where each unit's
weights begin. Arithmetic over rows is float32, so its constants must be too.
"""

import math
from typing import Any

import numpy as np

from metanneal.parts import compiled, reorder_sums
from metanneal_constructive.default_method.samples import SIGN, WEIGHT
from metanneal_constructive.linalg import add_dots, combine

# The lines of a workspace. After them each unit has two: its m, and sqrt(1 - m^2).
ODDS, DISCOUNT, MISS, SLOPE, SCRATCH, UNITS = range(6)

_ZERO, _ONE, _TWO = np.float32(0), np.float32(1), np.float32(2)
_DOUBT = np.float32(math.pi / 8)
_FARTHEST, _SIXTEENTH = np.float32(24), np.float32(1 / 16)
_HALF, _THIRD, _FOURTH, _FIFTH, _SEVENTH = (np.float32(1 / each) for each in (2, 3, 4, 5, 7))


@reorder_sums
def _decay(size: Any) -> Any:
    """exp(-size), in arithmetic that vectorises."""
    part = min(size, _FARTHEST) * _SIXTEENTH
    growth = _ONE + part * (_ONE + part * _HALF * (_ONE + part * _THIRD * (_ONE + part * _FOURTH)))
    growth *= growth
    growth *= growth
    growth *= growth
    return _ONE / (growth * growth)


@reorder_sums
def _log1p(value: Any) -> Any:
    """From 0 to 1."""
    ratio = value / (_TWO + value)
    square = ratio * ratio
    return _TWO * ratio * (_ONE + square * (_THIRD + square * (_FIFTH + square * _SEVENTH)))


def workspace(table: np.ndarray, units: int) -> np.ndarray:
    return np.empty((UNITS + 2 * units, table.shape[2]), np.float32)


@compiled
@reorder_sums
def forward(block: np.ndarray, bounds: np.ndarray, values: np.ndarray, work: np.ndarray) -> float:
    """Fill the workspace for a block of rows, and return their log loss."""
    odds, discount, miss, bias = work[ODDS], work[DISCOUNT], work[MISS], np.float32(values[-1])
    for row in range(len(odds)):
        odds[row], discount[row] = bias, _ONE
    for unit in range(len(bounds) - 1):
        says, doubts, vote = (
            work[UNITS + 2 * unit],
            work[UNITS + 2 * unit + 1],
            np.float32(values[bounds[-1] + unit]),
        )
        combine(block[bounds[unit] : bounds[unit + 1]], values[bounds[unit] :], says)
        for row in range(len(odds)):
            doubts[row] = doubt = _ONE / np.sqrt(_ONE + says[row] * says[row])
            says[row] = said = says[row] * doubt
            odds[row] += vote * said
            discount[row] += _DOUBT * vote * vote * doubt * doubt
    loss, signs, weights = _ZERO, block[SIGN], block[WEIGHT]
    for row in range(len(odds)):
        discount[row] = factor = _ONE / np.sqrt(discount[row])
        odds[row] = log_odds = odds[row] * factor
        margin = log_odds * signs[row]
        decay = _decay(abs(margin))
        miss[row] = (decay if margin > _ZERO else _ONE) / (_ONE + decay)
        loss += weights[row] * (_log1p(decay) + max(-margin, _ZERO))
    return float(loss)


@reorder_sums
def sensitivity(work: np.ndarray, unit: int, vote: Any, row: int) -> Any:
    """The slope of the log odds with respect to a unit's sum."""
    said, doubt, discount = work[UNITS + 2 * unit, row], work[UNITS + 2 * unit + 1, row], work[DISCOUNT, row]
    return (
        vote * doubt * doubt * doubt * discount * (_ONE + _DOUBT * vote * said * work[ODDS, row] * discount)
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
    """The log loss plus the Gaussian priors' penalty. It fills `gradient`."""
    total = 0.0
    for index in range(len(values)):
        gradient[index] = precisions[index] * values[index]
        total += gradient[index] * values[index] / 2
    odds, discount, miss, slope, scratch = work[ODDS], work[DISCOUNT], work[MISS], work[SLOPE], work[SCRATCH]
    for number in range(len(table)):
        block = table[number]
        total += forward(block, bounds, values, work)
        signs, weights, for_bias = block[SIGN], block[WEIGHT], _ZERO
        for row in range(len(slope)):
            slope[row] = each = -signs[row] * weights[row] * miss[row]
            for_bias += each * discount[row]
        gradient[-1] += for_bias
        for unit in range(len(bounds) - 1):
            says, doubts = work[UNITS + 2 * unit], work[UNITS + 2 * unit + 1]
            vote, for_vote = np.float32(values[bounds[-1] + unit]), _ZERO
            for row in range(len(slope)):
                through_discount = _DOUBT * vote * doubts[row] * doubts[row] * odds[row] * discount[row]
                for_vote += slope[row] * discount[row] * (says[row] - through_discount)
                scratch[row] = slope[row] * sensitivity(work, unit, vote, row)
            gradient[bounds[-1] + unit] += for_vote
            add_dots(block[bounds[unit] : bounds[unit + 1]], scratch, gradient[bounds[unit] :])
    return total
