"""How `minimize` spends its budget: a local search, then rounds of annealing and further local searches.

The runs suit different landscapes: variables that hardly interact, a rugged funnel, and a narrow valley.
The first two start from random points, so with the first local search there are three tries at the best basin.
The first kind is repeated if it did better than the second.
"""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

import metanneal as ma
from metanneal.parts import Move
from metanneal_continuous.direction import Direction
from metanneal_continuous.local_search import LocalSearch
from metanneal_continuous.moves import Coordinate
from metanneal_continuous.objective import Objective
from metanneal_continuous.schedules import Settling
from metanneal_continuous.spaces import MAX_SIZE_FOR_DIRECTION

_FIRST_ROUND = 2000  # Evaluations for each variable. Each later round is twice as long as the one before.
_FIRST_LOCAL_SEARCH = 300  # Its budget, in gradients.
_SAMPLE = 40
# Shares of a round.
_AXES, _FUNNEL, _LOCAL_SEARCH = 0.25, 0.35, 0.2
_COOLING = 1e-4
_SAME_COST = 1e-7
_TINIEST, _COLDEST, _HOTTEST = 5e-324, 1e-305, 1e305


@attrs.frozen(eq=False, kw_only=True)
class Search:
    objective: Objective
    rng: np.random.Generator
    local_search: Callable[..., LocalSearch] | None
    visiting: Any
    acceptance: Any
    first_temperature: float | None
    cooling: float | None

    def run(self, start: np.ndarray, is_guess: bool) -> None:
        objective, size = self.objective, len(self.objective.box.free)
        cost = objective(start)
        if not size:
            return
        temperature = self._spread_of_costs() / math.sqrt(size)
        # A smooth problem needs nothing else, so even a small budget lets this search finish.
        first = (start, cost) if is_guess and cost < math.inf else (objective.best, objective.best_cost)
        self.refined(*first, min(objective.left * 9 // 10, _FIRST_LOCAL_SEARCH * (size + 1)))
        length = _FIRST_ROUND * max(size, 2)
        while objective.left > 2:
            self._round(temperature, objective.left if objective.left < 2 * length else length)
            length *= 2

    def _spread_of_costs(self) -> float:
        """Return the spread of the lowest costs at some random points.

        The higher costs are left out because they may be huge, or a constant penalty.
        """
        objective = self.objective
        count = min(_SAMPLE, objective.left // 20 + 2)
        costs = sorted({objective(objective.box.anywhere(self.rng)) for _ in range(count)} - {math.inf})
        return costs[max(len(costs) // 4, 1)] / 2 - costs[0] / 2 if len(costs) > 1 else 1.0

    def _round(self, temperature: float, length: int) -> None:
        objective, box, size = self.objective, self.objective.box, len(self.objective.box.free)
        end, local_budget = objective.evaluations + length, int(_LOCAL_SEARCH * length)

        def left() -> int:
            return end - objective.evaluations

        along_axes, funnel, valley, fine = self._moves()
        found = self._annealed(along_axes, box.anywhere(self.rng), int(_AXES * length), temperature / 2)
        first = self.refined(*found, local_budget)
        evaluations = min(int(_FUNNEL * length), left() // 2)
        found = self._annealed(funnel, box.anywhere(self.rng), evaluations, 3 * temperature)
        second = self.refined(*found, min(local_budget, left() // 2))

        # The difference between the two minima estimates the depth of the remaining local minima.
        gap = abs(first / 2 - second / 2) / size if max(first, second) < math.inf else temperature
        if first < second and gap > _SAME_COST * temperature:
            found = self._annealed(along_axes, objective.best, left() * 3 // 5, gap / 4)
            self.refined(*found, left() // 2)
        self._annealed(valley, objective.best, left() * 5 // 6, gap, settles=True)
        self.refined(objective.best, objective.best_cost, left())
        # Finite differences stall at a kink, or on details far smaller than the box. Random descent does not.
        objective.anneal(
            fine, objective.best, left(), schedule=ma.use("constant", temperature=0), seed=self.rng
        )

    def _moves(self) -> tuple[Move, Move, Move, Move]:
        """The moves along the axes, down a funnel, along a valley, and for the last digits."""
        box, along_axes = self.objective.box, Coordinate(visiting=self.visiting, _leaps=0.5)
        short, fine = ((share * box.high - share * box.low).clip(min=_TINIEST) for share in (0.02, 1e-8))
        if len(box.free) > MAX_SIZE_FOR_DIRECTION:
            wide, narrow = Coordinate(visiting=self.visiting), Coordinate(visiting=self.visiting, step=short)
            return along_axes, wide, narrow, narrow
        return (
            along_axes,
            Direction(_pull_until=1.0),
            Direction(step=short),
            Direction(step=fine, _pull_until=0.0),
        )

    def _annealed(
        self, move: Move, start: np.ndarray, evaluations: int, temperature: float, settles: bool = False
    ) -> tuple[np.ndarray, float]:
        hot = self.first_temperature or min(max(temperature, _COLDEST), _HOTTEST)
        cold = max(hot * (self.cooling or _COOLING), _TINIEST)
        schedule = Settling(hot, cold) if settles else ma.use("geometric", start=hot, end=cold)
        return self.objective.anneal(
            move, start, evaluations, schedule=schedule, acceptance=self.acceptance, seed=self.rng
        )

    def refined(self, point: np.ndarray, cost: float, evaluations: int) -> float:
        return (
            self.local_search(self.objective, point, cost, evaluations).run() if self.local_search else cost
        )
