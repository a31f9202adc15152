"""Counts the bits that a state's constants take in C, packed or plain, and the instructions of a prediction.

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
_LEAST_SHIFT_BITS = _LEVEL_BITS = 8
_FREE_CODE = 400
# Upper bounds on the bytes of code for each feature, fitted to random networks built for a Cortex-M0 with -Os.
_BASE_CODE, _NUMBER_CODE, _FLAG_CODE, _SIGN_CODE, _MIXED_KINDS_CODE = 209, 56, 35, 15, 27
_PRODUCT_CODE, _HIDDEN_CODE, _SEVERAL_OUTPUTS_CODE, _REGRESSION_CODE = 53, 63, 44, 61
_LONG_OFFSETS_CODE, _SHORT_OFFSETS = 28, 56
"""Each time that the values outgrow this many, up to twice, addressing them takes longer instructions."""
NO_LIMIT = 2**40
# Upper bounds on instructions, fitted in the same way. Each has a figure for packed constants, and one for plain.
_BASE_INSTRUCTIONS, _INPUT_INSTRUCTIONS, _DERIVED_TERM_INSTRUCTIONS = (40, 16), (130, 43), (64, 20)
_MIXED_KINDS_INSTRUCTIONS, _LONG_OFFSET_INSTRUCTIONS = (8, 14), (8, 6)
"""For each input, if they are of several kinds, or if an offset takes over a byte."""
_UNIT_INSTRUCTIONS, _CLASS_INSTRUCTIONS, _REGRESSION_INSTRUCTIONS = (26, 15), (12, 9), (175, 125)
_WEIGHT_INSTRUCTIONS, _LOOPED_WEIGHT_INSTRUCTIONS = (43.0, 5.2), (46.0, 9.0)
_MARGIN = 1.03
_LONGEST_UNROLLED = 32
"""The C export gives a plain unit with up to so many weights no loop, and so more code."""
_PLAIN_CODE, _UNROLLED_WEIGHT_CODE, _THRESHOLD_CODE = -60, 10, 60


def bit_length(value: int) -> int:
    bits = 0
    while value >> bits:
        bits += 1
    return bits


def _stored(bits: int, is_plain: int) -> int:
    """The room for a field. A plain one takes whole bytes."""
    return (bits + 7) // 8 * 8 if is_plain else bits


def _unrolled(weights: int) -> int:
    """How many multiplications the code of a plain unit has."""
    return weights if weights <= _LONGEST_UNROLLED else 4 + weights % 4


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
    features: np.ndarray
    """For each feature of a window, the numbers that are stored of it. A table's inputs have none."""
    reading_work: np.ndarray
    """For each input, the instructions that get its raw value."""
    max_instructions: int

    def most_instructions(self, state: np.ndarray) -> int:
        """The bound on a prediction's instructions, in the layout that the state gets."""
        is_used = np.isin(np.arange(len(self.kinds)), state[FIRST, 1 : layout.term_count(state) + 1])
        return self.instructions(state, is_used, self.measured(state)[1])

    def bits(self, state: np.ndarray) -> int:
        return self.measured(state)[0]

    @compiled
    def measured(self, state: np.ndarray) -> tuple[int, int]:
        """The bits, and 1 if the constants must be plain to be fast enough. What is too slow even so never fits.

        They are an upper bound: a layer whose values happen to need fewer bits is packed in fewer.
        """
        is_used, products, thresholds = np.zeros(len(self.kinds), np.bool_), 0, 0
        for term in range(1, layout.term_count(state) + 1):
            is_used[int(state[FIRST, term])] = True
            products += int(state[SECOND, term] > NO_INPUT)
            thresholds += int(layout.is_threshold(state, term))
        inputs = layout.term_count(state) - products - thresholds
        is_plain = int(self.instructions(state, is_used, 0) > self.max_instructions)
        input_bits, input_code = self.input_sizes(is_used, is_plain)
        total = input_bits + _LEVEL_BITS * thresholds
        total += (2 * products + thresholds) * _stored(bit_length(max(inputs - 1, 0)), is_plain)
        total += 8 + 32 * layout.output_count(state) if is_plain and self.output_bits else self.output_bits
        for row in range(OUTPUTS, layout.end_row(state)):
            bits, weights = layout.row_bits(state, row), layout.row_length(state, row) - 1
            total += weights * (8 if is_plain else bits) + _stored(bits + EXTRA_BIAS_BITS, is_plain)
        code = input_code + self.marker_code + self.layer_code(state, products)
        if is_plain:
            unrolled = _unrolled(layout.term_count(state)) + _unrolled(layout.unit_count(state))
            code += _PLAIN_CODE + _UNROLLED_WEIGHT_CODE * unrolled
        code += _THRESHOLD_CODE * (thresholds > 0)
        if is_plain and self.instructions(state, is_used, 1) > self.max_instructions:
            total += self.max_bits
        return total + 8 * max(code - _FREE_CODE, 0), is_plain

    def instructions(self, state: np.ndarray, is_used: np.ndarray, is_plain: int) -> int:
        inputs = kinds = offset_bits = 0
        total = float(_BASE_INSTRUCTIONS[is_plain])
        for at in range(len(is_used)):
            if is_used[at]:
                inputs, kinds = inputs + 1, kinds | 1 << self.kinds[at]
                offset_bits, total = max(offset_bits, self.offset_bits[at]), total + self.reading_work[at]
        is_mixed, outputs = kinds & kinds - 1 > 0, layout.output_count(state)
        for_input = _MIXED_KINDS_INSTRUCTIONS[is_plain] * is_mixed
        for_input += _LONG_OFFSET_INSTRUCTIONS[is_plain] * (offset_bits > 8)
        total += inputs * (_INPUT_INSTRUCTIONS[is_plain] + for_input)
        total += _DERIVED_TERM_INSTRUCTIONS[is_plain] * (layout.term_count(state) - inputs)
        if self.output_bits:
            total += outputs * _REGRESSION_INSTRUCTIONS[is_plain]
        elif outputs > 1:
            total += outputs * _CLASS_INSTRUCTIONS[is_plain]
        for row in range(OUTPUTS, layout.end_row(state)):
            weights = layout.row_length(state, row) - 1
            for_weight = _WEIGHT_INSTRUCTIONS if weights <= _LONGEST_UNROLLED else _LOOPED_WEIGHT_INSTRUCTIONS
            total += _UNIT_INSTRUCTIONS[is_plain] + for_weight[is_plain] * weights
        return int(_MARGIN * total)

    def feature_bits(self, is_used: np.ndarray, first: int, end: int) -> int:
        """The bits of a word that holds the fields from `first` up to `end` of any window feature in use."""
        total = 0
        for field in range(first, end):
            most = 0
            for at in range(len(is_used)):
                most = max(most, self.features[at, field] * is_used[at])
            total += bit_length(most)
        return total

    def layer_code(self, state: np.ndarray, products: int) -> int:
        units, outputs = layout.unit_count(state), layout.output_count(state)
        return (
            _PRODUCT_CODE * (products > 0)
            + _HIDDEN_CODE * (units > 0)
            + _SEVERAL_OUTPUTS_CODE * (outputs > 1)
            + _REGRESSION_CODE * (self.output_bits > 0)
            + _LONG_OFFSETS_CODE * min((layout.term_count(state) + units + outputs - 1) // _SHORT_OFFSETS, 2)
        )

    def input_sizes(self, is_used: np.ndarray, is_plain: int) -> tuple[int, int]:
        """The bits of the inputs' constants, and the bytes of the code that reads them."""
        inputs = numbers = flags = most_gap = most_code = offset_bits = 0
        position, least_gap, least_shift, most_shift = -1, 1, 1000, -1000
        for at in range(len(is_used)):
            if is_used[at]:
                gap = int(self.positions[at]) - position
                position, inputs = position + gap, inputs + 1
                least_gap, most_gap = min(least_gap, gap), max(most_gap, gap)
                if self.kinds[at] == NUMBER:
                    numbers, offset_bits = numbers + 1, max(offset_bits, self.offset_bits[at])
                    least_shift = min(least_shift, self.shifts[at])
                    most_shift = max(most_shift, self.shifts[at])
                elif self.kinds[at] == FLAG:
                    flags, most_code = flags + 1, max(most_code, self.codes[at])
        signs = inputs - numbers - flags
        kinds = int(numbers > 0) + int(flags > 0) + int(signs > 0)
        column_bits = _stored(bit_length(max(most_gap - least_gap, 0)), is_plain)
        fields = len(self.features[0])
        if fields:
            column_bits = _stored(self.feature_bits(is_used, 0, fields - 2), is_plain)
            column_bits += _stored(self.feature_bits(is_used, fields - 2, fields), is_plain)
        total = inputs * (column_bits + _stored(max(kinds - 1, 0), is_plain))
        if numbers:
            scaling = _stored(bit_length(most_shift - least_shift), is_plain) + _stored(offset_bits, is_plain)
            total += _LEAST_SHIFT_BITS * (1 - is_plain) + numbers * scaling
        code = _BASE_CODE + _NUMBER_CODE * (numbers > 0) + _FLAG_CODE * (flags > 0) + _SIGN_CODE * (signs > 0)
        total += flags * _stored(bit_length(most_code), is_plain)
        return total, code + _MIXED_KINDS_CODE * (kinds > 1)
