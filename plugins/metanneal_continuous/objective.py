"""Wraps the user's function to count evaluations, enforce the budget and keep the best point."""

import functools
import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

import metanneal as ma
from metanneal.errors import InputTypeError, NoFiniteCostError
from metanneal_continuous.spaces import Box

ANNEALING, LOCAL_SEARCH = 0, 1
"""The contexts that `dual_annealing` gives its callback."""
_EXTRA_EVALUATIONS = 2  # `anneal` also evaluates its start and its result.


class Stop(Exception):
    """Raised when the evaluation budget is spent, or the callback has stopped the search."""


def _with_arguments(fun: Any, args: tuple[Any, ...]) -> Any:
    """Bind `args` to a jitted function so that the engine can compile it. Return None for any other."""
    inner = fun.func if isinstance(fun, functools.partial) else fun
    if not hasattr(inner, "py_func"):
        return None
    parameters = list(inspect.signature(fun).parameters.values())[1:]
    named = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    if len(named) < len(args):
        return None
    return functools.partial(fun, **dict(zip(named, args, strict=False)))


def _as_number(value: Any) -> float:
    with suppress(TypeError, ValueError):
        return float(np.asarray(value).item())
    raise InputTypeError(f"fun returned {value!r:.60}. It must return one number.")


class Objective:
    def __init__(
        self, fun: Any, args: tuple[Any, ...], box: Box, budget: int, callback: Callable[..., Any] | None
    ) -> None:
        self.fun, self.args, self.box, self.budget, self.callback = fun, args, box, budget, callback
        self.jitted = _with_arguments(fun, args)
        self.evaluations = self.steps = self.gradients = self.hessians = 0
        self.was_stopped = False
        self.best: np.ndarray = box.low
        self.best_cost = math.inf
        self.min_curvature = 0.0
        """The lowest curvature that a local search has found, or 0. Later searches start from it."""

    @property
    def left(self) -> int:
        return 0 if self.was_stopped else self.budget - self.evaluations

    def __call__(self, point: np.ndarray, context: int = ANNEALING) -> float:
        """Return the cost of a point in the box, or infinity if the cost is not finite."""
        if self.was_stopped or self.evaluations >= self.budget:
            raise Stop
        self.evaluations += 1
        # SciPy's users are free to keep or edit their argument.
        cost = self.fun(point.copy(), *self.args)
        if type(cost) is not float:
            cost = float(cost) if isinstance(cost, float) else _as_number(cost)
        if not -math.inf < cost < math.inf:
            return math.inf
        if cost < self.best_cost:
            self.offer(point, cost, context)
        return cost

    def unchecked(self, point: np.ndarray) -> float:
        """The function's value, without counting it or keeping the point."""
        cost = self.fun(point, *self.args)
        return cost if type(cost) is float else _as_number(cost)

    def offer(self, point: np.ndarray, cost: float, context: int = ANNEALING) -> bool:
        """Keep a point if it is the best so far. Return whether the search must stop."""
        if cost < self.best_cost and not self.was_stopped:
            self.best, self.best_cost = point.copy(), cost
            self.was_stopped = bool(self.callback and self.callback(point.copy(), cost, context))
        return self.was_stopped

    def anneal(
        self, move: Any, start: np.ndarray, evaluations: int, **settings: Any
    ) -> tuple[np.ndarray, float]:
        """Anneal once, and return the run's best point and cost."""
        steps, before = min(evaluations, self.left) - _EXTRA_EVALUATIONS, self.evaluations
        if steps < 1:
            return start, math.inf
        problem = ma.Problem(space=self.box, moves=[move], cost=self.jitted or self._plain_cost)
        if self.jitted and self.callback:
            settings["callback"] = lambda event: self.offer(event.best_state, event.best_cost)
        try:
            result = ma.anneal(problem, steps, start=start, **settings)
        except NoFiniteCostError:
            self._count(steps, before + steps + _EXTRA_EVALUATIONS)
            return start, math.inf
        except (Stop, KeyboardInterrupt) as interruption:
            if (so_far := getattr(interruption, "result", None)) is not None:
                self._count(so_far.steps, before + so_far.steps + 1)
                if so_far.cost < self.best_cost:
                    self.best, self.best_cost = so_far.state, so_far.cost
            raise
        self._count(result.steps, before + result.steps + _EXTRA_EVALUATIONS)
        self.offer(result.state, result.cost)
        return result.state, result.cost

    def _plain_cost(self, point: np.ndarray) -> float:
        return self(point)

    def _count(self, steps: int, evaluations: int) -> None:
        self.steps += steps
        if self.jitted:
            self.evaluations = evaluations
