"""What a chain minimises: one cost, or a weighted sum of costs and constraints' penalties."""

import difflib
import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from metanneal.engine.loop.best import Best
from metanneal.engine.objective.evaluation import CostMethods, finite_or_inf, ignore_state, rise_between
from metanneal.engine.objective.penalties import Penalties
from metanneal.engine.problem import Problem, label
from metanneal.errors import InputTypeError, MetannealWarning
from metanneal.parts import Setup

MET = 1e-9
"""A constraint whose violation is no larger is met."""
INFEASIBLE = 1e200
"""The rank of a state that breaks a constraint is this times one plus its violation."""


class Terms(NamedTuple):
    """One entry for each cost, and then for each constraint."""

    costs: int
    weights: np.ndarray
    current: np.ndarray
    pending: np.ndarray
    movement: np.ndarray
    moved: np.ndarray
    met: np.ndarray

    def weighted(self, index: int, value: float) -> float:
        return float(self.weights[index]) * float(value if index < self.costs else max(value, 0.0))

    def total(self) -> float:
        total = 0.0
        for index in range(len(self.current)):
            total += self.weighted(index, self.current[index])
        return finite_or_inf(total)

    def rank(self, proposed: float) -> float:
        """Any state that meets the constraints beats any that does not."""
        if self.costs == len(self.pending) or proposed == math.inf:
            return proposed
        cost = violation = 0.0
        for index in range(len(self.pending)):
            if index < self.costs:
                cost += self.weights[index] * self.pending[index]
            elif self.pending[index] > MET:
                violation += self.pending[index]
        return INFEASIBLE * (1 + violation) if violation else cost

    def record(self, index: int, value: float) -> None:
        self.pending[index] = value
        if index >= self.costs:
            self.met[index] += self.current[index] <= MET
            if 0 < abs(value - float(self.current[index])) < math.inf:
                self.movement[index] += abs(value - self.current[index])
                self.moved[index] += 1


class SumScorer(NamedTuple):
    """Scores one term in its own way, and then calls the `rest`. Only the last may stop early."""

    term: int
    scorer: Any
    rest: Any
    gets_limit: bool
    terms: Terms

    def score(self, state: Any, change: Any, cost: float, limit: float) -> tuple[float, float]:
        proposed = finite_or_inf(self.add(state, change, 0.0, cost + limit))
        return rise_between(cost, proposed), proposed

    def add(self, state: Any, change: Any, so_far: float, ceiling: float) -> float:
        terms, current, limit = self.terms, self.terms.current[self.term], math.inf
        if self.gets_limit and ceiling < math.inf and so_far < math.inf:
            limit = (ceiling - so_far) / terms.weights[self.term] - current
        value = self.scorer.score(state, change, float(current), limit)[1]
        terms.record(self.term, value)
        weighted = terms.weighted(self.term, value) if value < math.inf else math.inf
        return self.rest.add(state, change, so_far + weighted, ceiling)

    def commit(self, state: Any, change: Any) -> None:
        self.terms.current[self.term] = self.terms.pending[self.term]
        self.scorer.commit(state, change)
        self.rest.commit(state, change)

    def settle(self, state: Any) -> None:
        self.scorer.settle(state)
        self.rest.settle(state)


class _EndOfSum(NamedTuple):
    def add(self, state: Any, change: Any, so_far: float, ceiling: float) -> float:
        return so_far

    def commit(self, state: Any, change: Any) -> None:
        pass

    def settle(self, state: Any) -> None:
        pass


class _Measure(NamedTuple):
    """Evaluates one term afresh, rebuilding its caches, and then calls the `rest`."""

    term: int
    refresh: Any
    rest: Any
    terms: Terms

    def measure(self, state: Any) -> None:
        self.terms.current[self.term] = self.terms.pending[self.term] = finite_or_inf(
            float(self.refresh(state))
        )
        self.rest(state)


class _Unlimited(NamedTuple):
    evaluate: Any

    def refresh(self, state: Any) -> float:
        return self.evaluate(state, math.inf)


def _identity(proposed: float) -> float:
    return proposed


def _warn_of_misnamed_deltas(part: Any, kernel: Any, kinds: set[str], space_kernel: Any) -> None:
    """A delta that is named after the move, and not after its kind of change, would silently never run."""
    for kind in kinds - {"replace"}:
        if hasattr(kernel, f"delta_{kind}"):
            continue
        named = [name.removeprefix("delta_") for name in dir(kernel) if name.startswith("delta_")]
        unknown = [name for name in named if not hasattr(space_kernel, f"apply_{name}")]
        for misnamed in difflib.get_close_matches(kind, unknown, n=1, cutoff=0.7):
            warnings.warn(
                f"{label(part)}'s delta_{misnamed} is never called, because this kind of change is named {kind!r}. "
                f"Rename it delta_{kind}, and any commit_{misnamed} likewise.",
                MetannealWarning,
                stacklevel=2,
            )


class Objective:
    """One chain's cost kernels, and the latest value of each."""

    def __init__(self, problem: Problem, setup: Setup, wrap: Callable[[Any], Any]) -> None:
        self.parts = [cost for cost, _ in problem.costs] + list(problem.constraints.values())
        self.kernels = [part.kernel(setup) for part in self.parts]
        for part, kernel in zip(self.parts, self.kernels, strict=True):
            if not hasattr(kernel, "evaluate"):
                raise InputTypeError(f"The kernel of {label(part)} lacks the method evaluate(state).")
        self.methods = [CostMethods(wrap(kernel)) for kernel in self.kernels]
        self.constraint_names = list(problem.constraints)
        weights = np.zeros(len(self.parts))
        weights[: len(problem.costs)] = [weight for _, weight in problem.costs]
        self.terms = Terms(len(problem.costs), weights, *(np.zeros(len(weights)) for _ in range(5)))
        self.penalties = Penalties(self.terms)
        self.is_single = weights.tolist() == [1.0]
        self.rank = _identity if self.is_single else self.terms.rank
        self.precision = max(part.precision for part in self.parts)
        self._kinds = {move.kind for move, _ in problem.weighted_moves}
        for part, kernel in zip(self.parts, self.kernels, strict=True):
            _warn_of_misnamed_deltas(part, kernel, self._kinds, setup.space_kernel)
        self.uses_deltas = any(map(self._uses_deltas, self.methods))
        self.uses_only_deltas = all(each.has_delta(kind) for each in self.methods for kind in self._kinds)

    def _uses_deltas(self, methods: CostMethods) -> bool:
        return any(map(methods.has_delta, self._kinds))

    def measure_method(self) -> Any:
        """A kernel's method that evaluates every term of a state into `terms`."""
        measure: Any = ignore_state
        for index, methods in enumerate(self.methods):
            refresh = methods.refresh or _Unlimited(methods.evaluate).refresh
            measure = _Measure(index, refresh, measure, self.terms).measure
        return measure

    def scorer(self, kind: str, apply: Any, best: Best, checked: Callable[..., Any]) -> tuple[Any, bool]:
        """The scorer for one kind of change, and whether it can stop early."""
        scorers = [
            checked(methods.scorer(kind, apply, best, self._uses_deltas(methods)), part, methods)
            for part, methods in zip(self.parts, self.methods, strict=True)
        ]
        early_stopping = [
            index
            for index in range(self.terms.costs)
            if self.methods[index].stops_early(kind) and self.terms.weights[index] > 0
        ][:1]
        if self.is_single:
            return scorers[0], bool(early_stopping)
        total: Any = _EndOfSum()
        for index in early_stopping + [index for index in range(len(scorers)) if index not in early_stopping]:
            total = SumScorer(index, scorers[index], total, index in early_stopping, self.terms)
        return total, bool(early_stopping)

    def cost(self) -> float:
        """The latest state's cost without penalties."""
        costs = self.terms.costs
        return finite_or_inf(
            sum(map(float.__mul__, self.terms.weights[:costs].tolist(), self.terms.current.tolist()))
        )

    def violations(self) -> dict[str, float]:
        """The constraints that the latest state does not meet, and by how much."""
        amounts = self.terms.current[self.terms.costs :].tolist()
        return {
            name: amount for name, amount in zip(self.constraint_names, amounts, strict=True) if amount > MET
        }
