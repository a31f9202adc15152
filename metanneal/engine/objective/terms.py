"""Kernels that add up several costs, and the penalties of constraint rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.engine.objective.evaluation import finite_or_inf, rise_between
from metanneal.engine.objective.penalties import IS_MEASURING, RowChanges, WeightUpdates
from metanneal.engine.objective.row_totals import RowTotals
from metanneal.parts import Rows, not_inlined

INFEASIBLE = 1e200
"""The rank of a state that breaks a constraint is this times one plus its violation."""
_LARGEST_VIOLATION = 1e108
_ROUNDING = 1e-9


class Terms(NamedTuple):
    """The weight and value of each cost. A cost that serves as a constraint has the weight 0."""

    weights: np.ndarray
    current: np.ndarray
    pending: np.ndarray

    def total(self, values: np.ndarray) -> float:
        total = 0.0
        for index in range(len(values)):
            total += float(self.weights[index]) * float(values[index])
        return finite_or_inf(total)


class AsRow(NamedTuple):
    """Reports the value of a cost that serves as a constraint."""

    rows: Rows

    def report(self, value: float) -> None:
        self.rows.report(0, value if value < math.inf else 0.0)


class SumScorer(NamedTuple):
    """Scores one term in its own way, and then calls the `rest`. Only the last may stop early."""

    term: int
    scorer: Any
    report: Any
    rest: Any
    gets_limit: bool
    inverse_weight: float
    terms: Terms

    def score(self, state: Any, change: Any, cost: float, limit: float) -> tuple[float, float]:
        proposed = finite_or_inf(self.add(state, change, 0.0, cost + limit))
        return rise_between(cost, proposed), proposed

    def add(self, state: Any, change: Any, so_far: float, ceiling: float) -> float:
        terms, limit = self.terms, math.inf
        weight, current = float(terms.weights[self.term]), float(terms.current[self.term])
        if self.gets_limit and ceiling < math.inf and so_far < math.inf and current < math.inf:
            limit = (ceiling - so_far) * self.inverse_weight - current
        value = self.scorer.score(state, change, current, limit)[1]
        terms.pending[self.term] = value
        self.report(value)
        return self.rest.add(state, change, so_far + weight * value if value < math.inf else value, ceiling)

    def commit(self, state: Any, change: Any) -> None:
        self.terms.current[self.term] = self.terms.pending[self.term]
        self.scorer.commit(state, change)
        self.rest.commit(state, change)

    def settle(self, state: Any) -> None:
        self.scorer.settle(state)
        self.rest.settle(state)


class EndOfSum(NamedTuple):
    def add(self, state: Any, change: Any, so_far: float, ceiling: float) -> float:
        return so_far

    def commit(self, state: Any, change: Any) -> None:
        pass

    def settle(self, state: Any) -> None:
        pass


class PenalisedScorer(NamedTuple):
    """Adds the penalties of the rows that the costs report while they are scored."""

    costs: SumScorer
    terms: Terms
    totals: RowTotals
    changes: RowChanges
    control: np.ndarray

    @not_inlined
    def score(self, state: Any, change: Any, cost: float, limit: float) -> tuple[float, float]:
        totals, is_measuring = self.totals, self.control[IS_MEASURING]
        totals.clear_reports()
        # The margin keeps the rounding of the running penalty from rejecting a change that is just acceptable.
        ceiling = math.inf if is_measuring else cost + limit + _ROUNDING * totals.penalty()
        after = finite_or_inf(self.costs.add(state, change, 0.0, ceiling + 1e-15 * abs(ceiling)))
        if after == math.inf:
            return rise_between(cost, after), after
        before, penalty_rise = self.terms.total(self.terms.current), totals.penalty_rise()
        if is_measuring:
            self.changes.measure(after - before)
        return rise_between(before, after) + penalty_rise, after + totals.penalty() + penalty_rise

    @not_inlined
    def commit(self, state: Any, change: Any) -> None:
        self.totals.accept_reports()
        self.costs.commit(state, change)

    def settle(self, state: Any) -> None:
        self.costs.settle(state)


class Penalised(NamedTuple):
    """What the loop asks of a constrained objective, apart from scores."""

    terms: Terms
    updates: WeightUpdates
    measure_terms: Any

    def total(self) -> float:
        return self.terms.total(self.terms.current) + self.updates.totals.penalty()

    @not_inlined
    def rank(self, proposed: float) -> float:
        """Any state that meets the constraints beats any that does not."""
        if proposed == math.inf:
            return proposed
        violation = self.updates.totals.violation_after()
        return (
            INFEASIBLE * (1 + min(violation, _LARGEST_VIOLATION))
            if violation
            else self.terms.total(self.terms.pending)
        )

    def reweigh(self, cost: float, step: int) -> float:
        """Update the weights if that is due, and return the current state's cost under them."""
        if not self.updates.is_due(step):
            return cost
        self.updates.update(step)
        return self.total()

    def measure(self, state: Any) -> None:
        totals = self.updates.totals
        totals.clear_reports()
        self.measure_terms(state)
        totals.accept_reports()
        totals.add_up()


class Measure(NamedTuple):
    """Evaluates one term afresh, rebuilding its caches, and then calls the `rest`."""

    term: int
    refresh: Any
    report: Any
    rest: Any
    terms: Terms
    is_known: np.ndarray
    """For each term, whether its current value is already this state's."""

    def measure(self, state: Any) -> None:
        value = self.terms.current[self.term]
        if not self.is_known[self.term]:
            value = finite_or_inf(float(self.refresh(state)))
        self.terms.current[self.term] = self.terms.pending[self.term] = value
        self.report(value)
        self.rest(state)
