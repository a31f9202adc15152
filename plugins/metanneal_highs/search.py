"""What HiGHS can do for one program: bound it, solve it, and improve on a solution. The model judges every answer."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from metanneal.parts import Findings, Turn
from metanneal_highs.neighbourhoods import Neighbourhoods
from metanneal_highs.runs import Outcome, Progress, Runner
from metanneal_highs.scaling import Arrays, scaled
from metanneal_modeling.extending import LinearModel, LinearProgram

_MARGINS = 0.0, 1e-12, 1e-9, 1e-6
"""Shares of a row's terms that are left unused, one after another, until the model finds the reals feasible."""
_LEAST_GAIN = 1e-6
_WIDE = 20
"""Whole numbers with more values than this are first taken as reals, which HiGHS handles far sooner."""
_NEIGHBOURHOOD_SHARE, _LONGEST_NEIGHBOURHOOD = 0.04, 10.0


class Search:
    def __init__(self, model: LinearModel, program: LinearProgram, turn: Turn, is_whole_model: bool) -> None:
        self.model, self.program, self.runner, self.scaled = model, program, Runner(turn), scaled(program)
        self.exact = arrays = self.scaled.arrays
        widths = (arrays.high - arrays.low)[arrays.is_whole & ~arrays.is_binary]
        is_wide = arrays.is_binary.any() and len(widths) and np.median(widths) > _WIDE
        self.relaxed = arrays._replace(is_whole=arrays.is_binary) if is_wide else arrays
        self.may_bound = is_whole_model and self.scaled.is_trusted
        self.options = {"mip_abs_gap": 0.99 / self.scaled.cost_unit} if program.has_whole_cost else {}

    def begin(self, turn: Turn) -> None:
        """Count the seconds from here."""
        self.runner = Runner(turn)

    @property
    def findings(self) -> Findings:
        return self.runner.turn.findings

    @property
    def is_over(self) -> bool:
        found = self.findings
        return found.cost <= max(found.bound, self.runner.turn.target) or self.runner.is_late

    def note_bound(self, bound: float) -> None:
        """It is rounded to the safe side. One that a feasible state beats shows that none can be trusted."""
        found, bound = self.findings, self.scaled.true_cost(bound)
        if self.may_bound and bound > -math.inf:
            tolerance = self.scaled.tolerance(bound) if bound < math.inf else 0.0
            safe = float(np.ceil(bound - tolerance)) if self.program.has_whole_cost else bound - tolerance
            found.bound = max(found.bound, safe)
        self.check_bound()

    def check_bound(self) -> None:
        found = self.findings
        if found.state is None:
            return
        tolerance = self.scaled.tolerance(found.cost)
        if found.bound > found.cost + (0 if self.program.has_whole_cost else 100 * tolerance):
            found.bound, self.may_bound = -math.inf, False
        elif found.cost <= found.bound + 2 * tolerance * (not self.program.has_whole_cost):
            found.bound = found.cost

    def offer(self, values: np.ndarray | None, may_repair: bool = True) -> None:
        """HiGHS meets rows and whole numbers only to within a tolerance, so the quantities may need repair."""
        if values is None or values[len(self.exact.cost) :].sum() > _LEAST_GAIN:
            return
        values = values[: len(self.exact.cost)]
        if not self.scaled.true_cost(self.exact.cost @ values) < self.findings.cost:
            return
        exact, is_met = self.exact, self._keep(values)
        if is_met or not may_repair:
            return
        arrays = exact.with_fixed(exact.is_binary, np.rint(values))
        sizes = np.where(abs(exact.matrix) @ ~exact.is_whole > 0, abs(exact.matrix) @ abs(values), 0)
        for margin in _MARGINS:
            row_high = exact.row_high - margin * sizes * (exact.row_low < exact.row_high)
            options: dict[str, Any] = {"primal_feasibility_tolerance": 1e-9, "mip_rel_gap": 1e-6}
            found = self.runner.run(arrays._replace(row_high=row_high), self._short(), **options).values
            if found is None or self._keep(found):
                return
            arrays = arrays.with_fixed(exact.is_whole, np.rint(found))

    def _keep(self, values: np.ndarray) -> bool:
        low, high = self.exact.low, self.exact.high
        values = np.where(abs(values - low) < 1e-11, low, np.where(abs(values - high) < 1e-11, high, values))
        state = self.program.decode(values * self.scaled.units)
        if (cost := self.model.cost_of(state)) < self.findings.cost:
            self.findings.state, self.findings.cost = state, cost
            self.check_bound()
        return cost < math.inf

    def _short(self) -> float:
        """The seconds for one subproblem."""
        return min(max(_NEIGHBOURHOOD_SHARE * self.runner.turn.seconds, 0.05), _LONGEST_NEIGHBOURHOOD)

    def values_of(self, state: np.ndarray | None, arrays: Arrays | None = None) -> np.ndarray | None:
        """All columns' values for a state."""
        if state is None:
            return None
        arrays = arrays or self.exact
        return self.runner.run(arrays.with_fixed(*self._decisions(state, arrays)), self._short()).values

    def _decisions(self, state: np.ndarray, arrays: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """Which columns hold the model's variables, and their values in a state."""
        is_decision, values = np.zeros(len(arrays.cost), bool), np.zeros(len(arrays.cost))
        at = self.program.decisions
        is_decision[at], values[at] = True, self.program.encode(state) / self.scaled.units[at]
        return is_decision, values

    def relaxation(self, seconds: float) -> Outcome:
        outcome = self.runner.run(self.exact._replace(is_whole=self.exact.is_whole & False), seconds)
        self.note_bound(outcome.bound)
        if (
            outcome.values is not None
            and (abs(outcome.values - np.rint(outcome.values)) < 1e-6)[self.exact.is_whole].all()
        ):
            self.offer(outcome.values)
        return outcome

    def solve_whole(self, seconds: float, should_continue: Callable[[Progress], bool] | None = None) -> None:
        end = self.runner.spent + seconds
        for arrays in [self.relaxed, self.exact][: 1 + (self.relaxed.is_whole != self.exact.is_whole).any()]:
            start = self.values_of(self.findings.state)
            outcome = self._run_and_offer(
                arrays, end - self.runner.spent, start, should_continue, **self.options
            )
            self.note_bound(outcome.bound)
            if self.is_over or not outcome.is_finished:
                return

    def solve_quantities(self, state: np.ndarray) -> None:
        """With all bits as in a state, which need not be feasible."""
        is_fixed, values = self._decisions(state, self.exact)
        if (known := self.values_of(state)) is not None:
            is_fixed[:], values = True, np.rint(known)
        self._run_and_offer(self.relaxed.with_fixed(is_fixed & self.exact.is_binary, values), self._short())

    def improve(self, seconds: float, relaxation: Outcome | None, is_slow: bool) -> None:
        """Solve one neighbourhood of the best solution after another. With none, repair the chains' best state."""
        runner, arrays, state, size = self.runner, self.relaxed, self.findings.state, len(self.exact.cost)
        if state is None:
            arrays, state, relaxation = arrays.with_slack(self.program.is_rule), runner.turn.state, None
        is_binary, end = arrays.is_binary, runner.spent + seconds
        if not is_binary.any() or (values := self.values_of(state, arrays)) is None:
            return self.solve_whole(end - runner.spent)
        rng = np.random.default_rng([runner.turn.seed, runner.turn.moment])
        neighbourhoods = Neighbourhoods(
            self.program.blocks, is_binary, relaxation, rng, self.model.has_quantities
        )
        if is_slow:
            neighbourhoods.keep_the_small()
        while runner.spent < end and not self.is_over:
            kind, began = neighbourhoods.next(), runner.spent
            if kind.share >= 1:
                return self.solve_whole(end - began)
            arrays.high[size:] = values[size:]  # No rule gets worse.
            part = arrays.with_fixed(
                ~neighbourhoods.free(kind, values), np.where(is_binary, np.rint(values), values)
            )
            outcome = self._run_and_offer(
                part, min(self._short(), end - began), values, is_neighbourhood=True, **self.options
            )
            gain = 0.0 if outcome.values is None else float(arrays.cost @ (values - outcome.values))
            kind.learn(gain * (gain > _LEAST_GAIN), runner.spent - began, self._short(), outcome.is_finished)
            values = values if outcome.values is None or gain < -_LEAST_GAIN else outcome.values

    def _run_and_offer(self, arrays: Arrays, seconds: float, *arguments: Any, **options: Any) -> Outcome:
        try:
            outcome = self.runner.run(arrays, seconds, *arguments, **options)
        except KeyboardInterrupt:
            self.offer(self.runner.latest, may_repair=False)
            raise
        self.offer(outcome.values)
        return outcome
