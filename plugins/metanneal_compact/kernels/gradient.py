"""The gradient of the loss and the ridge's penalty, on one block of rows."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import add_matvec, not_inlined, simd, vecmat
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.forward import Forward
from metanneal_compact.kernels.layout import OUTPUTS
from metanneal_compact.kernels.losses import Loss

_TINY_NORM = 1e-3


class Gradient(NamedTuple):
    forward: Forward
    loss: Loss
    ridge: float
    values: np.ndarray
    """Shaped like a state."""
    outgoing: np.ndarray
    """Room for one unit's weights to the outputs."""

    def clear(self, state: np.ndarray) -> None:
        for row in range(OUTPUTS, layout.end_row(state)):
            for column in range(layout.row_length(state, row)):
                self.values[row, column] = 0

    @not_inlined
    def add_loss(self, state: np.ndarray, block: int) -> None:
        forward, units = self.forward, layout.unit_count(state)
        forward.run(state, block, 0)
        terms = forward.terms[0, : layout.term_count(state) + 1]
        hidden, slopes = forward.hidden[0], forward.outputs[0]
        self.loss.to_slopes(block, slopes, layout.gain_of(state))
        for output in range(len(slopes)):
            add_matvec(hidden[: units + 1] if units else terms, slopes[output], self.values[OUTPUTS + output])
        sums = forward.sums[0]
        for unit in range(1, units + 1):
            for output in range(len(slopes)):
                self.outgoing[output] = state[OUTPUTS + output, unit]
            vecmat(slopes, self.outgoing, sums[0])
            for at in range(0, sums.shape[1], simd.WIDTH):
                simd.store(
                    sums, 0, at, simd.if_above(simd.load(sums, unit, at), 0.0, simd.load(sums, 0, at), 0.0)
                )
            add_matvec(terms, sums[0], self.values[layout.first_unit(state) + unit - 1])

    def add_penalty(self, state: np.ndarray, share: float) -> None:
        strength = share * self.ridge * layout.gain_of(state)
        for row in range(layout.first_layer(state), layout.end_row(state)):
            incoming = layout.incoming_norm(state, row) + _TINY_NORM
            outgoing = layout.outgoing_norm(state, row) + _TINY_NORM
            factor = np.float32(strength * outgoing / incoming)
            for column in range(1, layout.term_count(state) + 1):
                self.values[row, column] += factor * state[row, column]
            if layout.unit_count(state):
                unit = 1 + row - layout.first_unit(state)
                for output in range(OUTPUTS, layout.first_unit(state)):
                    self.values[output, unit] += strength * incoming / outgoing * state[output, unit]
