"""The forward pass on one block of rows. It computes in float32, and leaves out the rounding between layers."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled, simd, vecmat
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.layout import FIRST, LEVEL_STEP, NO_INPUT, OUTPUTS, SECOND, ZERO_LEVEL
from metanneal_compact.kernels.losses import larger


class Forward(NamedTuple):
    """The values of a network on some blocks of rows, each block in a slot. Line 0 is 1, for the biases."""

    inputs: np.ndarray
    """(blocks, candidate inputs, rows)."""
    terms: np.ndarray
    sums: np.ndarray
    hidden: np.ndarray
    outputs: np.ndarray

    def term_value(self, state: np.ndarray, term: int, block: int, at: int) -> simd.Vector:
        value = simd.load(self.inputs[block], int(state[FIRST, term]), at)
        if state[SECOND, term] == NO_INPUT:
            return value
        if layout.is_threshold(state, term):
            level = (float(state[SECOND, term]) - ZERO_LEVEL - 0.125) * LEVEL_STEP
            return simd.if_above(value, level, 1.0, -1.0)
        return 0.5 * value * simd.load(self.inputs[block], int(state[SECOND, term]), at)

    @compiled
    def run(self, state: np.ndarray, block: int, slot: int) -> None:
        terms, sums, hidden = self.terms[slot], self.sums[slot], self.hidden[slot]
        count, units = layout.term_count(state) + 1, layout.unit_count(state)
        for term in range(1, count):
            for at in range(0, terms.shape[1], simd.WIDTH):
                simd.store(terms, term, at, self.term_value(state, term, block, at))
        for unit in range(1, units + 1):
            vecmat(terms[:count], state[layout.first_unit(state) + unit - 1], sums[unit])
            for at in range(0, terms.shape[1], simd.WIDTH):
                simd.store(hidden, unit, at, larger(simd.load(sums, unit, at), 0.0))
        sources = hidden[: units + 1] if units else terms[:count]
        for output in range(layout.output_count(state)):
            vecmat(sources, state[OUTPUTS + output], self.outputs[slot, output])


def new_forward(inputs: np.ndarray, state: np.ndarray, slots: int) -> Forward:
    """Make room for any network that fits in `state`."""
    rows, units = inputs.shape[2], len(state) - layout.first_unit(state)
    terms, sums, hidden, outputs = (
        simd.aligned_zeros(slots * lines, rows).reshape(slots, lines, rows)
        for lines in (state.shape[1], units + 1, units + 1, layout.output_count(state))
    )
    terms[:, 0] = hidden[:, 0] = 1
    return Forward(inputs, terms, sums, hidden, outputs)
