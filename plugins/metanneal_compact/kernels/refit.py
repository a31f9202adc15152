"""Refits a network after its structure has changed, and puts its weights back on their grids.

Adam trains the weights as real numbers. Then it goes on while they are fixed to the grid one after another, so
that those still free make up for the rounding of the others.
"""

import math
from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled, not_inlined, reorder_sums
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.forward import new_forward
from metanneal_compact.kernels.gradient import Gradient
from metanneal_compact.kernels.layout import OUTPUTS
from metanneal_compact.kernels.losses import Loss
from metanneal_compact.kernels.scaling import fill_grids

_MOMENTUM, _ROUNDING_MOMENTUM, _MEMORY = 0.85, 0.6, 0.97
_ROUNDING_RATE = 0.03
"""For 4 bits. It grows with the grid's step, or weights could not reach the next point of a coarse grid."""
_WEIGHTS_FIXED_BY = 0.9
"""The share of the rounding's iterations after which only the biases are free."""


class Refit(NamedTuple):
    gradient: Gradient
    means: np.ndarray
    squares: np.ndarray
    is_free: np.ndarray

    @compiled
    def run(
        self, state: np.ndarray, iterations: int, rate: float, rounding: int, block: int, keeps_hidden: int
    ) -> None:
        """Train for `iterations`, starting at `block`, and then round over `rounding` more, if any.

        With `keeps_hidden`, the hidden weights that are on their grid stay as they are.
        """
        for row in range(OUTPUTS, layout.end_row(state)):
            is_kept, bits = keeps_hidden and row >= layout.first_unit(state), layout.row_bits(state, row)
            for column in range(layout.row_length(state, row)):
                self.is_free[row, column] = (
                    not is_kept or state[row, column] % layout.grid_step(bits, column) != 0
                )
        self.descend(state, iterations, rate, block, 0)
        if rounding:
            fill_grids(state, keeps_hidden == 0, self.gradient.loss.is_regression)
            self.descend(state, rounding, _ROUNDING_RATE, block + iterations, 1)

    @not_inlined
    def descend(self, state: np.ndarray, iterations: int, rate: float, block: int, rounds: int) -> None:
        gradient, blocks = self.gradient, len(self.gradient.loss.weights)
        momentum, last_rate = (_ROUNDING_MOMENTUM, 0.3) if rounds else (_MOMENTUM, 0.05)
        for row in range(OUTPUTS, layout.end_row(state)):
            for column in range(layout.row_length(state, row)):
                self.means[row, column] = self.squares[row, column] = 0
        for done in range(1, iterations + 1):
            gradient.clear(state)
            gradient.add_loss(state, (block + done) % blocks)
            gradient.add_penalty(state, 1 / blocks)
            progress = done / iterations
            size = rate * min(done / 4, 1 + last_rate - progress)
            size *= math.sqrt(1 - _MEMORY**done) / (1 - momentum**done)
            for row in range(OUTPUTS, layout.end_row(state)):
                weights, bits = state[row, : layout.row_length(state, row)], layout.row_bits(state, row)
                self.adam_step(weights, row, size * 1.75 ** (4.0 - bits) if rounds else size, momentum)
                if rounds:
                    _fix_nearest(weights[1:], self.is_free[row, 1:], 1, bits, progress / _WEIGHTS_FIXED_BY)
                    _fix_nearest(weights[:1], self.is_free[row], 0, bits, 1.0 * (done == iterations))

    @reorder_sums
    def adam_step(self, weights: np.ndarray, row: int, rate: float, momentum: float) -> None:
        slopes, is_free = self.gradient.values[row], self.is_free[row]
        means, squares = self.means[row], self.squares[row]
        size, new_mean, new_square = np.float32(rate), np.float32(1 - momentum), np.float32(1 - _MEMORY)
        for at in range(len(weights)):
            means[at] += new_mean * (slopes[at] - means[at])
            squares[at] += new_square * (slopes[at] * slopes[at] + np.float32(1e-12) - squares[at])
            weights[at] -= size * is_free[at] * means[at] / np.sqrt(squares[at])


@reorder_sums
def _fix_nearest(weights: np.ndarray, is_free: np.ndarray, column: int, bits: int, progress: float) -> None:
    """Clip the weights to the grid's range, and fix those near a grid point. At a `progress` of 1 all are near."""
    step, low = np.float32(layout.grid_step(bits, column)), np.float32(-layout.grid_range(column))
    high, reach = -low - step, np.float32(0.501 * progress) * step
    for at in range(len(weights)):
        clipped = min(max(weights[at], low), high)
        nearest = np.floor(clipped / step + np.float32(0.5)) * step
        is_near = abs(nearest - clipped) < reach
        weights[at] = nearest if is_near else clipped
        is_free[at] = np.float32(0) if is_near else is_free[at]


def new_refit(inputs: np.ndarray, loss: Loss, ridge: float, state: np.ndarray) -> Refit:
    values, *others = (np.zeros_like(state) for _ in range(4))
    outgoing = np.zeros(layout.output_count(state), np.float32)
    return Refit(Gradient(new_forward(inputs, state, 1), loss, float(ridge), values, outgoing), *others)
