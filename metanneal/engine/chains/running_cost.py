"""Keeps a chain's running total of deltas in agreement with full evaluations."""

import math
import warnings

import numpy as np

from metanneal.engine.chains.builder import Kernels
from metanneal.engine.loop.counters import NEVER
from metanneal.errors import MetannealWarning


class RunningCost:
    STORED = ("first_cost", "first_terms", "largest_cost", "has_drifted")

    def __init__(self, kernels: Kernels) -> None:
        self.kernels, self.counters, self.objective = kernels, kernels.counters, kernels.objective
        self.refresh_interval = max(2**16, 4096 * kernels.size) if self.objective.uses_deltas else NEVER
        self.first_cost = 0.0
        self.first_terms: list[float] = []
        self.largest_cost = 0.0
        """The scale of rounding errors."""
        self.has_drifted = False

    def evaluate_start(self) -> None:
        self.counters.cost = self._evaluate(self.kernels.state)
        self.counters.best = self.counters.saved = self.objective.rank(self.counters.cost)
        self.first_cost, self.first_terms = self.largest_cost, self.objective.terms.current.tolist()
        self._set_loop_target()

    def observe(self, costs: np.ndarray) -> None:
        self.largest_cost = max(self.largest_cost, np.abs(costs).max(initial=0, where=costs < np.inf))

    def refresh_if_due(self, step: int) -> None:
        """Also when the target seems to be reached, since a running total may only have been rounded to it."""
        counters = self.counters
        is_due = counters.best <= counters.target or step % self.refresh_interval == 0
        if self.objective.uses_deltas and step and is_due:
            running = counters.cost
            self.evaluate_best_and_current()
            self._warn_of_drift(running, counters.cost)
            self._set_loop_target()

    def evaluate_best_and_current(self) -> None:
        """Replace the running totals with full evaluations, and rebuild the caches."""
        kernels, counters = self.kernels, self.counters
        kernels.best.save(kernels.state)
        counters.best = counters.saved = self.objective.rank(self._evaluate(kernels.best_copy))
        counters.cost = self._evaluate(kernels.state)
        if (rank := self.objective.rank(counters.cost)) < counters.best:
            counters.best, counters.unsaved = rank, 1

    def evaluate_best(self) -> float:
        """For the final result: it leaves the caches unfit for further steps."""
        self.kernels.best.save(self.kernels.state)
        if self.objective.uses_deltas:
            self._warn_of_drift(self.counters.cost, self._evaluate(self.kernels.state))
        return self._evaluate(self.kernels.best_copy)

    def return_to_start(self) -> None:
        kernels = self.kernels
        kernels.best.save(kernels.state)
        kernels.apply_method("replace")(kernels.state, kernels.problem.space.validate(kernels.settings.start))
        self.objective.terms.current[:] = self.first_terms
        self.evaluate_current()

    def return_to_best(self) -> None:
        self.kernels.best.save(self.kernels.state)
        self.go_to(self.kernels.content(self.kernels.best_copy))

    def go_to(self, state: np.ndarray) -> None:
        kernels = self.kernels
        kernels.best.save(kernels.state)
        kernels.apply_method("replace")(kernels.state, state)
        self.evaluate_best_and_current()

    def evaluate_current(self) -> None:
        with self.objective.sparing_functions():
            self.counters.cost = self._evaluate(self.kernels.state)

    def is_same(self, stored: float, fresh: float, slack: float) -> bool:
        """Up to rounding, also on another processor."""
        scale = max(self.largest_cost, self.counters.temperature)
        return fresh == stored or abs(fresh - stored) <= max(self.objective.precision, 1e-6) * scale + slack

    def _evaluate(self, state: object) -> float:
        cost = self.kernels.cost_of(state)
        self.largest_cost = max(self.largest_cost, abs(cost) if cost < math.inf else 0)
        return cost

    def _set_loop_target(self) -> None:
        """A running total may miss the target by its rounding, so the loop stops a little before it."""
        target = self.kernels.settings.target
        if target is not None:
            slack = 1e-12 * max(self.first_cost, abs(target)) * self.objective.uses_deltas
            self.counters.target = target + min(slack, max(self.counters.best - target, 0) / 2)

    def _warn_of_drift(self, running: float, true: float) -> None:
        tolerance = self.objective.precision * max(self.largest_cost, self.counters.temperature)
        if running != true and abs(running - true) > tolerance and not self.has_drifted:
            self.has_drifted = True
            warnings.warn(
                f"The cost's deltas have drifted from its full evaluation: they add up to {running:.12g}, "
                f"but the cost is {true:.12g}. Pass check=True to find the part at fault.",
                MetannealWarning,
                stacklevel=2,
            )
