"""Decides what HiGHS does in each of its turns, and for how long."""

import math
from typing import Any

import attrs

from metanneal.parts import Solver, Turn, clock_stopped
from metanneal_modeling.extending import LinearModel

_SHORTEST_RUN = 0.02
"""A run of fewer seconds, or of fewer than 20,000 steps, anneals alone."""
_SMALL_ENTRIES, _LEAST_SECONDS = 3000, 0.1
# Shares of the run's budget.
_TRIAL = 0.03
"""Each of deriving the program, solving its relaxation and a first search may take this, whether or not it pays."""
_WHOLE, _WHOLE_NEAR_A_PROOF, _NEIGHBOURHOODS = 0.15, 0.4, 0.1
_FIRST_WITH_QUANTITIES, _WHOLE_WITH_QUANTITIES, _MOST_WITH_QUANTITIES = 0.2, 0.4, 0.82
_SLOW_RELAXATION = 0.02
"""HiGHS seldom has a plan before it has spent some forty times as long as the relaxation took."""
_FEW_VALUES = 10
"""With no more between the bound and the best cost, HiGHS often rules them all out."""
_SMALL_GAP = 0.1
"""Where the bound is further below the best cost, HiGHS seldom beats annealing on discrete variables."""


@attrs.define(eq=False)
class HighsSolver(Solver):
    """Solves a model's linear form with HiGHS: as a whole, near the best state, or for its quantities."""

    model: LinearModel
    _search: Any = attrs.field(init=False, default=None)
    _relaxation: Any = attrs.field(init=False, default=None)
    _is_slow: bool = attrs.field(init=False, default=False)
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
        search.begin(turn)
        search.check_bound()
        if search.is_over:
            return
        if turn.moment == 0 and search.exact.matrix.nnz <= _SMALL_ENTRIES:
            search.solve_whole(min(trial, max(trial / 2, _LEAST_SECONDS)))
        elif turn.moment == 1:
            self._after_pilot(turn, trial)
        elif turn.moment == 2 and found.reserved:
            self._after_cooling(turn, trial)

    def _search_for(self, program: Any, turn: Turn, is_whole_model: bool) -> Any:
        if program is None:
            return None
        with clock_stopped():
            from metanneal_highs.search import Search

        return Search(self.model, program, turn, is_whole_model)

    def _solve_quantities(self, turn: Turn, trial: float) -> None:
        """The discrete variables stay as annealing has them, and need not be linear."""
        search = self._search_for(self.model.program(trial, around=turn.state), turn, False)
        if search:
            search.solve_whole(trial)
            turn.findings.reserved = (
                min(2 * search.runner.spent, trial) if turn.moment == 1 else turn.findings.reserved
            )

    def _relax(self, turn: Turn, trial: float) -> None:
        seconds = _FIRST_WITH_QUANTITIES * turn.seconds if self.model.has_quantities else trial
        self._relaxation = self._search.relaxation(seconds)
        self._is_slow = self._search.runner.spent > max(_SLOW_RELAXATION * turn.seconds, _LEAST_SECONDS / 2)

    def _after_pilot(self, turn: Turn, trial: float) -> None:
        search, found, annealed = self._search, turn.findings, turn.findings.cost
        self._relax(turn, trial)
        bound = search.scaled.true_cost(self._relaxation.bound)
        if search.is_over:
            return
        if self.model.has_quantities:
            return self._with_quantities(turn, trial, annealed)

        def should_continue(progress: Any) -> bool:
            cost, lowest = map(search.scaled.true_cost, progress[1:])
            is_ahead = cost < annealed and progress.seconds < _WHOLE * turn.seconds
            is_nearly_proved = search.program.has_whole_cost and cost - lowest <= _FEW_VALUES
            is_worth_more = _gap(cost, lowest) < _SMALL_GAP and (is_ahead or is_nearly_proved)
            return cost > turn.target and (progress.seconds < trial or is_worth_more)

        if self._relaxation.is_finished and (annealed == math.inf or _gap(annealed, bound) < 3 * _SMALL_GAP):
            search.solve_whole(_WHOLE_NEAR_A_PROOF * turn.seconds, should_continue)
        if _gap(found.cost, max(bound, found.bound)) < _SMALL_GAP:
            found.reserved = _NEIGHBOURHOODS * turn.seconds

    def _with_quantities(self, turn: Turn, trial: float, annealed: float) -> None:
        """Annealing is weak on these, so HiGHS keeps the time while it is ahead and near its bound."""
        search, found = self._search, turn.findings
        relaxed = search.scaled.true_cost(self._relaxation.bound)
        if self._is_slow:
            found.reserved = 2 * _NEIGHBOURHOODS * turn.seconds
            return
        if annealed < math.inf:
            search.solve_quantities(turn.state)

        def should_continue(progress: Any) -> bool:
            cost, lowest = map(search.scaled.true_cost, progress[1:])
            if cost <= turn.target or progress.seconds < _FIRST_WITH_QUANTITIES * turn.seconds:
                return cost > turn.target
            if cost == math.inf:  # Cuts that raise the bound much tend to lead to a plan.
                return lowest > -math.inf and _gap(lowest, relaxed) > _SMALL_GAP
            is_ahead = _gap(annealed, cost) > _SMALL_GAP / 10 and _gap(cost, lowest) < _SMALL_GAP
            return is_ahead and progress.seconds < _WHOLE_WITH_QUANTITIES * turn.seconds

        if self._relaxation.is_finished and not search.is_over:
            search.solve_whole(_MOST_WITH_QUANTITIES * turn.seconds - search.runner.spent, should_continue)
        lead = _gap(annealed, found.cost) if found.state is not None else 0
        share = _NEIGHBOURHOODS * (1 + 3 * (lead > _SMALL_GAP and annealed < math.inf))
        left = _MOST_WITH_QUANTITIES * turn.seconds - search.runner.spent
        is_ahead = lead > _SMALL_GAP / 10 and _gap(found.cost, found.bound) < _SMALL_GAP
        is_repairing = (
            found.state is None and found.bound > -math.inf and _gap(found.bound, relaxed) > _SMALL_GAP
        )
        found.reserved = max(left if is_ahead or is_repairing else min(left, share * turn.seconds), trial)

    def _after_cooling(self, turn: Turn, trial: float) -> None:
        search = self._search
        if self._relaxation is None:  # The run was resumed. Its allowance is as it would have been.
            self._relax(turn, trial)
            search.begin(turn)
        if self.model.has_quantities and self.model.cost_of(turn.state) < math.inf:
            search.solve_quantities(turn.state)
        search.improve(turn.findings.reserved - search.runner.spent, self._relaxation, self._is_slow)


def _gap(cost: float, lower: float) -> float:
    return (cost - lower) / (abs(cost) or 1) if cost < math.inf else math.inf
