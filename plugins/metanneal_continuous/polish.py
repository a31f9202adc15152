"""SciPy's local search, held inside the box and the budget, and shielded from costs that are not finite."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from metanneal_continuous.objective import LOCAL_SEARCH, Objective, Stop

_FORWARD, _CENTRAL = 1e-8, 1e-7
_TOO_SHORT_FOR_FORWARD, _NEGLIGIBLE = 1e-4, 1e-10
_MOST_FOR_FULL_BFGS = 64
_WALL = 300
_SAME_MINIMUM = 1e-2
"""A search that has only this share of its way to the best known point left is taken to end there."""


class _Method(NamedTuple):
    name: str
    options: dict[str, float]
    first_step: float
    """In half widths, until some curvature is known."""
    most_failures: int
    """Points in a row that are no better. SciPy's own tolerances are absolute, so this ends the search."""


# SLSQP never rescales its first Hessian, and mends steps that are too long far sooner than short ones.
_FULL_BFGS = _Method("SLSQP", {"maxiter": 10**9, "ftol": 1e-300}, 300, 18)
_LIMITED_BFGS = _Method("L-BFGS-B", {"maxiter": 10**9, "maxfun": 10**9, "ftol": 0, "gtol": 0}, 0.02, 8)
_WITHOUT_BOUNDS = {"cg", "bfgs", "newton-cg", "dogleg", "trust-ncg", "trust-exact", "trust-krylov"}


class Polish(ABC):
    """One local search of the real variables that are free. `cost` is the lowest that it has seen."""

    def __init__(self, objective: Objective, point: np.ndarray, cost: float, evaluations: int) -> None:
        self.objective, self.box = objective, objective.box
        self.origin, self.first_cost, self.cost = point, cost, cost
        self.movable = self.box.free[~self.box.integrality[self.box.free]]
        self.last_evaluation = objective.evaluations + evaluations

    def run(self) -> float:
        if len(self.movable) and self.cost < math.inf:
            with suppress(Stop):
                self.search()
        return self.cost

    @abstractmethod
    def search(self) -> None: ...

    def evaluate(self, point: np.ndarray) -> float:
        if self.objective.evaluations >= self.last_evaluation:
            raise Stop
        cost = self.objective(point, LOCAL_SEARCH)
        if cost < self.cost:
            self.cost = cost
        return cost


class QuasiNewton(Polish):
    """Works in half widths from the start, on costs scaled by the first slope, to suit any magnitude."""

    def search(self) -> None:
        from scipy import optimize

        self.low, self.high = self.box.low[self.movable], self.box.high[self.movable]
        self.centre, self.unit = self.origin[self.movable] / 2, self.high / 2 - self.low / 2
        self.offsets, self.here, self.cost_here = np.zeros(len(self.unit)), self.origin, self.cost
        self.known, self.known_cost = self._offsets_of(self.objective.best), self.objective.best_cost
        can_reach_known = (self.objective.best == self.origin)[self.box.integrality].all()
        self.near = _SAME_MINIMUM * np.abs(self.known).max() * can_reach_known
        self.is_central, self.failures, self.lowest = False, 0, self.cost
        self.sloped_at, self.slope = self.offsets, self._differences()
        self.method = _FULL_BFGS if len(self.unit) <= _MOST_FOR_FULL_BFGS else _LIMITED_BFGS
        steepest = float(np.abs(self.slope).max())
        self.scale = max(steepest / self.method.first_step, self.objective.flattest)
        if not 0 < steepest < math.inf or not self.scale:
            return
        self.first_step = steepest / self.scale
        optimize.minimize(
            self._scaled_cost,
            self.offsets.copy(),
            jac=self._scaled_slope,
            bounds=optimize.Bounds(self._offsets_of(self.box.low), self._offsets_of(self.box.high)),
            method=self.method.name,
            options=self.method.options,
        )

    def _offsets_of(self, point: np.ndarray) -> np.ndarray:
        return (point[self.movable] / 2 - self.centre) / self.unit * 2

    def _visit(self, offsets: np.ndarray) -> None:
        if offsets.tobytes() == self.offsets.tobytes():
            return
        self.offsets, self.here = offsets.copy(), self.origin.copy()
        values = 2 * (self.centre + offsets / 2 * self.unit)
        self.here[self.movable] = np.fmin(np.fmax(values, self.low), self.high)
        self.cost_here = self.evaluate(self.here)
        self.failures = 0 if self.cost_here < self.lowest else self.failures + 1
        self.lowest = min(self.lowest, self.cost_here)
        has_arrived = self.is_central and np.abs(offsets - self.sloped_at).max() < _NEGLIGIBLE
        if has_arrived or self.failures > self.method.most_failures:
            raise Stop

    def _scaled_cost(self, offsets: np.ndarray) -> float:
        self._visit(offsets)
        # A wall makes the line search back off quickly: from NaN, and from a plateau around the start.
        overshot = self.cost_here > self.lowest == self.first_cost
        if overshot or self.cost_here == math.inf:
            return self.first_cost / self.scale + _WALL * self.first_step**2
        return self.cost_here / self.scale

    def _scaled_slope(self, offsets: np.ndarray) -> np.ndarray:
        self._visit(offsets)
        if self.cost > self.known_cost and np.abs(offsets - self.known).max() < self.near:
            self.cost = self.known_cost
            raise Stop
        if (stride := offsets - self.sloped_at).any():
            self.is_central |= np.abs(stride).max() < _TOO_SHORT_FOR_FORWARD
            before, self.sloped_at, self.slope = self.slope, self.offsets, self._differences()
            if not self.is_central:
                self._note_curvature(stride, before)
        return self.slope / self.scale

    def _note_curvature(self, stride: np.ndarray, slope_before: np.ndarray) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            curvature = float((self.slope - slope_before) @ stride / (stride @ stride))
        if 0 < curvature < (self.objective.flattest or math.inf):
            self.objective.flattest = curvature

    def _differences(self) -> np.ndarray:
        """The slope here: by forward differences at first, and central ones once a stride is short."""
        slope = np.zeros(len(self.unit))
        if self.cost_here == math.inf:
            return slope
        probe, share, cost_here = self.here.copy(), _CENTRAL if self.is_central else _FORWARD, self.cost_here
        columns = (self.movable, probe[self.movable], self.low, self.high, self.unit)
        for at, (index, value, low, high, unit) in enumerate(
            zip(*map(np.ndarray.tolist, columns), strict=True)
        ):
            gap = max(share * unit, 4 * math.ulp(value))
            ends = []
            for beside in (value + gap, value - gap):
                if low <= beside <= high:
                    probe[index] = beside
                    if (cost := self.evaluate(probe)) < math.inf:
                        ends.append((beside, cost))
                        if not self.is_central:
                            break
            probe[index] = value
            if ends:
                (one, cost), (other, other_cost) = ends[0], ends[1] if len(ends) > 1 else (value, cost_here)
                slope[at] = (cost - other_cost) / ((one - other) / unit)
        return slope


class AsConfigured(Polish):
    """`scipy.optimize.minimize` with the user's `minimizer_kwargs`, in the user's units."""

    def __init__(self, options: Mapping[str, Any], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.options = dict(options)
        self.low, self.high = self.origin.copy(), self.origin.copy()
        self.low[self.movable], self.high[self.movable] = (
            self.box.low[self.movable],
            self.box.high[self.movable],
        )

    def search(self) -> None:
        from scipy import optimize

        options = self.options
        if str(options.get("method")).lower() not in _WITHOUT_BOUNDS:
            options.setdefault("bounds", optimize.Bounds(self.low, self.high))
        for name in ("jac", "hess", "hessp"):
            if callable(options.get(name)):
                options[name] = self._derivative(options[name], name)
        optimize.minimize(self._finite_cost, self.origin.copy(), **options)

    def _inside(self, point: np.ndarray) -> np.ndarray:
        return np.fmin(np.fmax(point, self.low), self.high)

    def _finite_cost(self, point: np.ndarray) -> float:
        cost = self.evaluate(self._inside(point))
        return cost if cost < math.inf else self.first_cost + (abs(self.first_cost) or 1)

    def _derivative(self, function: Callable[..., Any], name: str) -> Callable[..., Any]:
        def inside(point: np.ndarray, *more: Any) -> Any:
            self.objective.gradients += name == "jac"
            self.objective.hessians += name != "jac"
            return function(self._inside(point), *more, *self.objective.args)

        return inside
