"""Estimates the rise that a change of one or two cells would cause, from what each option costs in this state."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import Rows, not_inlined, simd, unsigned
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.linear.quadratic import QuadraticForm
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import TOUCHES, Editor

# The lines of `Estimates.lanes`.
_SUM, _WEIGHT, _WIDTH, _CURVE = range(4)
# The entries of `Estimates.counts`.
_SEEN, _UPDATES, _CHECKED, _STALE = range(4)
# The entries of `Estimates.totals`.
_SCALE, _RELIEF, _COST, _RECORD = range(4)
_UPDATES_FOR_EACH_CELL = 50
"""After so many, the estimates are rebuilt to clear rounding errors."""
_FORBIDDEN, _ROUNDING = 1e30, 1e-7


class Estimates(NamedTuple):
    form: QuadraticForm
    rows: Rows
    options: int
    first_costs: np.ndarray
    row_cells: np.ndarray
    """For each row: one of the two cells that it joins and that cell's pair, and the same for the other; or NONE."""
    is_known: np.ndarray
    """For each row, whether it is a pair's or a lane's."""
    held: np.ndarray
    """Each cell's option."""
    costs: np.ndarray
    """For each option of each cell, its own cost and that of its pairs with the options that are held."""
    penalties: np.ndarray
    """Likewise of the rows that join two cells, under `weights`."""
    weights: np.ndarray
    lanes: np.ndarray
    pair_of: np.ndarray
    """For each cell, its first pair with the cell in focus, or NONE."""
    counts: np.ndarray
    totals: np.ndarray

    def rise_of(self, cell: int, option: int) -> float:
        """Without the lanes."""
        line, new, old = unsigned(cell), unsigned(option), unsigned(self.held[unsigned(cell)])
        penalty = self.penalties[line, new] - self.penalties[line, old]
        return self.costs[line, new] - self.costs[line, old] + self.totals[_SCALE] * penalty

    def focus(self, cell: int, is_on: bool) -> int:
        """Prepare `rise_of_both` for this cell, or clear that again. Return the work."""
        begin, end = self.form.starts[cell], self.form.starts[cell + 1]
        for pair in range(end - 1, begin - 1, -1):
            self.pair_of[unsigned(self.form.others[unsigned(pair)])] = pair if is_on else NONE
        return end - begin

    def rise_of_both(self, cell: int, option: int, other: int, its_option: int) -> float:
        form, rise = self.form, self.rise_of(cell, option) + self.rise_of(other, its_option)
        pair, end = self.pair_of[unsigned(other)], form.starts[unsigned(cell + 1)]
        while 0 <= pair < end and form.others[unsigned(pair)] == other:
            first, row = form.lines[unsigned(pair)], form.pair_rows[unsigned(pair)]
            new, old = unsigned(first + option), unsigned(first + self.held[unsigned(cell)])
            its_new, its_old = unsigned(its_option), unsigned(self.held[unsigned(other)])
            joint = form.tables[new, its_new] - form.tables[new, its_old]
            joint += form.tables[old, its_old] - form.tables[old, its_new]
            factor = form.factors[unsigned(pair)] if row == NONE else self.totals[_SCALE] * self.weights[row]
            rise += factor * joint
            pair += 1
        return rise

    def passes(
        self, rise: float, limit: float, cell: int, option: int, other: int, its_option: int
    ) -> tuple[bool, float]:
        """Given the rise without the lanes: whether the change passes, and its estimate.

        Broken rows that have no table count as mended. The best feasible state so far passes at any rise.
        """
        cost, rise = self.totals[_COST] + rise, rise - self.totals[_RELIEF]
        may_be_record = cost < self.totals[_RECORD]
        if (rise > limit and not may_be_record) or not self.lanes.shape[1]:
            return rise <= limit, rise
        sums, lanes, penalty, excess = self.form.sums, self.lanes, simd.filled(0.0), simd.filled(0.0)
        first, second = cell * self.options, other * self.options
        held, its_held = self.held[unsigned(cell)], self.held[unsigned(other)]
        for at in range(0, lanes.shape[1], simd.WIDTH):
            change = simd.load(sums, first + option, at) - simd.load(sums, first + held, at)
            change = change + (
                simd.load(sums, second + its_option, at) - simd.load(sums, second + its_held, at)
            )
            amounts = simd.load(lanes, _SUM, at) + change
            penalty = penalty + self.lane_penalties(amounts, at)
            excess = simd.if_above(amounts, excess, amounts, excess)
        rise += simd.total(penalty)
        if may_be_record & (simd.total(excess) == 0):
            self.totals[_RECORD] = cost - _ROUNDING * abs(cost)
            return True, rise
        return rise <= limit, rise

    def lane_penalties(self, amounts: simd.Vector, at: int) -> simd.Vector:
        width = simd.load(self.lanes, _WIDTH, at)
        beyond, inside = amounts - width, amounts + width
        inside = simd.if_above(beyond, 0.0, width + width, simd.if_above(inside, 0.0, inside, 0.0))
        rounded = inside * inside * simd.load(self.lanes, _CURVE, at)
        return simd.load(self.lanes, _WEIGHT, at) * (simd.if_above(beyond, 0.0, beyond, 0.0) + rounded)

    @not_inlined
    def catch_up(self, editor: Editor, state: np.ndarray) -> int:
        """With the changes of state and of weights since the last call. Return the work, in vectors."""
        counts, touches, work = self.counts, editor.counts[TOUCHES], 0
        is_behind = touches - counts[_SEEN] > len(editor.touched)
        is_rebuild_due = counts[_UPDATES] > _UPDATES_FOR_EACH_CELL * len(state)
        if is_behind or is_rebuild_due or self.are_weights_stale():
            work = self.rebuild(state)
        else:
            for touch in range(counts[_SEEN], touches):
                cell = editor.touched_cell(touch)
                work += self.hold(cell, int(state[cell]) - self.form.low[cell], True)
        counts[_SEEN] = touches
        return work + self.reweigh()

    def are_weights_stale(self) -> bool:
        """A row gains weight while it is broken. If rows that are met have changed too, all were scaled."""
        counts = self.counts
        row = counts[_CHECKED] = (counts[_CHECKED] + 1) % max(self.form.row_count, 1)
        if self.form.row_count and self.row_cells[row, 0] != NONE:
            counts[_STALE] = counts[_STALE] + 1 if self.reweigh_pair(row) else 0
        return counts[_STALE] > 2

    def rebuild(self, state: np.ndarray) -> int:
        self.counts[_UPDATES] = self.counts[_STALE] = work = 0
        for row in range(self.form.row_count):
            self.weights[row] = self.rows.weight(row)
        for lane in range(len(self.form.offsets)):
            self.lanes[_SUM, lane] = self.form.offsets[lane]
        for cell in range(len(state)):
            for option in range(self.costs.shape[1]):
                self.costs[cell, option], self.penalties[cell, option] = self.first_costs[cell, option], 0.0
        for cell in range(len(state)):
            work += self.hold(cell, int(state[cell]) - self.form.low[cell], False)
        self.totals[_COST] = 0.0
        for cell in range(len(state)):  # Each pair is in the costs of both its cells.
            self.totals[_COST] += (
                self.costs[cell, self.held[cell]] + self.first_costs[cell, self.held[cell]]
            ) / 2
        return work

    @not_inlined
    def hold(self, cell: int, option: int, replaces: bool) -> int:
        form, before, share = self.form, self.held[cell], np.float32(replaces)
        if replaces and option == before:
            return 0
        self.totals[_COST] += self.rise_of(cell, option) if replaces else 0.0
        self.held[cell] = option
        self.counts[_UPDATES] += replaces
        first, tables, width = cell * self.options, form.tables, self.costs.shape[1]
        for at in range(0, self.lanes.shape[1], simd.WIDTH):
            change = (
                simd.load(form.sums, first + option, at) - simd.load(form.sums, first + before, at) * share
            )
            simd.store(self.lanes, _SUM, at, simd.load(self.lanes, _SUM, at) + change)
        for pair in range(form.starts[cell], form.starts[cell + 1]):
            other, line, row = (
                form.others[unsigned(pair)],
                form.lines[unsigned(pair)],
                form.pair_rows[unsigned(pair)],
            )
            target = self.costs if row == NONE else self.penalties
            factor = form.factors[unsigned(pair)] if row == NONE else np.float32(self.weights[unsigned(row)])
            for at in range(0, width, simd.WIDTH):
                change = simd.load(tables, line + option, at) - simd.load(tables, line + before, at) * share
                simd.store(target, other, at, simd.load(target, other, at) + change * factor)
        return (form.starts[cell + 1] - form.starts[cell]) * width // simd.WIDTH

    @not_inlined
    def reweigh_pair(self, row: int) -> bool:
        """Return whether its weight has changed."""
        form, gain = self.form, self.rows.weight(row) - self.weights[row]
        self.weights[row] = self.rows.weight(row)
        for side in range(2 * (gain != 0)):
            cell, pair = self.row_cells[row, 2 * side], self.row_cells[row, 2 * side + 1]
            other, line = form.others[pair], form.lines[pair] + self.held[cell]
            for at in range(0, self.costs.shape[1], simd.WIDTH):
                change = simd.load(form.tables, line, at) * np.float32(gain)
                simd.store(self.penalties, other, at, simd.load(self.penalties, other, at) + change)
        return gain != 0

    def reweigh(self) -> int:
        rows, lanes, scale, relief = self.rows, self.lanes, self.rows.scale(), 0.0
        for row in rows.penalised():
            if row >= self.form.row_count or not self.is_known[row]:
                relief += scale * rows.penalty_of(row, rows.amount(row))
            elif self.row_cells[row, 0] != NONE:
                self.reweigh_pair(row)
        for lane in range(len(self.form.lane_rows)):
            row = self.form.lane_rows[lane]
            if row != NONE:
                lanes[_WEIGHT, lane] = scale * rows.weight(row)
                lanes[_WIDTH, lane], lanes[_CURVE, lane] = rows.corner(row)
        for at in range(0, lanes.shape[1], simd.WIDTH):
            relief += simd.total(self.lane_penalties(simd.load(lanes, _SUM, at), at))
        self.totals[_SCALE], self.totals[_RELIEF] = scale, relief
        return len(rows.penalised()) + len(self.form.lane_rows)


def new_estimates(form: QuadraticForm, allowed: np.ndarray, rows: Rows) -> Estimates:
    """`allowed` is cells by options."""
    cells, width = form.costs.shape
    first_costs = form.costs.copy()
    first_costs[:, : allowed.shape[1]][~allowed] = _FORBIDDEN
    pairs = np.flatnonzero(form.pair_rows != NONE)
    pairs = pairs[np.argsort(form.pair_rows[pairs], kind="stable")]
    row_cells = np.full((form.row_count, 4), NONE, np.int32)
    owners = np.searchsorted(form.starts, pairs, side="right") - 1
    row_cells[form.pair_rows[pairs[::2]]] = np.column_stack([owners, pairs]).reshape(-1, 4)
    is_known = row_cells[:, 0] != NONE
    is_known[form.lane_rows[form.lane_rows != NONE]] = True
    # A record must be feasible, and its cost must be known without the lanes.
    keeps_records = NONE not in form.lane_rows and len(set(form.lane_rows)) == form.row_count
    lanes = simd.aligned_zeros(4, form.sums.shape[1])
    lanes[_WEIGHT, : len(form.prices)] = form.prices
    return Estimates(
        form=form,
        rows=rows,
        options=allowed.shape[1],
        first_costs=read_only(first_costs),
        row_cells=read_only(row_cells),
        is_known=read_only(is_known),
        held=np.zeros(cells, np.int64),
        costs=simd.aligned_zeros(cells, width),
        penalties=simd.aligned_zeros(cells, width),
        weights=np.zeros(form.row_count),
        lanes=lanes,
        pair_of=np.full(cells, NONE),
        counts=np.array([-(2**40), 0, 0, 0]),
        totals=np.array([0, 0, 0, np.inf if keeps_records else -np.inf]),
    )
