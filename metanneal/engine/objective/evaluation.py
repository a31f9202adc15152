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


class ByCostAfter(NamedTuple):
    """The cost tells its value after this kind of change, so the engine keeps no running total."""

    cost_after: Any
    commit: Any
    settle: Any = ignore_state

    def score(self, state: Any, change: Any, cost: float, limit: float) -> tuple[float, float]:
        proposed = finite_or_inf(self.cost_after(state, change, cost + limit if cost < math.inf else cost))
        return rise_between(cost, proposed), proposed


class _Unlimited(NamedTuple):
    evaluate: Any

    def refresh(self, state: Any) -> float:
        return self.evaluate(state, math.inf)


class CostMethods:
    """One cost kernel's methods, with the optional ones filled in."""

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel
        self.evaluate = (
            kernel.evaluate if _takes_limit(kernel.evaluate) else WithoutLimit(kernel.evaluate).evaluate
        )
        self.refresh = getattr(kernel, "refresh", None)
        self.evaluate_afresh = self.refresh or _Unlimited(self.evaluate).refresh

    def incremental_name(self, kind: str) -> str | None:
        """The method that scores this kind of change without a full evaluation."""
        names = f"delta_{kind}", f"cost_after_{kind}"
        return next((name for name in names if hasattr(self.kernel, name)), None)

    def has_delta(self, kind: str) -> bool:
        return self.incremental_name(kind) is not None

    def stops_early(self, kind: str) -> bool:
        return _takes_limit(getattr(self.kernel, self.incremental_name(kind) or "evaluate"))

    def full_scorer(self, kind: str, apply: Any, best: Best, settle: Any = ignore_state) -> Any:
        if kind == "replace":
            return ByReplacement(self.evaluate, settle)
        return ByTrial(self.evaluate, apply, best, settle)

    def scorer(self, kind: str, apply: Any, best: Best, caches_in_use: bool) -> Any:
        if not (name := self.incremental_name(kind)):
            settle = self.refresh if self.refresh and caches_in_use else ignore_state
            return self.full_scorer(kind, apply, best, settle)
        method, commit = getattr(self.kernel, name), getattr(self.kernel, f"commit_{kind}", ignore_change)
        method = method if _takes_limit(method) else WithoutLimit(method).delta
        if name.startswith("cost_after"):
            return ByCostAfter(method, commit)
        return ByDelta(method, commit, self.full_scorer(kind, apply, best).score, ignore_state)


def _takes_limit(method: Any) -> bool:
    return _names_limit(getattr(method, "__func__", method))


@functools.lru_cache(maxsize=1024)
def _names_limit(function: Any) -> bool:
    return "limit" in inspect.signature(function).parameters
