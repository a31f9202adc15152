"""The loss of a block of rows: cross-entropy, or half the squared error."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import not_inlined, simd

_LOG_2 = 0.6931471805599453


def larger(first: simd.Vector, second: simd.Vector) -> simd.Vector:
    return simd.if_above(first, second, first, second)


def _exp(values: simd.Vector) -> simd.Vector:
    """exp of values up to 0, to about 1e-4."""
    x = larger(values, -24.0) * (1 / 32)
    power = 1.0 + x * (1.0 + x * (0.5 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(5):
        power = power * power
    return power


def _log_up_to_2(values: simd.Vector) -> simd.Vector:
    ratio = (values - 1.0) / (values + 1.0)
    square = ratio * ratio
    return ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))


def _log(values: simd.Vector) -> simd.Vector:
    """log of values from 1 to 2**16."""
    halvings = simd.filled(0.0)
    for bits in (8, 4, 2, 1):
        halvings = simd.if_above(values, 2.0**bits, halvings + bits, halvings)
        values = simd.if_above(values, 2.0**bits, values * 0.5**bits, values)
    return _log_up_to_2(values) + halvings * _LOG_2


class Loss(NamedTuple):
    targets: np.ndarray
    """(blocks, outputs, rows): 1 for a row's class and else 0, or a regression's scaled targets."""
    weights: np.ndarray
    """(blocks, rows). The rows that pad the last block weigh 0."""
    is_regression: int

    @not_inlined
    def of_block(self, block: int, outputs: np.ndarray, gain: float) -> float:
        targets, total = self.targets[block], simd.filled(0.0)
        for at in range(0, outputs.shape[1], simd.WIDTH):
            if self.is_regression:
                losses = simd.filled(0.0)
                for line in range(len(targets)):
                    residual = simd.load(outputs, line, at) * gain - simd.load(targets, line, at)
                    losses = losses + 0.5 * residual * residual
            elif len(targets) == 1:
                score = simd.load(outputs, 0, at) * gain
                top = larger(score, 0.0)
                losses = top - simd.load(targets, 0, at) * score + _log_up_to_2(1.0 + _exp(score - 2.0 * top))
            else:
                top, odds, right = _largest(outputs, at), simd.filled(0.0), simd.filled(0.0)
                for line in range(len(targets)):
                    score = (simd.load(outputs, line, at) - top) * gain
                    odds, right = odds + _exp(score), right + simd.load(targets, line, at) * score
                losses = _log(odds) - right
            total = total + losses * simd.load(self.weights, block, at)
        return simd.total(total)

    def to_slopes(self, block: int, outputs: np.ndarray, gain: float) -> None:
        """Overwrite each output with the derivative of the loss with respect to it."""
        targets = self.targets[block]
        for at in range(0, outputs.shape[1], simd.WIDTH):
            if self.is_regression:
                factor = simd.filled(gain)
            elif len(targets) == 1:
                score = simd.load(outputs, 0, at) * gain
                decay = _exp(score - 2.0 * larger(score, 0.0))
                simd.store(outputs, 0, at, simd.if_above(score, 0.0, 1.0, decay))
                factor = 1.0 / (1.0 + decay)
            else:
                top, total = _largest(outputs, at), simd.filled(0.0)
                for line in range(len(targets)):
                    odds = _exp((simd.load(outputs, line, at) - top) * gain)
                    simd.store(outputs, line, at, odds)
                    total = total + odds
                factor = 1.0 / total
            weight = simd.load(self.weights, block, at) * gain
            for line in range(len(targets)):
                error = simd.load(outputs, line, at) * factor - simd.load(targets, line, at)
                simd.store(outputs, line, at, error * weight)


def _largest(outputs: np.ndarray, at: int) -> simd.Vector:
    top = simd.load(outputs, 0, at)
    for line in range(1, len(outputs)):
        top = larger(top, simd.load(outputs, line, at))
    return top
