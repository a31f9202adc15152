"""`check=True`: every delta and undo is compared with a full evaluation, and the part at fault is named."""

import math
import pickle
from typing import Any

import numpy as np

from metanneal.engine.objective.evaluation import ByDelta, CostMethods, finite_or_inf
from metanneal.engine.problem import label
from metanneal.errors import InputError, MetannealError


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
    def __init__(self, scorer: Any, cost: Any, methods: CostMethods, move: Any, now: Any) -> None:
        self.scorer, self.cost, self.methods, self.move, self.now = scorer, cost, methods, move, now
        self.commit, self.settle = scorer.commit, scorer.settle
        self.largest = 0.0

    def score(self, state: Any, change: Any, cost: float, limit: float) -> tuple[float, float]:
        seen = (state, change) if self.move.kind == "replace" else (state,)
        before = list(map(_content, seen))
        rise, proposed = self.scorer.score(state, change, cost, math.inf)
        if list(map(_content, seen)) != before:
            raise MetannealError(f"The cost {label(self.cost)} edited the state. Let it work on a copy.")
        if isinstance(self.scorer, ByDelta) and cost < math.inf:
            self._check_delta(state, change, rise)
        return rise, proposed

    def _check_delta(self, state: Any, change: Any, rise: float) -> None:
        current = finite_or_inf(self.methods.evaluate(state, math.inf))
        after = self.scorer.in_full(state, change, current, math.inf)[1]
        self.largest = max(self.largest, abs(current))
        tolerance = self.cost.precision * max(self.largest, abs(after) if after < math.inf else 0)
        if rise != after - current and not abs(rise - (after - current)) <= tolerance:
            kind = self.move.kind
            raise MetannealError(
                f"At step {self.now.step}, {label(self.cost)}'s delta_{kind} gave {rise:.12g} for "
                f"{change!r:.80} from {label(self.move)}, but the cost really changes by "
                f"{after - current:.12g}. Fix delta_{kind}, commit_{kind} or refresh."
            )
