"""Counts the bits that a state's constants take in C, as `FixedPointNetwork` packs them."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.layout import EXTRA_BIAS_BITS, FIRST, NO_INPUT, OUTPUTS, SECOND

NUMBER, FLAG = 0, 1
_LEAST_SHIFT_BITS = 8


def bit_length(value: int) -> int:
    bits = 0
    while value >> bits:
        bits += 1
    return bits


class Sizes(NamedTuple):
    """What each candidate input needs stored, and the budget."""

    positions: np.ndarray
    kinds: np.ndarray
    codes: np.ndarray
    shifts: np.ndarray
    offset_bits: np.ndarray
    output_bits: int
    """The bits that scale a regression's outputs."""
    max_bits: int

    @compiled
    def bits(self, state: np.ndarray) -> int:
        """It is an upper bound: a layer whose values happen to need fewer bits is packed in fewer."""
        is_used, products = np.zeros(len(self.kinds), np.bool_), 0
        for term in range(1, layout.term_count(state) + 1):
            is_used[int(state[FIRST, term])] = True
            products += int(state[SECOND, term] != NO_INPUT)
        inputs = layout.term_count(state) - products
        total = self.output_bits + self.input_bits(is_used) + 2 * products * bit_length(max(inputs - 1, 0))
        for row in range(OUTPUTS, layout.end_row(state)):
            total += layout.row_length(state, row) * layout.row_bits(state, row) + EXTRA_BIAS_BITS
        return total

    def input_bits(self, is_used: np.ndarray) -> int:
        inputs = numbers = flags = most_gap = most_code = offset_bits = 0
        position, least_gap, least_shift, most_shift = -1, 1, 1000, -1000
        for at in range(len(is_used)):
            if is_used[at]:
                gap, position, inputs = (
                    int(self.positions[at]) - position,
                    int(self.positions[at]),
                    inputs + 1,
                )
                least_gap, most_gap = min(least_gap, gap), max(most_gap, gap)
                if self.kinds[at] == NUMBER:
                    numbers, offset_bits = numbers + 1, max(offset_bits, self.offset_bits[at])
                    least_shift, most_shift = (
                        min(least_shift, self.shifts[at]),
                        max(most_shift, self.shifts[at]),
                    )
                elif self.kinds[at] == FLAG:
                    flags, most_code = flags + 1, max(most_code, self.codes[at])
        kinds = int(numbers > 0) + int(flags > 0) + int(inputs > numbers + flags)
        total = inputs * (bit_length(max(most_gap - least_gap, 0)) + max(kinds - 1, 0))
        if numbers:
            total += _LEAST_SHIFT_BITS + numbers * (bit_length(most_shift - least_shift) + offset_bits)
        return total + flags * bit_length(most_code)
