"""The training data in the kernels' layout: float32, transposed, and padded with rows of weight 0.

A *row* is a training sample. The kernels' matrices have one *line* (first index) for each input, node or
output, which holds its values on all rows. A *block* is the rows in one SIMD vector; a *chunk* is four blocks.
"""

from typing import NamedTuple

import numpy as np

from metanneal.learning import TrainingSet
from metanneal.parts import simd

CHUNK = 4 * simd.WIDTH
"""The number of rows that a forward pass takes through the whole network at a time."""
_SPARSE_DENSITY = 0.25
"""An input is sparse if it is non-zero in less than this fraction of the rows."""


class Rows(NamedTuple):
    inputs: np.ndarray
    """Line 0 is the constant 1, for the biases."""
    targets: np.ndarray
    """One line of class indices, or a line for each output of a regression."""
    weights: np.ndarray
    blocks: np.ndarray
    """For each input in turn, the first row of every block in which that input is not all 0."""
    block_starts: np.ndarray
    """Where each input's entries in `blocks` begin."""
    order: np.ndarray
    """Each row's index in the training set."""


def pack_rows(training_set: TrainingSet, count: int, keep_order: bool) -> Rows:
    """Convert the first `count` rows of the training set."""
    inputs = training_set.inputs[:count]
    order = np.arange(count) if keep_order else _sparse_row_order(inputs)
    length = -(-count // CHUNK) * CHUNK

    def as_lines(table: np.ndarray, ones: int = 0) -> np.ndarray:
        columns = table[:count].reshape(count, -1).astype(np.float32)[order]
        lines = simd.aligned_zeros(ones + columns.shape[1], length)
        lines[:ones, :count] = 1
        lines[ones:, :count] = columns.T
        return lines

    lines = as_lines(inputs, ones=1)
    input_lines, blocks = np.nonzero((lines != 0).reshape(len(lines), -1, simd.WIDTH).any(axis=2))
    block_starts = np.searchsorted(input_lines, np.arange(len(lines) + 1))
    targets, weights = as_lines(training_set.targets), as_lines(training_set.weights)
    return Rows(lines, targets, weights, (blocks * simd.WIDTH).astype(np.uint32), block_starts, order)


def _sparse_row_order(inputs: np.ndarray) -> np.ndarray:
    """Group the rows in which a sparse input is non-zero, so that its weights affect few blocks."""
    nonzero = inputs != 0
    counts = np.count_nonzero(nonzero, axis=0)
    rarest_first = [
        column
        for column in np.argsort(counts, kind="stable")
        if counts[column] < _SPARSE_DENSITY * len(inputs)
    ]
    if not rarest_first:
        return np.arange(len(inputs))
    return np.lexsort(np.packbits(nonzero[:, rarest_first], axis=1).T[::-1])
