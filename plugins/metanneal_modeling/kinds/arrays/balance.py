"""A move that keeps linear equalities. Each row that a change upsets gets a further cell, which makes up for it."""

import math
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup
from metanneal_modeling.expressions.tables import with_read_only_arrays
from metanneal_modeling.kinds.arrays.quantities import StepSizes, put_nearest, room, step_sizes, within
from metanneal_modeling.linear.rows import LinearRows
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import BIT, REAL, Editor
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_MOST_CELLS, _MOST_ROWS, _LONGEST_SEARCH, _LARGEST_MULTIPLE = 12, 48, 100, 12
_ZERO, _FAR, _SHARE_OF_MENDING, _SHARE_TO_A_BOUND = 1e-9, 1e6, 0.2, 0.3
_CELLS, _ROWS = range(2)


class _Balance(NamedTuple):
    """Gaussian elimination on the few columns that the edit has."""

    equalities: LinearRows
    steps: StepSizes
    cells: np.ndarray
    rows: np.ndarray
    place_of: np.ndarray
    """Each row's place in `rows`, or NONE."""
    pivots: np.ndarray
    """For each cell but the first, the place of the row that it makes up for."""
    effects: np.ndarray
    """For each cell, what its direction does to the rows. The first's is that of the whole edit."""
    directions: np.ndarray
    """For each cell, the mix of it and earlier cells that leaves their rows alone."""
    counts: np.ndarray

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        domains, by_cell = editor.domains, self.equalities.by_cell
        step = self.steps.draw(domains, cell, state[cell], rng)
        step = step * _FAR if rng.uniform() < _SHARE_TO_A_BOUND else step
        step = -step if within(domains, cell, state[cell] + step) == state[cell] else step
        self.counts[_CELLS] = self.counts[_ROWS] = 0
        is_possible = self.add(cell)
        entry = by_cell.starts[cell] + rng.below(by_cell.starts[cell + 1] - by_cell.starts[cell])
        if is_possible and rng.uniform() < _SHARE_OF_MENDING:
            gap, error = self.equalities.value_of(by_cell.places[entry], state, editor.memory)
            if abs(gap) > error:
                step = -gap / by_cell.factors[entry]
                self.effects[0, self.place_of[by_cell.places[entry]]] = 0.0
        while is_possible:
            place = self.upset_row(rng)
            if place == NONE:
                self.put(editor, state, step)
                break
            other = self.partner(editor, state, place, step, rng)
            is_possible = other != NONE and self.add(other) and self.eliminate(place)
        for row in self.rows[: self.counts[_ROWS]]:
            self.place_of[row] = NONE

    def feedback(self, accepted: bool) -> None:
        self.steps.feedback(accepted)

    def add(self, cell: int) -> bool:
        by_cell, counts, line = self.equalities.by_cell, self.counts, self.counts[_CELLS]
        begin, end = by_cell.starts[cell], by_cell.starts[cell + 1]
        if line == _MOST_CELLS or counts[_ROWS] + end - begin > _MOST_ROWS:
            return False
        for place in range(_MOST_ROWS):
            self.effects[line, place] = 0.0
        for other in range(_MOST_CELLS):
            self.directions[line, other] = other == line
        for entry in range(begin, end):
            row = by_cell.places[entry]
            if self.place_of[row] == NONE:
                self.place_of[row], self.rows[counts[_ROWS]] = counts[_ROWS], row
                counts[_ROWS] += 1
            self.effects[line, self.place_of[row]] = by_cell.factors[entry]
        self.cells[line] = cell
        counts[_CELLS] += 1
        return True

    def upset_row(self, rng: Random) -> int:
        """The latest, so that the cells form a path, which one more may close into a short cycle."""
        count = self.counts[_ROWS]
        last = rng.below(count) if self.counts[_CELLS] == 1 else count - 1
        for back in range(count):
            if self.effects[0, (last - back) % count]:
                return (last - back) % count
        return NONE

    def partner(self, editor: Editor, state: np.ndarray, place: int, step: float, rng: Random) -> int:
        """A cell of the row with room to move the right way. Best is one that makes up for other rows too,
        and next one that is at neither bound."""
        by_row, by_cell, row = self.equalities.by_row, self.equalities.by_cell, self.rows[place]
        begin, count = by_row.starts[row], by_row.starts[row + 1] - by_row.starts[row]
        domains, at, best, least = editor.domains, rng.below(count), NONE, math.inf
        for _ in range(min(count, _LONGEST_SEARCH)):
            at = at + 1 if at + 1 < count else 0
            other, ratio = by_row.places[begin + at], -self.effects[0, place] / by_row.factors[begin + at]
            editor.memory.counts[WORK] += 1
            if not room(domains, other, state[other], ratio * step) or self.has(other):
                continue
            is_inside = domains.low[other] < state[other] < domains.high[other] or domains.has_trait(
                other, BIT
            )
            upset = 0.0 if is_inside else 0.5
            for entry in range(by_cell.starts[other], by_cell.starts[other + 1]):
                its_place = self.place_of[by_cell.places[entry]]
                before = self.effects[0, its_place] if its_place != NONE else 0.0
                upset += int(abs(before + ratio * by_cell.factors[entry]) > _ZERO * abs(before)) - int(
                    before != 0
                )
            if upset < least:
                best, least = other, upset
            # Only a later cell can close a cycle.
            if (
                upset < -1
                or (self.counts[_CELLS] < 3 and upset <= 0)
                or (upset < 0.1 and self.counts[_ROWS] == 1)
            ):
                break
        return best

    def has(self, cell: int) -> bool:
        found = False
        for line in range(self.counts[_CELLS]):
            found |= self.cells[line] == cell
        return found

    def eliminate(self, place: int) -> bool:
        line = self.counts[_CELLS] - 1
        for earlier in range(1, line):
            self.subtract(line, earlier)
        if not self.effects[line, place]:
            return False
        self.pivots[line] = place
        self.subtract(0, line)
        return True

    def subtract(self, line: int, other: int) -> None:
        """As much of the other line as clears its pivot."""
        ratio = self.effects[line, self.pivots[other]] / self.effects[other, self.pivots[other]]
        for place in range(self.counts[_ROWS] if ratio else 0):
            before = self.effects[line, place]
            after = before - ratio * self.effects[other, place]
            self.effects[line, place] = after if abs(after) > _ZERO * abs(before) else 0.0
        for cell in range(other + 1):
            self.directions[line, cell] -= ratio * self.directions[other, cell]

    def put(self, editor: Editor, state: np.ndarray, step: float) -> None:
        """As far as the bounds allow, and by a multiple that keeps whole numbers whole."""
        domains, size, unit = editor.domains, abs(step), 0
        for line in range(self.counts[_CELLS]):
            cell, way = self.cells[line], self.directions[0, line]
            if abs(way) > _ZERO:
                size = min(size, room(domains, cell, state[cell], way * step) / abs(way))
                if not domains.has_trait(cell, REAL):
                    first = unit = max(unit, 1)
                    while abs(unit * way - math.floor(unit * way + 0.5)) > _ZERO:
                        unit += first
                        if unit > _LARGEST_MULTIPLE:
                            return
        if unit:
            size = unit * (
                math.floor(size / unit + _ZERO) if size < abs(step) else math.ceil(size / unit - _ZERO)
            )
        for line in range(self.counts[_CELLS]):
            cell = self.cells[line]
            value = state[cell] + self.directions[0, line] * (size if step > 0 else -size)
            put_nearest(editor, state, cell, value)


@attrs.frozen(kw_only=True)
class Balance(ModelMove):
    """Changes a bit, an integer or a real, and a few others so that every linear equality holds as before."""

    has_one_builder: ClassVar[bool] = True
    share_of_ones: ClassVar[float] = 0.5

    def edits(self, variable: VariableKind) -> bool:
        return variable.is_independent

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        free = space.domains.free
        return free[np.diff(space.equalities.by_cell.starts)[free] > 0] if space.equalities else free[:0]

    def default_weight(self, space: ModelSpace) -> float:
        """The engine takes the breaking and mending of rows for progress, and would seldom choose it."""
        return 10.0

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        equalities = with_read_only_arrays(setup.space.equalities)
        return _Balance(
            equalities=equalities,
            steps=step_sizes(setup),
            cells=np.zeros(_MOST_CELLS, np.int64),
            rows=np.zeros(_MOST_ROWS, np.int64),
            place_of=np.full(len(equalities.offsets), NONE),
            pivots=np.zeros(_MOST_CELLS, np.int64),
            effects=np.zeros((_MOST_CELLS, _MOST_ROWS)),
            directions=np.zeros((_MOST_CELLS, _MOST_CELLS)),
            counts=np.zeros(2, np.int64),
        )
