"""Constraint rows: where a cost reports the amounts by which a state breaks its constraints."""

from typing import NamedTuple

import numpy as np

from metanneal.parts.arrays import unsigned

# The columns of `Rows.table`. A penalty's corner is rounded over WIDTH on each side of 0, by a parabola
# with the factor CURVE. An amount is not kept up to date while it stays at or below FLOOR, where it has no penalty.
AMOUNT, WEIGHT, WIDTH, CURVE, FLOOR = range(5)
# The entries of `Rows.counts`. Active rows are those with a penalty: broken, or within the rounded corner.
REPORTED, ACTIVE, BROKEN = range(3)
# The entries of `Rows.sums`. Every weight and penalty is to be multiplied by SCALE.
SCALE, PENALTY, VIOLATION, RISE, REPORTED_PENALTY = range(5)


class Rows(NamedTuple):
    """One chain's rows, as `setup.rows`. A row's amount is 0 or less when it is met, and must be finite."""

    first: int
    """The number in the chain's tables of the owner's row 0."""
    table: np.ndarray
    active: np.ndarray
    place_in_active: np.ndarray
    reported: np.ndarray
    reported_amounts: np.ndarray
    counts: np.ndarray
    sums: np.ndarray
    tolerances: np.ndarray
    """A row whose amount is no larger is met."""

    def report(self, row: int, amount: float) -> bool:
        """Give a row's amount in the state that is being scored, at most once. Return whether that matters."""
        line = unsigned(self.first + row)
        before = self.table[line, AMOUNT]
        if max(amount, before) <= self.table[line, FLOOR] or amount == before:
            return False
        count = unsigned(self.counts[REPORTED])
        self.reported[count], self.reported_amounts[count] = line, amount
        self.counts[REPORTED] += 1
        penalty = self.penalty_of(line, amount)
        self.sums[RISE] += penalty - self.penalty_of(line, before)
        self.sums[REPORTED_PENALTY] += penalty
        return True

    def reported_penalty(self) -> float:
        """The penalty of the rows whose reports mattered so far. The whole penalty will be no less."""
        return self.sums[SCALE] * self.sums[REPORTED_PENALTY]

    def broken_row(self, draw: float) -> int:
        """A row that the current state breaks or nearly breaks, for a draw from [0, 1).

        It is -1 if there is none. For a move, rows are numbered across all costs, and the first cost's come first.
        """
        count = self.counts[ACTIVE]
        return self.active[int(draw * count)] if count else -1

    def penalised(self) -> np.ndarray:
        """The rows that the current state breaks or nearly breaks."""
        return self.active[: self.counts[ACTIVE]]

    def amount(self, row: int) -> float:
        return self.table[row, AMOUNT]

    def weight(self, row: int) -> float:
        """Like a penalty, it is still to be multiplied by `scale()`."""
        return self.table[row, WEIGHT]

    def scale(self) -> float:
        return self.sums[SCALE]

    def corner(self, row: int) -> tuple[float, float]:
        """How far a penalty is rounded on each side of 0, and the factor of that parabola."""
        return self.table[row, WIDTH], self.table[row, CURVE]

    def penalty_of(self, row: int, amount: float) -> float:
        width = self.table[row, WIDTH]
        inside = min(max(amount + width, 0.0), 2 * width)
        return self.table[row, WEIGHT] * (max(amount - width, 0.0) + inside * inside * self.table[row, CURVE])


def new_rows(count: int) -> Rows:
    """All are met, and weigh nothing."""
    table = np.tile([0, 0, 0, 0, -np.inf], (count, 1))
    rows = Rows(
        first=0,
        table=table,
        active=np.zeros(count, np.int64),
        place_in_active=np.full(count, -1),
        reported=np.zeros(count, np.int64),
        reported_amounts=np.zeros(count),
        counts=np.zeros(3, np.int64),
        sums=np.zeros(5),
        tolerances=np.zeros(count),
    )
    rows.sums[SCALE] = 1
    return rows
