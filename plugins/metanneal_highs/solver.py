"""Decides what HiGHS does in each of its turns, and for how long."""

import math
from typing import Any

import attrs

from metanneal.parts import Solver, Turn
from metanneal_modeling.extending import LinearModel

_SHORTEST_RUN = 0.02
"""A run of fewer seconds, or of fewer than 20,000 steps, anneals alone."""
_SMALL_ENTRIES, _LEAST_SECONDS = 3000, 0.1
# Shares of the run's budget.
_TRIAL = 0.03
"""Each of deriving the program, solving its relaxation and a first search may take this, whether or not it pays."""
_WHOLE, _NEIGHBOURHOODS = 0.15, 0.25
_RELAXATION_OF_QUANTITIES, _WHOLE_OF_QUANTITIES, _NEIGHBOURHOODS_OF_QUANTITIES = 0.3, 0.45, 0.8
_SMALL_GAP = 0.1
"""Where the bound is further below the best cost, HiGHS seldom beats annealing on discrete variables."""


@attrs.define(eq=False)
class HighsSolver(Solver):
    """Solves a model's linear form with HiGHS: as a whole, near the best state, or for its quantities."""

    model: LinearModel
    _search: Any = attrs.field(init=False, default=None)
    _relaxation: Any = attrs.field(init=False, default=None)
    _has_tried: bool = attrs.field(init=False, default=False)

    def take_turn(self, turn: Turn) -> None:
        if turn.seconds < _SHORTEST_RUN:
            return
        trial = max(_TRIAL * turn.seconds, min(_LEAST_SECONDS, turn.seconds / 2))
        if not self._has_tried:
            self._has_tried = True
            self._search = self._search_for(
                self.model.program(trial * (1 + 3 * self.model.has_quantities)), turn, True
            )
        search, found = self._search, turn.findings
        if not search and not (turn.moment and self.model.has_quantities):
            return
        if (cost := self.model.cost_of(turn.state)) < found.cost:
            found.state, found.cost = turn.state, cost
        if not search:
            return self._solve_quantities(turn, trial)
        search.runner = type(search.runner)(turn)
        search.check_bound()
        if search.is_over:
            return
        if turn.moment == 0 and search.exact.matrix.nnz <= _SMALL_ENTRIES:
            search.solve_whole(trial)
        elif turn.moment == 1:
            self._after_pilot(turn, trial)
        elif turn.moment == 2 and found.reserved:
            self._after_cooling(turn, trial)

    def _search_for(self, program: Any, turn: Turn, is_whole_model: bool) -> Any:
        if program is None:
            return None
        from metanneal_highs.runs import Runner
        from metanneal_highs.search import Search

        return Search(self.model, program, Runner(turn), is_whole_model)

    def _solve_quantities(self, turn: Turn, trial: float) -> None:
        """The discrete variables stay as annealing has them, and need not be linear."""
        search = self._search_for(self.model.program(trial, around=turn.state), turn, False)
        if search:
            search.solve_whole(trial)
            turn.findings.reserved = (
                min(2 * search.runner.spent, trial) if turn.moment == 1 else turn.findings.reserved
            )

    def _relax(self, turn: Turn, trial: float) -> None:
        seconds = _RELAXATION_OF_QUANTITIES * turn.seconds if self.model.has_quantities else trial
        self._relaxation = self._search.relaxation(seconds)

    def _after_pilot(self, turn: Turn, trial: float) -> None:
        search, found, has_quantities = self._search, turn.findings, self.model.has_quantities
        annealed = found.cost
        if has_quantities:
            search.solve_quantities(turn.state)
        self._relax(turn, trial)
        bound = search.scaled.true_cost(self._relaxation.bound)

        def pays(progress: Any) -> bool:
            cost, lowest = map(search.scaled.true_cost, progress[1:])
            is_near = _gap(cost, lowest) < _SMALL_GAP
            is_ahead = (cost < annealed and (is_near or has_quantities)) or (
                has_quantities and annealed == math.inf
            )
            return cost > turn.target and (progress.seconds < trial * (1 + 3 * has_quantities) or is_ahead)

        if (
            self._relaxation.is_finished
            and not search.is_over
            and (has_quantities or annealed == math.inf or _gap(annealed, bound) < 3 * _SMALL_GAP)
        ):
            search.solve_whole((_WHOLE_OF_QUANTITIES if has_quantities else _WHOLE) * turn.seconds, pays)
        if has_quantities and _gap(annealed, found.cost) > _SMALL_GAP / 10 and found.state is not None:
            found.reserved = max(_NEIGHBOURHOODS_OF_QUANTITIES * turn.seconds - search.runner.spent, trial)
        elif _gap(found.cost, max(bound, found.bound)) < _SMALL_GAP:
            found.reserved = _NEIGHBOURHOODS * turn.seconds
        else:
            found.reserved = trial * has_quantities

    def _after_cooling(self, turn: Turn, trial: float) -> None:
        search = self._search
        if self._relaxation is None:  # The run was resumed. Its allowance is as it would have been.
            self._relax(turn, trial)
            search.runner = type(search.runner)(turn)
        if self.model.has_quantities:
            search.solve_quantities(turn.state)
        search.improve(turn.findings.reserved - search.runner.spent, self._relaxation)


def _gap(cost: float, lower: float) -> float:
    return (cost - lower) / (abs(cost) or 1) if cost < math.inf else math.inf
