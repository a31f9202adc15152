"""The default local search: SciPy's BFGS methods on finite differences, rescaled to suit any magnitude."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from metanneal_continuous.finite_differences import differences
from metanneal_continuous.local_search import LocalSearch
from metanneal_continuous.objective import Stop

_TOO_SHORT_FOR_FORWARD, _NEGLIGIBLE = 1e-4, 1e-10
_MAX_SIZE_FOR_FULL_BFGS = 64
_PENALTY = 300
_SAME_MINIMUM = 1e-2
"""A search whose distance to the best known point shrinks to this fraction is assumed to end there."""
_STALLED = 1e-4
"""A search has stalled if its last (variables + 10) iterations gained less than this share of its total gain."""


class _Method(NamedTuple):
    name: str
    options: dict[str, float]
    first_step: float
    """As a fraction of half the range. It applies until a curvature is known."""
    max_failures: int
    """Stop after this many points in a row without improvement, since SciPy's tolerances are absolute."""


# SLSQP never rescales its first Hessian, and corrects too long steps much sooner than too short ones.
_FULL_BFGS = _Method("SLSQP", {"maxiter": 10**9, "ftol": 1e-300}, 300, 18)
_LIMITED_BFGS = _Method("L-BFGS-B", {"maxiter": 10**9, "maxfun": 10**9, "ftol": 0, "gtol": 0}, 0.02, 8)


class QuasiNewton(LocalSearch):
    """Measures offsets from the start in half ranges, and scales costs by the first gradient."""

    def search(self) -> None:
        from scipy import optimize

        self.low, self.high = self.box.low[self.movable], self.box.high[self.movable]
        self.centre, self.unit = self.origin[self.movable] / 2, self.high / 2 - self.low / 2
        self.offsets, self.here, self.cost_here = np.zeros(len(self.unit)), self.origin, self.cost
        columns = self.movable, self.low, self.high, self.unit
        self.variables = list(zip(*map(np.ndarray.tolist, columns), strict=True))
        # The first search always runs to its end, since a small budget may allow no other.
        may_stop_early = self.objective.min_curvature > 0 and self.cost > self.objective.best_cost
        self.early_stop = _EarlyStop(self) if may_stop_early else None
        self.is_central, self.failures, self.lowest = False, 0, self.cost
        self.sloped_at, self.slope = self.offsets, self._differences()
        self.method = _FULL_BFGS if len(self.unit) <= _MAX_SIZE_FOR_FULL_BFGS else _LIMITED_BFGS
        steepest = float(np.abs(self.slope).max())
        self.scale = max(steepest / self.method.first_step, self.objective.min_curvature)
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
        if has_arrived or self.failures > self.method.max_failures:
            raise Stop

    def _scaled_cost(self, offsets: np.ndarray) -> float:
        self._visit(offsets)
        # A large penalty makes the line search back off quickly from NaN, or from a plateau around the start.
        overshot = self.cost_here > self.lowest == self.first_cost
        if overshot or self.cost_here == math.inf:
            return self.first_cost / self.scale + _PENALTY * self.first_step**2
        return self.cost_here / self.scale

    def _scaled_slope(self, offsets: np.ndarray) -> np.ndarray:
        self._visit(offsets)
        if self.early_stop:
            self.early_stop.stop_if_settled(offsets)
        if (step := offsets - self.sloped_at).any():
            self.is_central |= np.abs(step).max() < _TOO_SHORT_FOR_FORWARD
            before, self.sloped_at, self.slope = self.slope, self.offsets, self._differences()
            if not self.is_central:
                self._note_curvature(step, before)
        with np.errstate(over="ignore"):  # The gradient can overflow next to a huge cost.
            return self.slope / self.scale

    def _note_curvature(self, step: np.ndarray, slope_before: np.ndarray) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            curvature = float((self.slope - slope_before) @ step / (step @ step))
        if 0 < curvature < (self.objective.min_curvature or math.inf):
            self.objective.min_curvature = curvature

    def _differences(self) -> np.ndarray:
        """Return the gradient here: by forward differences at first, and central ones after a short step."""
        if self.cost_here == math.inf:
            return np.zeros(len(self.unit))
        objective, around = self.objective, (self.here, self.cost_here, self.variables, self.is_central)
        spare = min(objective.left, self.last_evaluation - objective.evaluations)
        if not objective.jitted or spare < 2 * len(self.unit):
            return differences(self.evaluate, (), *around)[0]
        # The checks in `evaluate` would take longer than a jitted function does.
        slope, evaluations = differences(objective.unchecked, (), *around)
        objective.evaluations += evaluations
        return slope


class _EarlyStop:
    """Ends a search that started worse than the best point, once it is clear that it will not beat it."""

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
        is_stalled = self.recent[0] - search.cost < _STALLED * (search.first_cost - search.cost)
        if is_stalled and len(self.recent) == self.recent.maxlen:
            raise Stop
