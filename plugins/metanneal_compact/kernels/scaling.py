"""Rescales a network of real weights so that they fill their grids. The function that it computes stays."""

import math

import numpy as np

from metanneal.parts import not_inlined
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.layout import BIAS_RANGE, GAIN, GAIN_STEP, HEADER, MAX_GAIN, OUTPUTS

_TINY = 1e-6
_BASE_RANGE, _RANGE_PER_BIT = 1.0, 0.45
"""The range of a grid, in root mean squares of its weights."""
_HIDDEN_SHARE = 0.3
"""A weak unit's weakness goes mostly into its outgoing weights, which are fewer than its incoming ones."""


def _extent(largest: float, norm: float, count: int, bits: int) -> float:
    """The range that suits some weights. With few bits, clipping the largest loses less than a coarser step."""
    return (
        largest if bits > 5 else min(largest, (_BASE_RANGE + _RANGE_PER_BIT * bits) * norm / math.sqrt(count))
    ) + _TINY


def _row_extent(state: np.ndarray, row: int) -> float:
    largest, count = 0.0, layout.row_length(state, row) - 1
    for column in range(1, count + 1):
        largest = max(largest, abs(state[row, column]))
    extent = _extent(largest, layout.incoming_norm(state, row), count, layout.row_bits(state, row))
    return max(extent, abs(state[row, 0]) / BIAS_RANGE)


def _outgoing_extent(state: np.ndarray, row: int) -> float:
    largest = 0.0
    for output in range(OUTPUTS, layout.first_unit(state)):
        largest = max(largest, abs(state[output, 1 + row - layout.first_unit(state)]))
    norm = layout.outgoing_norm(state, row)
    return _extent(largest, norm, layout.output_count(state), layout.row_bits(state, OUTPUTS))


def _scale_row(state: np.ndarray, row: int, factor: float) -> None:
    for column in range(layout.row_length(state, row)):
        state[row, column] *= factor


def _balance_units(state: np.ndarray) -> None:
    first, strongest = layout.first_unit(state), 0.0
    for row in range(first, layout.end_row(state)):
        strongest = max(strongest, _row_extent(state, row) * _outgoing_extent(state, row))
    for row in range(first, layout.end_row(state)):
        extent = _row_extent(state, row)
        factor = (extent * _outgoing_extent(state, row) / strongest) ** _HIDDEN_SHARE / extent
        _scale_row(state, row, factor)
        for output in range(OUTPUTS, first):
            state[output, 1 + row - first] /= factor


@not_inlined
def fill_grids(state: np.ndarray, scales_hidden: bool, is_regression: int) -> None:
    """A regression's gain must be a power of two, which C applies by shifting."""
    if scales_hidden:
        _balance_units(state)
    largest = squares = bias = 0.0
    count = layout.row_length(state, OUTPUTS) - 1
    for row in range(OUTPUTS, layout.first_unit(state)):
        squares, bias = squares + layout.incoming_norm(state, row) ** 2, max(bias, abs(state[row, 0]))
        for column in range(1, count + 1):
            largest = max(largest, abs(state[row, column]))
    bits = layout.row_bits(state, OUTPUTS)
    extent = max(
        _extent(largest, math.sqrt(squares), count * layout.output_count(state), bits), bias / BIAS_RANGE
    )
    step = 1.0 if is_regression else GAIN_STEP
    gain = math.floor((state[HEADER, GAIN] + math.log2(extent)) / step + 0.75) * step
    gain = min(max(gain, -MAX_GAIN), MAX_GAIN)
    for row in range(OUTPUTS, layout.first_unit(state)):
        _scale_row(state, row, 2.0 ** (state[HEADER, GAIN] - gain))
    state[HEADER, GAIN] = gain
