"""Adapts the weight of each constraint row's penalty while the chain runs."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from metanneal.engine.objective.row_totals import RowTotals
from metanneal.parts.rows import (
    ACTIVE,
    AMOUNT,
    BROKEN,
    FLOOR,
    MET,
    REPORTED,
    SCALE,
    WEIGHT,
    WIDTH,
    Rows,
)

# The entries of `WeightUpdates.control`. Rates are in natural logarithms of a weight for each step.
ROW_RATE, COMMON_RATE, WANTED_BROKEN, UPDATED_AT, DUE_AT, IS_MEASURING = range(6)
# The columns of `RowChanges.table`, whose last line is about the cost.
TOTAL, COUNT, SMALLEST, LOWEST = range(4)
_STEPS_BETWEEN_UPDATES = 32
_RANGE = 1e9


class RowChanges(NamedTuple):
    """How much proposals change each row and the cost, from which the first weights follow."""

    rows: Rows
    table: np.ndarray

    def measure(self, cost_change: float) -> None:
        rows = self.rows
        self.add(len(self.table) - 1, abs(cost_change))
        for index in range(rows.counts[REPORTED]):
            row, amount = rows.reported[index], rows.reported_amounts[index]
            self.add(row, abs(amount - rows.table[row, AMOUNT]))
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
    control: np.ndarray

    def is_due(self, step: int) -> bool:
        return step >= self.control[DUE_AT]

    def update(self, step: int) -> None:
        rows, control = self.totals.rows, self.control
        steps, broken = step - control[UPDATED_AT], rows.counts[BROKEN]
        gain = min(control[ROW_RATE] * steps, 0.1)
        growth = math.exp(gain)
        for row in rows.active[: rows.counts[ACTIVE]]:
            if rows.table[row, AMOUNT] > MET:
                rows.table[row, WEIGHT] *= growth
        excess = min(broken / control[WANTED_BROKEN] - 1, 1.0)
        common = min(control[COMMON_RATE] * steps, 0.1) * excess
        rows.sums[SCALE] *= math.exp(common - gain * broken / len(rows.table))
        for index, row in enumerate(self.fixed_rows):
            rows.table[row, WEIGHT] = self.fixed_weights[index] / rows.sums[SCALE]
        self.totals.add_up()
        control[UPDATED_AT] = step
        # An update takes time in proportion to these rows, so more of them make it rarer.
        control[DUE_AT] = step + _STEPS_BETWEEN_UPDATES + rows.counts[ACTIVE] + len(self.fixed_rows)


TUNE = dict(row=100.0, common=30.0, v0=0.7, v1=0.7, w0=0.0, w1=0.0, warm=0.9)


class Penalties:
    def __init__(self, totals: RowTotals, groups: Mapping[str, np.ndarray], fixed: Mapping[str, Any]) -> None:
        self.totals, self.rows, self.groups = totals, totals.rows, groups
        count = len(self.rows.table)
        self.changes = RowChanges(self.rows, np.tile([0, 0, np.inf, 0], (count + 1, 1)))
        given = np.full(count, np.nan)
        for name, weight in fixed.items():
            given[groups[name]] = weight
        fixed_rows = np.flatnonzero(~np.isnan(given))
        self.updates = WeightUpdates(totals, fixed_rows, given[fixed_rows], np.zeros(6))
        self.updates.control[[DUE_AT, IS_MEASURING]] = np.inf, 1
        self.first_weights = np.zeros(count)
        self.typical_changes = np.zeros(count)

    def weights(self) -> np.ndarray:
        return self.rows.table[:, WEIGHT] * self.rows.sums[SCALE]

    def set_weights(self, weights: Any) -> None:
        self.rows.table[:, WEIGHT], self.rows.sums[SCALE] = weights, 1
        self.rows.table[self.updates.fixed_rows, WEIGHT] = self.updates.fixed_weights
        self._recount()

    def adapt(self, step: int, temperature: float, progress: float, budget: float) -> None:
        control, table = self.updates.control, self.changes.table[:-1]
        if control[IS_MEASURING]:
            typical = np.ones(len(table))
            for members in self.groups.values():
                total, count = table[members, TOTAL], table[members, COUNT]
                if count.any():
                    typical[members] = (total + total.sum() / count.sum()) / (count + 1)
            self.typical_changes[:] = typical
            self.first_weights[:] = (temperature or 1.0) / typical
            self.set_weights(self.first_weights)
            control[[UPDATED_AT, DUE_AT, IS_MEASURING]] = step, step, 0
        tight = min(progress / TUNE["warm"], 1)
        v0 = TUNE["v0"] if TUNE["v0"] > 0 else max(0.7, -TUNE["v0"] * len(table))
        control[WANTED_BROKEN] = v0 * (TUNE["v1"] / v0) ** tight
        control[ROW_RATE], control[COMMON_RATE] = TUNE["row"] / budget, TUNE["common"] / budget
        if TUNE["w0"]:
            widths = self.typical_changes * TUNE["w0"] * (TUNE["w1"] / TUNE["w0"]) ** tight
            self.rows.table[:, WIDTH] = widths
        self.rows.table[:, FLOOR] = -self.rows.table[:, WIDTH]
        self.set_weights(self.weights().clip(self.first_weights / _RANGE, self.first_weights * _RANGE))

    def _recount(self) -> None:
        rows = self.rows
        amounts, weights, widths, _ = rows.table.T
        active = np.flatnonzero(amounts + widths > 0)
        rows.counts[ACTIVE], rows.active[: len(active)] = len(active), active
        rows.place_in_active[:] = -1
        rows.place_in_active[active] = np.arange(len(active))
        inside = np.clip(amounts + widths, 0, 2 * widths)
        rows.sums[1] = weights @ (
            inside * inside / (4 * widths + (widths == 0)) + np.maximum(amounts - widths, 0)
        )
