"""Parallel tempering: chains at fixed temperatures, which are swapped between neighbours on a ladder."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputError

DEFAULT_RUNGS = 8
"""When tempering is asked for without a number of chains."""
_TUNING_SHARE = 0.3
_FIRST_TUNING = 10
_WIDEST_RANGE = 1e6
_LEAST_SWAP_RATE = 0.2


def swap_interval(size: int, budget: int | None, compiled: bool) -> int:
    """Steps between swaps: just enough that the Python between them is a small part of the work."""
    if budget is None:
        return max(20 * size, 20_000) if compiled else 200
    return max(
        min(budget // (1000 if compiled else 200), max(100 * size, 100_000)),
        min(size, budget // 100),
        1,
    )


class Ladder:
    """Even and odd pairs of rungs take turns, so that a chain tends to keep moving in one direction.

    In the first part of the run the rungs between the ends are moved, at growing intervals, until every
    pair rejects swaps equally often (Syed and others, 2022). Unless temperatures were given, the hot end
    also comes down until swaps are frequent enough to matter. After that the temperatures are fixed.
    """

    def __init__(self, count: int, seed: int) -> None:
        self.seed = seed
        self.temperatures: list[float] = []
        self.occupants = list(range(count))
        """The chain on each rung, from the hottest."""
        self.rounds = 0
        self.tuned_at = 0
        self.chances = [0.0] * (count - 1)
        """Each pair's summed probability of a swap since the last tuning."""

    def saved(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, list) else value for name, value in vars(self).items()}

    @property
    def swap_rates(self) -> np.ndarray:
        return np.array(self.chances) / max(self.rounds - self.tuned_at, 1)

    def set_range(self, extremes: Sequence[tuple[float, float]]) -> None:
        """Space the temperatures between the chains' median first and last ones."""
        hot, cold = np.median(extremes, axis=0)
        if not hot > cold:
            raise InputError(
                "Tempering needs a schedule that cools: its first and last temperatures are the ladder's ends."
            )
        self.temperatures = np.geomspace(hot, max(cold, hot / _WIDEST_RANGE), len(self.occupants)).tolist()

    def update(self, costs: Sequence[float], share_done: float, may_narrow: bool) -> None:
        """Attempt one round of swaps, given each chain's cost, and tune the temperatures if that is due."""
        self._swap([costs[number] for number in self.occupants])
        is_due = self.rounds >= self.tuned_at + max(self.tuned_at // 4, _FIRST_TUNING)
        if is_due and share_done < _TUNING_SHARE:
            self._tune(may_narrow)

    def _swap(self, costs: list[float]) -> None:
        draws = np.random.default_rng([self.seed, self.rounds]).random(len(costs))
        for rung in range(len(costs) - 1):
            gain = (1 / self.temperatures[rung + 1] - 1 / self.temperatures[rung]) * (
                costs[rung + 1] - costs[rung]
            )
            chance = math.exp(gain) if gain < 0 else 1.0
            self.chances[rung] += chance
            if rung % 2 == self.rounds % 2 and draws[rung] < chance:
                self.occupants[rung : rung + 2] = self.occupants[rung + 1], self.occupants[rung]
        self.rounds += 1

    def _tune(self, may_narrow: bool) -> None:
        rejections = np.concatenate(([0], np.cumsum(np.maximum(1 - self.swap_rates, 1e-3))))
        excess = rejections[-1] - (1 - _LEAST_SWAP_RATE) * len(self.chances)
        even = np.linspace(max(excess, 0) * may_narrow, rejections[-1], len(rejections))
        self.temperatures = np.exp(np.interp(even, rejections, np.log(self.temperatures))).tolist()
        self.tuned_at, self.chances = self.rounds, [0.0] * len(self.chances)
