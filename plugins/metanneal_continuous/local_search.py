"""Local search by SciPy, kept inside the box and the budget, and protected from non-finite costs."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from metanneal_continuous.objective import LOCAL_SEARCH, Objective, Stop

_WITHOUT_BOUNDS = {"cg", "bfgs", "newton-cg", "dogleg", "trust-ncg", "trust-exact", "trust-krylov"}


class LocalSearch(ABC):
    """One local search over the free real variables. `cost` is the lowest that it has seen."""

    def __init__(self, objective: Objective, point: np.ndarray, cost: float, evaluations: int) -> None:
        self.objective, self.box = objective, objective.box
        self.origin, self.first_cost, self.cost = point, cost, cost
        self.movable = self.box.free[~self.box.integrality[self.box.free]]
        self.last_evaluation = objective.evaluations + evaluations

    def run(self) -> float:
        if len(self.movable) and self.cost < math.inf:
            with suppress(Stop), warnings.catch_warnings():
                # Older versions of SLSQP can pass a bound by rounding. They then clip the point and warn.
                warnings.filterwarnings("ignore", "Values in x were outside bounds", RuntimeWarning)
                # SciPy's arithmetic and the norms it takes overflow on huge costs. The user's warnings still show.
                warnings.filterwarnings("ignore", category=RuntimeWarning, module=r"scipy\.|numpy\.linalg\.")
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


class ConfiguredSearch(LocalSearch):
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
