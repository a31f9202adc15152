"""The ways to score a change, behind one set of methods that the loop calls.

`score` returns the rise and the proposed cost, and leaves the state as it was. `commit` runs just
before an accepted change is applied, and `settle` just after.
"""

import functools
import inspect
import math
from typing import Any, NamedTuple

from metanneal.engine.loop.best import Best


def finite_or_inf(cost: float) -> float:
    """NaN and both infinities rank equal, and worse than any finite cost."""
    return cost if abs(cost) < math.inf else math.inf


def rise_between(cost: float, proposed: float) -> float:
    return proposed - cost if cost < math.inf else -math.inf


def ignore_state(state: Any) -> None:
    pass


def ignore_change(first: Any, second: Any) -> None:
    pass


class WithoutLimit(NamedTuple):
    """Lets the engine pass a limit to a method that takes none."""

    method: Any

    def evaluate(self, state: Any, limit: float) -> float:
        return self.method(state)

    def delta(self, state: Any, change: Any, limit: float) -> float:
        return self.method(state, change)


class ByReplacement(NamedTuple):
    """The change is a whole state, so it is evaluated without being applied."""

    evaluate: Any
    settle: Any
    commit: Any = ignore_change

    def score(self, state: Any, change: Any, cost: float, limit: float) -> tuple[float, float]:
        proposed = finite_or_inf(self.evaluate(change, cost + limit))
        return rise_between(cost, proposed), proposed


class ByTrial(NamedTuple):
    """Apply, evaluate, undo."""

    evaluate: Any
    apply: Any
    best: Best
    settle: Any
    commit: Any = ignore_change

    def score(self, state: Any, change: Any, cost: float, limit: float) -> tuple[float, float]:
        # The cost may raise while the trial is in place. A copy is cheap compared with a full evaluation.
        self.best.save(state)
        undo = self.apply(state, change)
        proposed = finite_or_inf(self.evaluate(state, cost + limit))
        self.apply(state, undo)
        return rise_between(cost, proposed), proposed


class ByDelta(NamedTuple):
    """The cost has a delta for this kind of change."""

    delta: Any
    commit: Any
    in_full: Any
    settle: Any

    def score(self, state: Any, change: Any, cost: float, limit: float) -> tuple[float, float]:
        rise = finite_or_inf(float(self.delta(state, change, limit)))
        if cost == math.inf:  # A delta cannot be added to an infinite cost.
            return self.in_full(state, change, cost, math.inf)
        return rise, cost + rise


class CostMethods:
    """One cost kernel's methods, with the optional ones filled in."""

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel
        self.evaluate = (
            kernel.evaluate if _takes_limit(kernel.evaluate) else WithoutLimit(kernel.evaluate).evaluate
        )
        self.refresh = getattr(kernel, "refresh", None)

    def has_delta(self, kind: str) -> bool:
        return hasattr(self.kernel, f"delta_{kind}")

    def stops_early(self, kind: str) -> bool:
        return _takes_limit(getattr(self.kernel, f"delta_{kind}", self.kernel.evaluate))

    def scorer(self, kind: str, apply: Any, best: Best, caches_in_use: bool) -> Any:
        settle = self.refresh if self.refresh and caches_in_use else ignore_state
        in_full: Any = (
            ByReplacement(self.evaluate, settle)
            if kind == "replace"
            else ByTrial(self.evaluate, apply, best, settle)
        )
        if not self.has_delta(kind):
            return in_full
        delta = getattr(self.kernel, f"delta_{kind}")
        return ByDelta(
            delta if _takes_limit(delta) else WithoutLimit(delta).delta,
            getattr(self.kernel, f"commit_{kind}", ignore_change),
            in_full.score,
            ignore_state,
        )


def _takes_limit(method: Any) -> bool:
    return _names_limit(getattr(method, "__func__", method))


@functools.lru_cache(maxsize=1024)
def _names_limit(function: Any) -> bool:
    return "limit" in inspect.signature(function).parameters
