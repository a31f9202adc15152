"""Adapts the weight of each constraint row's penalty while the chain runs."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from metanneal.engine.objective.row_totals import RowTotals
from metanneal.engine.problem import Problem
from metanneal.parts import HugeNumbers
from metanneal.parts.rows import (
    ACTIVE,
    AMOUNT,
    BROKEN,
    FLOOR,
    PENALTY,
    REPORTED,
    SCALE,
    VIOLATION,
    WEIGHT,
    WIDTH,
    Rows,
)

# The entries of `WeightUpdates.control`. Rates are in natural logarithms of a weight for each step.
ROW_RATE, COMMON_RATE, WANTED_BROKEN, UPDATED_AT, DUE_AT, IS_MEASURING, THERMAL_PENALTY = range(7)
# The columns of `RowChanges.table`, whose last line is about the cost.
TOTAL, COUNT, SMALLEST, LOWEST = range(4)
_STEPS_BETWEEN_UPDATES = 32
_RANGE = 1e9
"""A weight stays within this factor of its first value."""
_LARGEST_KEPT = 30.0
_MOST_TOLERANCE = 1e-9
_FAR_SMALLER = 1e-6
"""Of the smallest change that calibration saw in a row."""
_LATEST_CHANGES, _FEWEST_CHANGES, _HUGE_MEAN = 8192, 3, 30


class _Pace(NamedTuple):
    """By how many factors of e weights can change in one cooling."""

    row: float
    common: float


_SHARP_PACE, _ROUNDED_PACE, _PACE_WITHOUT_COST = _Pace(400, 100), _Pace(80, 40), _Pace(8, 0)
_WANTED_BROKEN = 0.7
"""The mean number of broken rows, so that a good share of the states is feasible."""
_GUIDED_BROKEN = 0.01, 0.01
"""Under light weights whole structures collapse, such as two routes into one, and guided moves gain little."""
_PARTLY_GUIDED_BROKEN = 0.9, 0.05
"""At first and at last, where a guided change must be accepted before other moves can make it feasible."""
_ROUNDED_FIRST_SHARE, _ROUNDED_LAST_BROKEN = 0.4, 3.0
"""Rounded rows act as prices, so at first this share of them may be broken, and at last this many."""
_FIRST_WIDTH, _LAST_WIDTH = 3.0, 0.6
"""Of a rounded corner, in typical changes of its row."""
_FIRST_NOISE, _LAST_NOISE = 0.1, 1e-4
"""Under loose bounds a typical change is far too large, so a row that stays broken must in time gain weight."""
_TIGHTENED_AT = 0.95
_LARGE_AMOUNT, _FASTEST_RISE = 1.0, 30.0
_OVERDUE_AT, _OVERDUE_BROKEN = 0.7, 0.3
"""A run that has seen no feasible state by this share of a cooling aims at fewer broken rows."""


class RowChanges(NamedTuple):
    """How much proposals change each row and the cost, from which the first weights follow."""

    rows: Rows
    table: np.ndarray
    latest: np.ndarray
    """A ring of rows' changes, each after its row's number. The last line says where the next one goes."""

    def measure(self, cost_change: float) -> None:
        rows = self.rows
        self.add(len(self.table) - 1, abs(cost_change))
        for index in range(rows.counts[REPORTED]):
            row, amount = rows.reported[index], rows.reported_amounts[index]
            change, at = abs(amount - rows.table[row, AMOUNT]), int(self.latest[-1, 0])
            self.add(row, change)
            self.latest[at, 0], self.latest[at, 1] = row, change
            self.latest[-1, 0] = (at + 1) % (len(self.latest) - 1)
            self.table[row, LOWEST] = min(self.table[row, LOWEST], amount)

    def add(self, line: int, change: float) -> None:
        if 0 < change < math.inf:
            self.table[line, TOTAL] += change
            self.table[line, COUNT] += 1
            self.table[line, SMALLEST] = min(self.table[line, SMALLEST], change)


class WeightUpdates(NamedTuple):
    """Runs inside the loop. A broken row gains weight against the others, and all weights together rise
    while more rows are broken than wanted, and fall otherwise."""

    totals: RowTotals
    fixed_rows: np.ndarray
    fixed_weights: np.ndarray
    typical_changes: np.ndarray
    control: np.ndarray
    noise_share: np.ndarray
    """The largest share of a typical change that may be thermal noise."""

    def is_due(self, step: int) -> bool:
        return step >= self.control[DUE_AT]

    def needs_more_weight(self, row: int) -> bool:
        """On continuous variables an equality is always off by a little, which cooling mends and weight does not."""
        rows = self.totals.rows
        amount = rows.table[row, AMOUNT]
        penalty = amount * rows.table[row, WEIGHT] * rows.sums[SCALE]
        return amount > rows.tolerances[row] and (
            penalty > self.control[THERMAL_PENALTY]
            or amount > self.typical_changes[row] * self.noise_share[0]
        )

    def update(self, step: int) -> None:
        rows, control = self.totals.rows, self.control
        steps, broken, size = step - control[UPDATED_AT], 0, 0.0
        gain = min(control[ROW_RATE] * steps, 0.1)
        growth = math.exp(gain)
        for row in rows.active[: rows.counts[ACTIVE]]:
            if self.needs_more_weight(row):
                rows.table[row, WEIGHT] *= growth
                broken += 1
                size += rows.table[row, AMOUNT] / self.typical_changes[row]
        excess = min((broken - control[WANTED_BROKEN]) / max(control[WANTED_BROKEN], _OVERDUE_BROKEN), 1.0)
        # One row can be broken by much, as when a weight is too light to keep the chain from running away.
        excess = max(excess, min(size / (_LARGE_AMOUNT * max(broken, 1)) - 1, _FASTEST_RISE))
        common = min(min(control[COMMON_RATE] * steps, 0.1) * excess, 0.1)
        rows.sums[SCALE] *= math.exp(common - gain * broken / len(rows.table))
        for index, row in enumerate(self.fixed_rows):
            rows.table[row, WEIGHT] = self.fixed_weights[index] / rows.sums[SCALE]
        self.totals.add_up()
        control[UPDATED_AT] = step
        # An update takes time in proportion to these rows, so more of them make it rarer.
        control[DUE_AT] = step + _STEPS_BETWEEN_UPDATES + rows.counts[ACTIVE] + len(self.fixed_rows)


class Penalties:
    def __init__(
        self,
        totals: RowTotals,
        groups: Mapping[str, np.ndarray],
        problem: Problem,
        rounding: np.ndarray,
    ) -> None:
        """`rounding` is each row's tolerance, as a share of its mean change."""
        self.rounding = rounding
        self.totals, self.rows, self.groups = totals, totals.rows, groups
        guided = [move for move, _ in problem.weighted_moves if move.is_guided]
        self.is_guided, self.is_fully_guided = (
            bool(guided),
            all(each.keeps_constraints(problem.space) for each in guided),
        )
        count = len(self.rows.table)
        self.changes = RowChanges(
            self.rows,
            np.tile([0, 0, np.inf, 0], (count + 1, 1)),
            np.zeros((min(count * 1024, _LATEST_CHANGES) + 1, 2)),
        )
        given = np.full(count, np.nan)
        for name, weight in problem.constraint_weights.items():
            given[groups[name]] = weight
        fixed_rows = np.flatnonzero(~np.isnan(given))
        self.updates = WeightUpdates(
            totals, fixed_rows, given[fixed_rows], np.ones(count), np.zeros(7), np.full(1, _FIRST_NOISE)
        )
        self.updates.control[[DUE_AT, IS_MEASURING]] = np.inf, 1
        self.first_weights = np.zeros(count)
        self.rounding_units = np.zeros(count)
        """The typical change of each row that a rounded penalty may suit, and else 0."""
        self.is_rounded = 0

    def weights(self) -> np.ndarray:
        return self.rows.table[:, WEIGHT] * self.rows.sums[SCALE]

    def set_weights(self, weights: Any) -> None:
        self.rows.table[:, WEIGHT], self.rows.sums[SCALE] = weights, 1
        self.rows.table[self.updates.fixed_rows, WEIGHT] = self.updates.fixed_weights
        self._recount()

    def is_measuring(self) -> bool:
        return bool(self.updates.control[IS_MEASURING])

    def typical_cost_change(self) -> float:
        """0 if the cost has never changed."""
        total, count = self.changes.table[-1, [TOTAL, COUNT]]
        return float(total / max(count, 1))

    def set_typical_cost_change(self, change: float) -> None:
        self.changes.table[-1, [TOTAL, COUNT]] = change, 1

    def smallest_cost_change(self) -> float:
        return float(self.changes.table[-1, SMALLEST]) if self.typical_cost_change() else 0.0

    def set_first_weights(self, step: int, price: float) -> None:
        """Make a typical change of each row cost `price`, and let the weights adapt from this step on."""
        self.updates.typical_changes[:] = self._typical_changes()
        self.first_weights[:] = price / self.updates.typical_changes
        self.set_weights(self.first_weights)
        self.updates.control[[UPDATED_AT, DUE_AT]] = step

    def end_measuring(self, step: int, temperature: float) -> bool:
        """Return whether a rounded penalty may suit some rows."""
        self._forget_huge_changes()
        self.set_first_weights(step, self.typical_cost_change() or temperature or 1.0)
        table, typical = self.changes.table[:-1], self.updates.typical_changes
        self.updates.control[IS_MEASURING] = 0
        for members in self.groups.values():
            # Capacities have room to spare in some states, and are filled by items of many sizes.
            has_room = (table[members, LOWEST] < -_MOST_TOLERANCE * np.minimum(typical[members], 1)).any()
            if has_room and typical[members].mean() > 6 * table[members, SMALLEST].min():
                self.rounding_units[members] = typical[members] * bool(self.typical_cost_change())
        self.rounding_units[slice(None) if self.is_guided else self.updates.fixed_rows] = 0
        return bool(self.rounding_units.any())

    def set_rounding(self, is_rounded: bool) -> None:
        """The state must then be evaluated afresh."""
        self.is_rounded = int(is_rounded)
        self.rows.table[:, FLOOR] = -np.inf

    def set_pace(self, progress: float, steps: float, has_been_feasible: bool) -> None:
        """Set the rates for a cooling that takes `steps`, and tighten the penalties as it goes on."""
        control, table = self.updates.control, self.rows.table
        tight = min(progress / _TIGHTENED_AT, 1)
        pace, first, last = _SHARP_PACE, _WANTED_BROKEN, _WANTED_BROKEN
        if self.is_rounded:
            first = max(_ROUNDED_FIRST_SHARE * np.count_nonzero(self.rounding_units), first)
            pace, last = _ROUNDED_PACE, min(_ROUNDED_LAST_BROKEN, first)
        elif not self.typical_cost_change():
            pace = _PACE_WITHOUT_COST
        elif self.is_guided:
            first, last = _GUIDED_BROKEN if self.is_fully_guided else _PARTLY_GUIDED_BROKEN
        is_overdue = progress > _OVERDUE_AT and not has_been_feasible
        control[WANTED_BROKEN] = min(
            _OVERDUE_BROKEN if is_overdue else math.inf, first * (last / first) ** tight
        )
        control[ROW_RATE], control[COMMON_RATE] = pace.row / steps, pace.common / steps
        self.updates.noise_share[0] = _FIRST_NOISE * (_LAST_NOISE / _FIRST_NOISE) ** tight
        width = _FIRST_WIDTH * (_LAST_WIDTH / _FIRST_WIDTH) ** tight
        table[:, WIDTH] = self.is_rounded * self.rounding_units * width
        if not self.is_measuring():
            table[:, FLOOR] = -table[:, WIDTH]
        weights = self.weights()
        if self.first_weights.any():
            weights = self._rescaled_where_overestimated(weights) if progress < 0.5 else weights
            # Dividing all alike lets broken rows go on gaining against the others.
            excess = max(float((weights / self.first_weights).max()) / _RANGE, 1.0)
            weights = np.maximum(weights / excess, self.first_weights / _RANGE)
        self.set_weights(weights)

    def _rescaled_where_overestimated(self, weights: np.ndarray) -> np.ndarray:
        """Calibration may have seen only a row's huge changes. A far smaller amount then shows its true scale."""
        amounts, table = self.rows.table[:, AMOUNT], self.changes.table[:-1]
        is_tiny = (
            (amounts > self.rows.tolerances)
            & (amounts < _FAR_SMALLER * table[:, SMALLEST])
            & (table[:, COUNT] > 0)
        )
        if is_tiny.any():
            self.first_weights[is_tiny] *= self.updates.typical_changes[is_tiny] / amounts[is_tiny]
            self.updates.typical_changes[is_tiny] = amounts[is_tiny]
            table[is_tiny, TOTAL] = table[is_tiny, SMALLEST] = amounts[is_tiny]
            table[is_tiny, COUNT] = 1
        return np.where(is_tiny, self.first_weights, weights)

    def forget_large_weights(self) -> None:
        """A pilot run may be too short to become feasible, and then leaves weights that would freeze the chain."""
        if self.first_weights.any():
            self.set_weights(np.minimum(self.weights(), self.first_weights * _LARGEST_KEPT))

    def tolerate_thermal_noise(self, temperature: float) -> None:
        self.updates.control[THERMAL_PENALTY] = temperature

    def _forget_huge_changes(self) -> None:
        """Weights that suit a forbidden entry of 1e18 would be nothing to the others."""
        table, (rows, changes) = self.changes.table[:-1], self.changes.latest[:-1].T
        rows, changes = rows[changes > 0].astype(np.int64), changes[changes > 0]
        seen = np.bincount(rows, minlength=len(table))
        for members in self.groups.values():
            if seen[members].sum() >= _FEWEST_CHANGES:
                is_own = np.isin(rows, members)
                if huge := HugeNumbers.among_changes(changes[is_own]):
                    is_own &= changes < huge.unit
                total, count = table[members][:, [TOTAL, COUNT]].sum(axis=0)
                if total > _HUGE_MEAN * count * changes[is_own].mean():
                    for column, weights in ((TOTAL, changes[is_own]), (COUNT, None)):
                        table[members, column] = np.bincount(rows[is_own], weights, len(table))[members]

    def _typical_changes(self) -> np.ndarray:
        """A row's own mean, with that of its constraint as one more observation. Where neither has changed, 1."""
        table = self.changes.table[:-1]
        typical = np.ones(len(table))
        for members in self.groups.values():
            total, count = table[members, TOTAL], table[members, COUNT]
            if count.any():
                typical[members] = (total + total.sum() / count.sum()) / (count + 1)
        return typical

    def _recount(self) -> None:
        rows = self.rows
        amounts, weights, widths, curves, _ = rows.table.T
        curves[:] = (widths > 0) / (4 * widths + (widths == 0))
        totals, counts = self.changes.table[:-1, [TOTAL, COUNT]].T
        rounding = self.rounding * totals / np.maximum(counts, 1)
        # So large a mean may be that of forbidden entries alone, which say nothing about the others.
        rows.tolerances[:] = np.minimum(rounding, _MOST_TOLERANCE) * (rounding < 1000 * _MOST_TOLERANCE)
        is_broken = amounts > rows.tolerances
        rows.counts[BROKEN], rows.sums[VIOLATION] = is_broken.sum(), amounts[is_broken].sum()
        active = np.flatnonzero(amounts + widths > 0)
        rows.counts[ACTIVE], rows.active[: len(active)] = len(active), active
        rows.place_in_active[:] = -1
        rows.place_in_active[active] = np.arange(len(active))
        inside = np.clip(amounts + widths, 0, 2 * widths)
        rows.sums[PENALTY] = weights @ (inside * inside * curves + np.maximum(amounts - widths, 0))
