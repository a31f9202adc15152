"""Delayed acceptance: candidates take Metropolis's test on their estimates, and the first to pass is proposed."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, unsigned
from metanneal_modeling.expressions.tables import read_only, with_read_only_arrays
from metanneal_modeling.kinds.screening.estimates import Estimates, new_estimates
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.program.memory import WORK
from metanneal_modeling.search.editor import (
    DISTINCT,
    FREE_BEGIN,
    FREE_END,
    OPTIONS,
    PASSED_RISE,
    POSITIONS,
    REJECTED,
    SIZE,
    TEMPERATURE,
    Domains,
    Editor,
)
from metanneal_modeling.search.first_cell import FirstCell
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.search.numbers import int64
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_ASSIGN, _SWAP, _EJECT = range(3)
_MOST_CANDIDATES, _MOST_PARTNERS, _WORK_OF_A_CELL = 200, 128, 8
_DRAWS = 4096
_LIMITS = read_only(-np.log((np.random.default_rng(0).permutation(2 * _DRAWS) + 0.5) / (2 * _DRAWS)))
"""The largest rises that Metropolis's rule accepts at temperature 1, for a run of draws."""
_SHARE_OF_A_PROPOSAL = 0.2
"""What a candidate counts for in the rates that set the temperatures. Screening does useful work at lower ones."""
_MEMORY, _LEAST_SHARE = 0.999, 0.1


def _is_in_permutation(domains: Domains, cell: int) -> bool:
    return domains.has_trait(cell, DISTINCT) and domains.detail(cell, SIZE) == domains.detail(cell, OPTIONS)


def _is_taken(editor: Editor, cell: int, value: int) -> bool:
    """By another element of a variable whose elements all differ."""
    domains = editor.domains
    return (
        domains.has_trait(cell, DISTINCT)
        and editor.positions[domains.detail(cell, POSITIONS) + value] != NONE
    )


class _Screen(NamedTuple):
    estimates: Estimates
    first_cell: FirstCell
    limits: np.ndarray
    is_on: int
    gains: np.ndarray
    """For each way to change a cell, how far the cost has moved lately."""
    work: np.ndarray
    odds: np.ndarray

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        if not (self.is_on and editor.screening[TEMPERATURE]):
            return
        updates = self.estimates.catch_up(editor, state)
        way, work = self.next_way(rng), 0
        while work < _MOST_CANDIDATES and not editor.edit[0]:
            if way == _ASSIGN and not _is_in_permutation(editor.domains, cell):
                tried, more = self.assign(editor, state, cell, rng), 0
            else:
                tried, more = self.exchange(editor, state, cell, wanted, way == _EJECT, rng)
            work += tried + more + _WORK_OF_A_CELL
            editor.screening[REJECTED] += _SHARE_OF_A_PROPOSAL * tried
            cell, wanted = self.first_cell.draw(editor.progress[0] > 0, rng)
        self.gains[way] = _MEMORY * self.gains[way] + abs(editor.screening[PASSED_RISE])
        self.work[way] = _MEMORY * self.work[way] + work
        editor.memory.counts[WORK] += work + updates // 4

    def next_way(self, rng: Random) -> int:
        best = total = 1e-300
        for way in range(3):
            best = max(best, self.gains[way] / self.work[way])
        for way in range(3):
            total = self.odds[way] = total + _LEAST_SHARE + (self.gains[way] / self.work[way] / best) ** 2
        draw = total * rng.uniform()
        return int(draw > self.odds[0]) + int(draw > self.odds[1])

    def assign(self, editor: Editor, state: np.ndarray, cell: int, rng: Random) -> int:
        estimates, temperature = self.estimates, editor.screening[TEMPERATURE]
        options, held = estimates.options, estimates.held[unsigned(cell)]
        option, draw = rng.below(options), rng.below(_DRAWS)
        for tried in range(min(options, _MOST_CANDIDATES)):
            option = option + 1 if option + 1 < options else 0
            limit = temperature * self.limits[unsigned(draw + tried)]
            passes, rise = estimates.passes(estimates.rise_of(cell, option), limit, cell, option, cell, held)
            if passes and option != held and not _is_taken(editor, cell, option):
                self.put(editor, state, cell, option, rise)
                return tried
        return min(options - 1, _MOST_CANDIDATES)

    def exchange(
        self, editor: Editor, state: np.ndarray, cell: int, wanted: int, ejects: bool, rng: Random
    ) -> tuple[int, int]:
        """The cell takes another's value. That takes the cell's, or if it is ejected, one that it held lately."""
        estimates, domains, history = self.estimates, editor.domains, editor.history
        temperature, held, low = editor.screening[TEMPERATURE], estimates.held, estimates.form.low[cell]
        partners = domains.free[domains.detail(cell, FREE_BEGIN) : domains.detail(cell, FREE_END)]
        first, last, own = partners[0], partners[-1], held[unsigned(cell)]
        if history.counts[0] and rng.uniform() < 0.5:
            partners = history.cells[: history.counts[0]]
        ejects = ejects and not domains.has_trait(cell, DISTINCT)
        wanted = wanted - low if wanted >= low and wanted - low != own else rng.below(estimates.options)
        at, draw, tried = rng.below(len(partners)), rng.below(_DRAWS), 0
        count, work = min(len(partners), _MOST_PARTNERS * (1 + 7 * ejects)), estimates.focus(cell, True)
        for _ in range(count):
            at = at + 1 if at + 1 < len(partners) else 0
            other = int64(partners[unsigned(at)])
            option = held[unsigned(other)]
            if (ejects and option != wanted) or option == own or not first <= other <= last:
                continue
            for age in range(1 + 3 * ejects):
                its_option = history.values[unsigned(other), age] - low if age else own
                if age and (its_option == option) | (its_option == own):
                    continue
                tried += 1
                limit = temperature * self.limits[unsigned(draw + tried)]
                rise = estimates.rise_of_both(cell, option, other, its_option)
                passes, rise = estimates.passes(rise, limit, cell, option, other, its_option)
                if passes:
                    self.put(editor, state, cell, option, rise)
                    self.put(editor, state, other, its_option, rise)
                    estimates.focus(cell, False)
                    return tried - 1, (work + count) // 8
        estimates.focus(cell, False)
        return tried, (work + count) // 8

    def put(self, editor: Editor, state: np.ndarray, cell: int, option: int, rise: float) -> None:
        editor.put(state, cell, self.estimates.form.low[cell] + option)
        editor.screening[PASSED_RISE] = rise


@attrs.frozen(kw_only=True)
class Screen(ModelMove):
    """Estimates many changes of one or two elements from tables, and proposes the first that passes."""

    has_one_builder: ClassVar[bool] = True
    share_of_ones: ClassVar[float] = 0.4

    def edits(self, variable: VariableKind) -> bool:
        return True

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        return space.domains.free[: None if space.quadratic else 0]

    def default_weight(self, space: ModelSpace) -> float:
        return 0.5

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        space = setup.space
        form, domains = with_read_only_arrays(space.quadratic), space.domains
        values = form.low[:, None] + np.arange(len(form.sums) // len(form.low))
        allowed = (domains.low[:, None] <= values) & (values <= domains.high[:, None])
        for each in space.variables:
            if each.allowed is not None:
                allowed[each.cells, : each.allowed.shape[1]] &= each.allowed
        estimates = new_estimates(form, allowed, setup.rows)
        return _Screen(estimates, self.first_cell(setup), _LIMITS, int(setup.is_metropolis), *np.ones((3, 3)))
