"""A state: one float32 matrix that holds a network's structure and its weights.

Row HEADER has the counts, the bits of each layer's weights and the gain. A term is an input, half the product of
two, or a threshold on one: its column in rows FIRST and SECOND names them, or the input and the level. Then come a
row for each output, and one for each hidden unit. In those, column 0 is the bias and column i the weight of term
i, or of unit i for an output of a hidden layer. Weights lie on a grid from -1 up to 1, and the scores are the
outputs times 2**gain.
"""

import numpy as np

HEADER, FIRST, SECOND = range(3)
OUTPUTS = 3
"""The row of the first output."""
TERMS, UNITS, HIDDEN_BITS, OUTPUT_BITS, GAIN, OUTPUT_COUNT = range(6)
HEADER_LENGTH = 6
NO_INPUT = -1
ZERO_LEVEL, MAX_LEVEL, LEVEL_STEP = -1000, 127, 1 / 32
"""A threshold has `ZERO_LEVEL` plus its level in row SECOND. Its term is 1 from so many steps up, and else -1."""
MIN_BITS, MAX_BITS = 2, 8
BIAS_RANGE = 4
EXTRA_BIAS_BITS = 3
"""A bias has 4 times the range of a weight, and half its step."""
GAIN_STEP, MAX_GAIN = 1 / 32, 12


def term_count(state: np.ndarray) -> int:
    return int(state[HEADER, TERMS])


def input_count(state: np.ndarray) -> int:
    """The number of terms that are neither products nor thresholds."""
    count = 0
    for term in range(1, term_count(state) + 1):
        count += int(state[SECOND, term] == NO_INPUT)
    return count


def is_threshold(state: np.ndarray, term: int) -> bool:
    return state[SECOND, term] < NO_INPUT


def unit_count(state: np.ndarray) -> int:
    return int(state[HEADER, UNITS])


def output_count(state: np.ndarray) -> int:
    return int(state[HEADER, OUTPUT_COUNT])


def first_unit(state: np.ndarray) -> int:
    """The row of the first hidden unit."""
    return OUTPUTS + output_count(state)


def end_row(state: np.ndarray) -> int:
    return first_unit(state) + unit_count(state)


def first_layer(state: np.ndarray) -> int:
    """The first of the rows that read the terms, which run up to `end_row`."""
    return first_unit(state) if unit_count(state) else OUTPUTS


def row_length(state: np.ndarray, row: int) -> int:
    """The number of a row's weights, and its bias."""
    return 1 + (term_count(state) if row >= first_layer(state) else unit_count(state))


def row_bits(state: np.ndarray, row: int) -> int:
    return int(state[HEADER, HIDDEN_BITS if row >= first_unit(state) else OUTPUT_BITS])


def grid_step(bits: int, column: int) -> float:
    return (2.0 if column else 1.0) / (1 << bits)


def step_at(state: np.ndarray, row: int, column: int) -> float:
    return grid_step(row_bits(state, row), column)


def grid_range(column: int) -> float:
    """The grid runs from minus this, up to one step below it."""
    return 1.0 if column else float(BIAS_RANGE)


def gain_of(state: np.ndarray) -> float:
    return 2.0 ** float(state[HEADER, GAIN])


def incoming_norm(state: np.ndarray, row: int) -> float:
    total = 0.0
    for column in range(1, row_length(state, row)):
        total += state[row, column] ** 2
    return total**0.5


def outgoing_norm(state: np.ndarray, row: int) -> float:
    """The norm of the weights from a row of the first layer to the outputs; 1 if it is an output itself."""
    if row < first_unit(state):
        return 1.0
    total, column = 0.0, 1 + row - first_unit(state)
    for output in range(OUTPUTS, first_unit(state)):
        total += state[output, column] ** 2
    return total**0.5


def path_norm(state: np.ndarray) -> float:
    """What the ridge multiplies. It is the least L2 penalty of any rescaling of the units, so the grid is free."""
    total = 0.0
    for row in range(first_layer(state), end_row(state)):
        total += incoming_norm(state, row) * outgoing_norm(state, row)
    return total * gain_of(state)
