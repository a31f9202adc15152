"""Counts the bits that a state's constants take in C, as `FixedPointNetwork` packs them.

The code is free up to 400 bytes. A network that needs nearly every feature of the C export has a little more,
and pays for that out of its budget, so that its whole flash stays within `max_bytes` + 400.
"""

from typing import NamedTuple

import numpy as np

from metanneal.parts import compiled
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.layout import EXTRA_BIAS_BITS, FIRST, NO_INPUT, OUTPUTS, SECOND

NUMBER, FLAG, SIGN = range(3)
"""The kinds of input: a number, one category of a column, or a column of two categories."""
_LEAST_SHIFT_BITS = 8
_FREE_CODE = 400
# Upper bounds on the bytes of code for each feature, fitted to random networks built for a Cortex-M0 with -Os.
_BASE_CODE, _NUMBER_CODE, _FLAG_CODE, _SIGN_CODE, _MIXED_KINDS_CODE = 209, 52, 35, 15, 27
_PRODUCT_CODE, _HIDDEN_CODE, _SEVERAL_OUTPUTS_CODE, _REGRESSION_CODE = 53, 63, 44, 61
_LONG_OFFSETS_CODE, _SHORT_OFFSETS = 28, 56
"""Each time that the values outgrow this many, up to twice, addressing them takes longer instructions."""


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
    marker_code: int
    """The bytes of code that turn a logger's markers into missing values."""

    @compiled
    def bits(self, state: np.ndarray) -> int:
        """It is an upper bound: a layer whose values happen to need fewer bits is packed in fewer."""
        is_used, products = np.zeros(len(self.kinds), np.bool_), 0
        for term in range(1, layout.term_count(state) + 1):
            is_used[int(state[FIRST, term])] = True
            products += int(state[SECOND, term] != NO_INPUT)
        inputs = layout.term_count(state) - products
        input_bits, input_code = self.input_sizes(is_used)
        total = self.output_bits + input_bits + 2 * products * bit_length(max(inputs - 1, 0))
        for row in range(OUTPUTS, layout.end_row(state)):
            total += layout.row_length(state, row) * layout.row_bits(state, row) + EXTRA_BIAS_BITS
        code = input_code + self.marker_code + self.layer_code(state, products)
        return total + 8 * max(code - _FREE_CODE, 0)

    def layer_code(self, state: np.ndarray, products: int) -> int:
        units, outputs = layout.unit_count(state), layout.output_count(state)
        return (
            _PRODUCT_CODE * (products > 0)
            + _HIDDEN_CODE * (units > 0)
            + _SEVERAL_OUTPUTS_CODE * (outputs > 1)
            + _REGRESSION_CODE * (self.output_bits > 0)
            + _LONG_OFFSETS_CODE * min((layout.term_count(state) + units + outputs - 1) // _SHORT_OFFSETS, 2)
        )

    def input_sizes(self, is_used: np.ndarray) -> tuple[int, int]:
        """The bits of the inputs' constants, and the bytes of the code that reads them."""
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
        signs = inputs - numbers - flags
        kinds = int(numbers > 0) + int(flags > 0) + int(signs > 0)
        total = inputs * (bit_length(max(most_gap - least_gap, 0)) + max(kinds - 1, 0))
        if numbers:
            total += _LEAST_SHIFT_BITS + numbers * (bit_length(most_shift - least_shift) + offset_bits)
        code = _BASE_CODE + _NUMBER_CODE * (numbers > 0) + _FLAG_CODE * (flags > 0) + _SIGN_CODE * (signs > 0)
        return total + flags * bit_length(most_code), code + _MIXED_KINDS_CODE * (kinds > 1)
