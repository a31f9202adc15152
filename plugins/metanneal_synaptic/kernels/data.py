"""Training rows laid out for the kernels: float32, one line for each input, padded with weightless rows."""

from typing import NamedTuple

import numpy as np

from metanneal.learning import TrainingSet
from metanneal_synaptic.lanes import WIDTH, aligned_zeros

CHUNK = 4 * WIDTH
"""A full pass takes this many rows through the whole network at a time."""
_SPARSE = 0.25


class Rows(NamedTuple):
    inputs: np.ndarray
    """Line 0 is the constant 1."""
    truth: np.ndarray
    """One line of class indices, or a line for each output of a regression."""
    weights: np.ndarray
    blocks: np.ndarray
    """For each input in turn, where the blocks of rows begin in which it is not 0 throughout."""
    block_starts: np.ndarray
    order: np.ndarray
    """Each row's place in the training set."""


def lay_out(training_set: TrainingSet, count: int, keep_order: bool) -> Rows:
    """The first `count` rows."""
    inputs = training_set.inputs[:count]
    order = np.arange(count) if keep_order else _clustered(inputs)
    length = -(-count // CHUNK) * CHUNK

    def as_lines(table: np.ndarray, ones: int = 0) -> np.ndarray:
        columns = table[:count].reshape(count, -1).astype(np.float32)[order]
        lines = aligned_zeros(ones + columns.shape[1], length)
        lines[:ones, :count] = 1
        lines[ones:, :count] = columns.T
        return lines

    lines = as_lines(inputs, ones=1)
    owners, blocks = np.nonzero((lines != 0).reshape(len(lines), -1, WIDTH).any(axis=2))
    block_starts = np.searchsorted(owners, np.arange(len(lines) + 1))
    truth, weights = as_lines(training_set.targets), as_lines(training_set.weights)
    return Rows(lines, truth, weights, (blocks * WIDTH).astype(np.uint32), block_starts, order)


def _clustered(inputs: np.ndarray) -> np.ndarray:
    """An order that brings the rows of each rare category together, so that its weights visit few blocks."""
    present = inputs != 0
    counts = np.count_nonzero(present, axis=0)
    rarest_first = [
        column for column in np.argsort(counts, kind="stable") if counts[column] < _SPARSE * len(inputs)
    ]
    if not rarest_first:
        return np.arange(len(inputs))
    return np.lexsort(np.packbits(present[:, rarest_first], axis=1).T[::-1])
