"""The default local search: SciPy's BFGS methods on finite differences, for any magnitude."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from metanneal_continuous.objective import Stop
from metanneal_continuous.polish import Polish
from metanneal_continuous.slopes import differences

_TOO_SHORT_FOR_FORWARD, _NEGLIGIBLE = 1e-4, 1e-10
_MOST_FOR_FULL_BFGS = 64
_WALL = 300
_SAME_MINIMUM = 1e-2
"""A search that has only this share of its way to the best known point left is taken to end there."""
_CRAWL = 1e-4
"""Of its whole gain so far: too little for ten more strides than there are variables."""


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


class QuasiNewton(Polish):
    """Works in half widths from the start, on costs scaled by the first slope, to suit any magnitude."""

    def search(self) -> None:
        from scipy import optimize

        self.low, self.high = self.box.low[self.movable], self.box.high[self.movable]
        self.centre, self.unit = self.origin[self.movable] / 2, self.high / 2 - self.low / 2
        self.offsets, self.here, self.cost_here = np.zeros(len(self.unit)), self.origin, self.cost
        columns = self.movable, self.low, self.high, self.unit
        self.variables = list(zip(*map(np.ndarray.tolist, columns), strict=True))
        # The first search always runs to its end, since a small budget may allow no other.
        is_rival = self.objective.flattest > 0 and self.cost > self.objective.best_cost
        self.rivalry = _Rivalry(self) if is_rival else None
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
            bounds=optimize.Bounds(self.offsets_of(self.box.low), self.offsets_of(self.box.high)),
            method=self.method.name,
            options=self.method.options,
        )

    def offsets_of(self, point: np.ndarray) -> np.ndarray:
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
        if self.rivalry:
            self.rivalry.stop_if_settled(offsets)
        if (stride := offsets - self.sloped_at).any():
            self.is_central |= np.abs(stride).max() < _TOO_SHORT_FOR_FORWARD
            before, self.sloped_at, self.slope = self.slope, self.offsets, self._differences()
            if not self.is_central:
                self._note_curvature(stride, before)
        with np.errstate(over="ignore"):  # Beside a huge penalty.
            return self.slope / self.scale

    def _note_curvature(self, stride: np.ndarray, slope_before: np.ndarray) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            curvature = float((self.slope - slope_before) @ stride / (stride @ stride))
        if 0 < curvature < (self.objective.flattest or math.inf):
            self.objective.flattest = curvature

    def _differences(self) -> np.ndarray:
        """The slope here: by forward differences at first, and central ones once a stride is short."""
        if self.cost_here == math.inf:
            return np.zeros(len(self.unit))
        objective, around = self.objective, (self.here, self.cost_here, self.variables, self.is_central)
        spare = min(objective.left, self.last_evaluation - objective.evaluations)
        if not objective.jitted or spare < 2 * len(self.unit):
            return differences(self.evaluate, (), *around)[0]
        # The checks around each call would take longer than a jitted function does.
        slope, evaluations = differences(objective.fun, objective.args, *around)
        objective.evaluations += evaluations
        return slope


class _Rivalry:
    """A search from a worse point than the best has only to tell whether its basin is deeper."""

    def __init__(self, search: QuasiNewton) -> None:
        best = search.objective.best
        self.search, self.known, self.known_cost = search, search.offsets_of(best), search.objective.best_cost
        has_same_whole_numbers = (best == search.origin)[search.box.integrality].all()
        self.near = _SAME_MINIMUM * np.abs(self.known).max() if has_same_whole_numbers else 0.0
        self.recent: deque[float] = deque(maxlen=len(self.known) + 10)

    def stop_if_settled(self, offsets: np.ndarray) -> None:
        search = self.search
        if search.cost > self.known_cost and np.abs(offsets - self.known).max() < self.near:
            search.cost = self.known_cost
            raise Stop
        self.recent.append(search.cost)
        is_crawling = self.recent[0] - search.cost < _CRAWL * (search.first_cost - search.cost)
        if is_crawling and len(self.recent) == self.recent.maxlen:
            raise Stop
