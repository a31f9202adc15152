"""Contests: the pairs of classes that are told apart, each by units of its own."""

from typing import NamedTuple

import numpy as np

from metanneal.learning import TrainingSet
from metanneal.parts import compiled
from metanneal_constructive.state.layout import SIZE, terms_of

SIGN, WEIGHT = -2, -1
"""A table's last two lines: -1 for the contest's first class or 1 for its second, and each row's weight."""

SEARCH_ROWS = 3000

_LEAST_WEIGHT = 40
"""A table of a few rows counts as this many, or it could not pay for even the unit that explains it."""
_LANES = 32
_LONGEST_BLOCK = 256


class Samples(NamedTuple):
    """The rows on which each contest is fitted and scored: the first so many of both its classes."""

    columns: np.ndarray
    """float32, (1 + inputs, rows), with the rows in order of class."""
    weights: np.ndarray
    starts: np.ndarray
    """(contests, 2), as are the next two."""
    counts: np.ndarray
    factors: np.ndarray
    """For the weights, so that the two classes keep their proportions."""

    @compiled
    def tabulate(self, contest: int, units: np.ndarray) -> np.ndarray:
        """The values of the units' terms, in blocks that fit the cache: (blocks, terms + 2, rows)."""
        lines, counts = 2, self.counts[contest]
        for unit in units:
            lines += int(unit[SIZE])
        blocks = (counts[0] + counts[1] - 1) // _LONGEST_BLOCK + 1
        span = ((counts[0] + counts[1] - 1) // (blocks * _LANES) + 1) * _LANES
        table = np.zeros((blocks, lines, span), np.float32)
        for side in range(2):
            done = 0
            while done < counts[side]:
                block, at = divmod(side * counts[0] + done, span)
                start, rows = self.starts[contest, side] + done, min(span - at, counts[side] - done)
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
                    table[block, WEIGHT, at + row] = self.weights[start + row] * self.factors[contest, side]
        return table


def samples_of(data: TrainingSet, contests: np.ndarray, most: int) -> Samples:
    """At most `most` rows for a contest, of which a rare class may fill half."""
    sizes = np.bincount(data.targets)
    by_class = np.split(np.argsort(data.targets, kind="stable"), np.cumsum(sizes)[:-1])
    rows, kept = np.concatenate([each[:most] for each in by_class]), np.minimum(sizes, most)
    available = sizes[contests]
    counts = np.minimum(available, np.maximum(most // 2, most - available[:, ::-1]))
    thinning = available / counts
    columns = np.ones((1 + data.inputs.shape[1], len(rows)), np.float32)
    columns[1:] = data.inputs[rows].T
    return Samples(
        columns=columns,
        weights=data.weights[rows] * max(1, _LEAST_WEIGHT / data.weights.sum()),
        starts=np.ascontiguousarray((np.cumsum(kept) - kept)[contests]),
        counts=np.ascontiguousarray(counts),
        factors=np.ascontiguousarray(np.sqrt(thinning / thinning[:, ::-1])),
    )
