"""`check=True`: every delta and undo is compared with a full evaluation, and the part at fault is named."""

import math
import pickle
from typing import Any

import numpy as np

from metanneal.engine.objective.evaluation import CostMethods, finite_or_inf
from metanneal.engine.problem import label
from metanneal.errors import InputError, MetannealError
from metanneal.parts.rows import AMOUNT, FLOOR, REPORTED, Rows


def _content(state: Any) -> Any:
    if isinstance(state, np.ndarray) and not state.dtype.hasobject:
        return state.tobytes()
    try:
        return pickle.dumps(state)
    except (pickle.PicklingError, AttributeError, TypeError):
        return repr(state)


def requiring_whole_states(move: Any, propose: Any) -> Any:
    """Wrap `propose` to explain the error of a move that does not set its `kind`."""

    def checked(state: Any, now: Any, rng: Any) -> Any:
        change = propose(state, now, rng)
        if not isinstance(change, np.ndarray):
            raise InputError(
                f"The move {label(move)} proposed {change!r:.60}, but its kind is 'replace', which takes a whole "
                "new state. Set its `kind` to the space's name for that change, such as 'swap' or 'assign'."
            )
        return change

    return checked


class CheckedMove:
    def __init__(self, move: Any, propose: Any, declines: Any, apply: Any, space: Any) -> None:
        self.move, self.space = move, space
        self._propose, self.declines, self.apply = propose, declines, apply

    def propose(self, state: Any, now: Any, rng: Any) -> Any:
        before = _content(state)
        change = self._propose(state, now, rng)
        if _content(state) != before:
            raise MetannealError(
                f"The move {label(self.move)} edited the state. It may only propose a change."
            )
        if self.declines(change):
            return change
        if self.move.kind == "replace":
            self._check_in_space(change)
            return change
        undo = self.apply(state, change)
        self._check_in_space(state)
        if undo is not None:
            self.apply(state, undo)
        if undo is None or _content(state) != before:
            raise MetannealError(
                f"{label(self.space)}'s apply_{self.move.kind} did not return the change that undoes it, "
                f"for {change!r:.80} from {label(self.move)}."
            )
        return change

    def _check_in_space(self, state: Any) -> None:
        try:
            self.space.validate(state)
        except InputError as error:
            raise MetannealError(f"The move {label(self.move)} left the space. {error}") from None


class CheckedScorer:
    def __init__(
        self, scorer: Any, in_full: Any, cost: Any, methods: CostMethods, move: Any, now: Any, rows: Rows
    ) -> None:
        self.scorer, self.in_full, self.cost, self.methods = scorer, in_full, cost, methods
        self.move, self.now, self.rows = move, now, rows
        self.commit, self.settle = scorer.commit, scorer.settle
        self.largest = 0.0

    def score(self, state: Any, change: Any, cost: float, limit: float) -> tuple[float, float]:
        seen = (state, change) if self.move.kind == "replace" else (state,)
        before, first_report = list(map(_content, seen)), self.rows.counts[REPORTED]
        rise, proposed = self.scorer.score(state, change, cost, math.inf)
        if list(map(_content, seen)) != before:
            raise MetannealError(f"The cost {label(self.cost)} edited the state. Let it work on a copy.")
        if (name := self.methods.incremental_name(self.move.kind)) and cost < math.inf:
            self._check_delta(name, state, change, rise, first_report)
        return rise, proposed

    def _check_delta(self, name: str, state: Any, change: Any, rise: float, first_report: int) -> None:
        rows = self.rows
        reports = rows.counts.copy(), rows.sums.copy(), rows.reported.copy(), rows.reported_amounts.copy()
        amounts = self._take_reports(first_report)
        current = finite_or_inf(self.methods.evaluate(state, math.inf))
        self._take_reports(first_report)
        after = self.in_full.score(state, change, current, math.inf)[1]
        true_amounts = self._take_reports(first_report)
        rows.counts[:], rows.sums[:], rows.reported[:], rows.reported_amounts[:] = reports

        self.largest = max(self.largest, abs(current))
        tolerance = self.cost.precision * max(self.largest, abs(after) if after < math.inf else 0)
        if rise != after - current and not abs(rise - (after - current)) <= tolerance:
            found = f"a rise of {rise:.12g}", f"the cost really changes by {after - current:.12g}"
            raise self._error(name, change, *found)
        is_right = np.isclose(amounts, true_amounts, self.cost.precision, self.cost.precision)
        if not is_right.all():
            row = is_right.argmin()
            found = f"row {row} the amount {amounts[row]:.12g}", f"it really is {true_amounts[row]:.12g}"
            raise self._error(name, change, *found)

    def _take_reports(self, first_report: int) -> np.ndarray:
        """Every row's amount after the reports from this one on, which are then forgotten."""
        rows, reports = self.rows, slice(first_report, self.rows.counts[REPORTED])
        if len(set(rows.reported[reports].tolist())) < reports.stop - first_report:
            raise MetannealError(f"{label(self.cost)} reported a row twice. Report each once for a change.")
        amounts = rows.table[:, AMOUNT].copy()
        amounts[rows.reported[reports]] = rows.reported_amounts[reports]
        rows.counts[REPORTED] = first_report
        return np.maximum(amounts, rows.table[:, FLOOR])

    def _error(self, name: str, change: Any, claimed: str, actual: str) -> MetannealError:
        return MetannealError(
            f"At step {self.now.step}, {label(self.cost)}'s {name} gave {claimed} for {change!r:.80} from "
            f"{label(self.move)}, but {actual}. Fix {name}, commit_{self.move.kind} or refresh."
        )
