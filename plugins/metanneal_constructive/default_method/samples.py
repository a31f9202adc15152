"""The training rows of each pair of classes, and the table of their terms' values that a fit reads."""

from typing import NamedTuple

import numpy as np

from metanneal.learning import TrainingSet
from metanneal.parts import compiled
from metanneal_constructive.state.layout import SIZE, terms_of

SIGN, WEIGHT = -2, -1
"""The last two lines of a table: -1 for the pair's first class or 1 for its second, and each row's weight."""

SEARCH_ROWS = 3000

_MIN_TOTAL_WEIGHT = 40
"""Tiny data sets are scaled up to this total weight. Otherwise even a perfect unit would cost too much."""
_LANES = 32
_MAX_BLOCK_ROWS = 256


class Samples(NamedTuple):
    """The rows on which each pair of classes is fitted and scored: the first `counts` of both classes."""

    columns: np.ndarray
    """float32, (1 + inputs, rows), with the rows in order of class."""
    weights: np.ndarray
    starts: np.ndarray
    """Where the rows of each pair's two classes begin. Shape (pairs, 2), like `counts` and `factors`."""
    counts: np.ndarray
    factors: np.ndarray
    """Multiply the weights, so that sampling keeps the proportions of the two classes."""

    @compiled
    def tabulate(self, pair: int, units: np.ndarray) -> np.ndarray:
        """The values of the units' terms, in blocks that fit the cache: (blocks, terms + 2, rows)."""
        lines, counts = 2, self.counts[pair]
        for unit in units:
            lines += int(unit[SIZE])
        blocks = (counts[0] + counts[1] - 1) // _MAX_BLOCK_ROWS + 1
        span = ((counts[0] + counts[1] - 1) // (blocks * _LANES) + 1) * _LANES
        table = np.zeros((blocks, lines, span), np.float32)
        for side in range(2):
            done = 0
            while done < counts[side]:
                block, at = divmod(side * counts[0] + done, span)
                start, rows = self.starts[pair, side] + done, min(span - at, counts[side] - done)
                line, done = 0, done + rows
                for place in range(len(units)):
                    for term in terms_of(units[place]):
                        first, second = divmod(int(term), len(self.columns))
                        left, right = self.columns[first, start:], self.columns[second, start:]
                        values, line = table[block, line, at:], line + 1
                        for row in range(rows):
                            values[row] = left[row] * right[row]
                for row in range(rows):
                    table[block, SIGN, at + row] = 2 * side - 1
                    table[block, WEIGHT, at + row] = self.weights[start + row] * self.factors[pair, side]
        return table


def samples_of(data: TrainingSet, class_pairs: np.ndarray, max_rows: int) -> Samples:
    """Take at most `max_rows` rows for each pair of classes. A rare class may fill up to half of them."""
    sizes = np.bincount(data.targets)
    by_class = np.split(np.argsort(data.targets, kind="stable"), np.cumsum(sizes)[:-1])
    rows, kept = np.concatenate([each[:max_rows] for each in by_class]), np.minimum(sizes, max_rows)
    available = sizes[class_pairs]
    counts = np.minimum(available, np.maximum(max_rows // 2, max_rows - available[:, ::-1]))
    thinning = available / counts
    columns = np.ones((1 + data.inputs.shape[1], len(rows)), np.float32)
    columns[1:] = data.inputs[rows].T
    return Samples(
        columns=columns,
        weights=data.weights[rows] * max(1, _MIN_TOTAL_WEIGHT / data.weights.sum()),
        starts=np.ascontiguousarray((np.cumsum(kept) - kept)[class_pairs]),
        counts=np.ascontiguousarray(counts),
        factors=np.ascontiguousarray(np.sqrt(thinning / thinning[:, ::-1])),
    )
