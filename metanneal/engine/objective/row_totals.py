"""The engine's side of constraint rows: accepting what was reported, and the totals over all rows."""

from typing import NamedTuple

from metanneal.parts import unsigned
from metanneal.parts.rows import (
    ACTIVE,
    AMOUNT,
    BROKEN,
    PENALTY,
    REPORTED,
    REPORTED_PENALTY,
    RISE,
    SCALE,
    VIOLATION,
    WIDTH,
    Rows,
)

_LEAST_VIOLATION = 1e-300


class RowTotals(NamedTuple):
    rows: Rows

    def clear_reports(self) -> None:
        counts, sums = self.rows.counts, self.rows.sums
        counts[REPORTED] = 0
        sums[RISE] = sums[REPORTED_PENALTY] = 0.0

    def penalty(self) -> float:
        return self.rows.sums[SCALE] * self.rows.sums[PENALTY]

    def penalty_rise(self) -> float:
        """What the reported amounts would add to the penalty."""
        return self.rows.sums[SCALE] * self.rows.sums[RISE]

    def violation_after(self) -> float:
        """The sum of the broken rows' amounts if the reports were accepted. It is 0 only if none is broken."""
        rows = self.rows
        broken, violation = rows.counts[BROKEN], rows.sums[VIOLATION]
        for index in range(rows.counts[REPORTED]):
            row = unsigned(rows.reported[index])
            before, after, met = rows.table[row, AMOUNT], rows.reported_amounts[index], rows.tolerances[row]
            broken += int(after > met) - int(before > met)
            violation += after * (after > met) - before * (before > met)
        return max(violation, _LEAST_VIOLATION) if broken else 0.0

    def accept_reports(self) -> None:
        rows = self.rows
        counts, table, active, place = rows.counts, rows.table, rows.active, rows.place_in_active
        rows.sums[VIOLATION] = self.violation_after()
        for index in range(counts[REPORTED]):
            row, amount = rows.reported[index], rows.reported_amounts[index]
            met = rows.tolerances[row]
            counts[BROKEN] += int(amount > met) - int(table[row, AMOUNT] > met)
            table[row, AMOUNT] = amount
            if amount + table[row, WIDTH] > 0:
                if place[row] < 0:
                    place[row], active[counts[ACTIVE]] = counts[ACTIVE], row
                    counts[ACTIVE] += 1
            elif place[row] >= 0:
                counts[ACTIVE] -= 1
                last = active[counts[ACTIVE]]
                active[place[row]], place[last] = last, place[row]
                place[row] = -1
        rows.sums[PENALTY] = (rows.sums[PENALTY] + rows.sums[RISE]) * (counts[ACTIVE] > 0)
        self.clear_reports()

    def add_up(self) -> None:
        """Replace the running totals with sums over the active rows."""
        rows = self.rows
        penalty = violation = 0.0
        for row in rows.active[: rows.counts[ACTIVE]]:
            amount = rows.table[row, AMOUNT]
            penalty += rows.penalty_of(row, amount)
            violation += amount * (amount > rows.tolerances[row])
        rows.sums[PENALTY], rows.sums[VIOLATION] = penalty, violation
