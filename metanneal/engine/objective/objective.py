"""Builds one chain's cost kernels, and joins them into a scorer for each kind of change."""

import difflib
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np

from metanneal.engine.adapters import FunctionCost
from metanneal.engine.loop.best import Best
from metanneal.engine.objective.constraint_functions import ConstraintFunctions
from metanneal.engine.objective.evaluation import CostMethods, ignore_state
from metanneal.engine.objective.penalties import Penalties
from metanneal.engine.objective.row_totals import RowTotals
from metanneal.engine.objective.terms import (
    AsRow,
    EndOfSum,
    Measure,
    Penalised,
    PenalisedScorer,
    SumScorer,
    Terms,
)
from metanneal.engine.problem import Problem, label
from metanneal.errors import InputError, InputTypeError, MetannealWarning, suggest
from metanneal.parts import Cost, Setup
from metanneal.parts.rows import AMOUNT, new_rows


def _identity(proposed: float) -> float:
    return proposed


def _same_cost(cost: float, step: int) -> float:
    return cost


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


def _terms_of(problem: Problem, start: Any) -> list[tuple[Cost, float, str | None]]:
    """Each cost with its weight, and with its name if its value is a constraint's amount."""
    functions = {name: part for name, part in problem.constraints.items() if isinstance(part, FunctionCost)}
    return [
        *((cost, weight, None) for cost, weight in problem.costs),
        *((part, 0.0, name) for name, part in problem.constraints.items() if name not in functions),
        *([(ConstraintFunctions.of(functions, start), 0.0, None)] if functions else []),
    ]


class Objective:
    """One chain's cost kernels and constraint rows, and the latest value of each."""

    def __init__(self, problem: Problem, setup: Setup, wrap: Callable[[Any], Any]) -> None:
        self.parts, weights, names = zip(*_terms_of(problem, setup.state), strict=True)
        self.terms = Terms(np.array(weights, float), np.zeros(len(weights)), np.zeros(len(weights)))
        self._own_rows = [part.constraint_rows(problem.space) for part in self.parts]
        firsts = self._number_rows(problem, names)
        self.rows = new_rows(firsts[-1])
        self.is_constrained = bool(firsts[-1])
        self.is_single = weights == (1.0,) and not self.is_constrained
        self.kernels = [
            part.kernel(attrs.evolve(setup, rows=self.rows._replace(first=first)))
            for part, first in zip(self.parts, firsts, strict=False)
        ]
        self._reports = [
            ignore_state if name is None else AsRow(self.rows._replace(first=end - 1)).report
            for name, end in zip(names, firsts[1:], strict=True)
        ]
        self._kinds = {move.kind for move, _ in problem.weighted_moves}
        for part, kernel, own_rows in zip(self.parts, self.kernels, self._own_rows, strict=True):
            if own_rows and (deltas := [kind for kind in self._kinds if hasattr(kernel, f"delta_{kind}")]):
                raise InputTypeError(
                    f"{label(part)} reports constraint rows, so it needs cost_after_{deltas[0]} in place of "
                    f"delta_{deltas[0]}."
                )
            if not hasattr(kernel, "evaluate"):
                raise InputTypeError(f"The kernel of {label(part)} lacks the method evaluate(state).")
            _warn_of_misnamed_deltas(part, kernel, self._kinds, setup.space_kernel)
        self.methods = [CostMethods(wrap(kernel)) for kernel in self.kernels]
        self.precision = max(part.precision for part in self.parts)
        self.uses_deltas = any(map(self._uses_deltas, self.methods))
        self.uses_only_deltas = all(map(self.has_deltas, self._kinds))

        self.last_work = getattr(self.kernels[0], "last_work", None)
        self._is_known = np.zeros(len(weights), bool)
        self.measure = self._measure_terms()
        self.rank, self.reweigh = _identity, _same_cost
        self.totals = RowTotals(self.rows)
        rounding = np.repeat([part.row_tolerance for part in self.parts], np.diff(firsts))
        self.penalties = Penalties(self.totals, self.groups, problem, rounding)
        if self.is_constrained:
            self._penalised = penalised = Penalised(self.terms, self.penalties.updates, self.measure)
            self.rank, self.reweigh, self.measure = penalised.rank, penalised.reweigh, penalised.measure

    def _number_rows(self, problem: Problem, names: tuple[str | None, ...]) -> list[int]:
        """Find the rows of each named constraint. Return each term's first row, and then the number of rows."""
        groups: dict[str, list[int]] = {}
        firsts, row = [0], 0
        for own, name in zip(self._own_rows, names, strict=True):
            for each, count in [*own.items(), *([] if name is None else [(name, 1)])]:
                groups.setdefault(each, []).extend(range(row, row + count))
                row += count
            firsts.append(row)
        self.groups = {name: np.array(rows, np.int64) for name, rows in groups.items()}
        for name, weights in problem.constraint_weights.items():
            if name not in groups:
                raise InputError(f"There is no constraint {name!r} to weigh. {suggest(name, groups)}")
            if weights.size not in (1, len(groups[name])):
                raise InputError(
                    f"The constraint {name!r} has {len(groups[name])} rows, but {weights.size} weights. "
                    "Give one weight, or one for each row."
                )
        return firsts

    def _uses_deltas(self, methods: CostMethods) -> bool:
        return any(map(methods.has_delta, self._kinds))

    def has_deltas(self, kind: str) -> bool:
        return all(methods.has_delta(kind) for methods in self.methods)

    def _measure_terms(self) -> Any:
        """A kernel's method that evaluates every term of a state into `terms`."""
        measure: Any = ignore_state
        for index, methods in enumerate(self.methods):
            measure = Measure(
                index, methods.evaluate_afresh, self._reports[index], measure, self.terms, self._is_known
            ).measure
        return measure

    @contextmanager
    def sparing_functions(self) -> Iterator[None]:
        """Take the current values of function costs as they are, since the calls of those are promised to be few."""
        self._is_known[:] = [isinstance(part, FunctionCost) for part in self.parts]
        try:
            yield
        finally:
            self._is_known[:] = False

    def scorer(self, kind: str, apply: Any, best: Best, checked: Callable[..., Any]) -> tuple[Any, bool]:
        """The scorer for one kind of change, and whether it can stop early."""
        scorers = [
            checked(methods.scorer(kind, apply, best, self._uses_deltas(methods)), part, methods)
            for part, methods in zip(self.parts, self.methods, strict=True)
        ]
        early_stopping = [
            index
            for index, weight in enumerate(self.terms.weights)
            # A cost that reports rows counts their penalties against its limit, so it cannot be scaled.
            if self.methods[index].stops_early(kind)
            and (weight == 1 if self._own_rows[index] else weight > 0)
        ][:1]
        if self.is_single:
            return scorers[0], bool(early_stopping)
        total: Any = EndOfSum()
        for index in early_stopping + [index for index in range(len(scorers)) if index not in early_stopping]:
            gets_limit, inverse = index in early_stopping, 1 / float(self.terms.weights[index] or 1)
            total = SumScorer(
                index, scorers[index], self._reports[index], total, gets_limit, inverse, self.terms
            )
        if self.is_constrained:
            changes, control = self.penalties.changes, self.penalties.updates.control
            total = PenalisedScorer(total, self.terms, self.totals, changes, control)
        return total, bool(early_stopping)

    def cost(self) -> float:
        """The latest state's cost without penalties."""
        return self.terms.total(self.terms.current)

    def total(self) -> float:
        """The latest state's cost with penalties."""
        return float(self._penalised.total()) if self.is_constrained else self.cost()

    def violations(self) -> dict[str, float]:
        """The constraints that the latest state does not meet, each with the sum over its broken rows."""
        amounts = self.rows.table[:, AMOUNT]
        amounts = np.where(amounts > self.rows.tolerances, amounts, 0)
        return {name: total for name, rows in self.groups.items() if (total := float(amounts[rows].sum()))}

    def constraint_weights(self) -> dict[str, np.ndarray]:
        weights = self.penalties.weights() if self.is_constrained else np.empty(0)
        return {name: weights[rows] for name, rows in self.groups.items()}
