"""The length of a tour."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Cost, Schedule, Setup, compiled
from metanneal_discrete import Permutation
from metanneal_graphs.graph import Pair
from metanneal_graphs.spaces import check_size
from metanneal_graphs.tours.cities import Cities
from metanneal_graphs.tours.metric import Metric
from metanneal_graphs.tours.sources import cities_of
from metanneal_graphs.tours.spaces import Tour


class _LengthKernel(NamedTuple):
    metric: Metric
    is_symmetric: int

    def leg(self, state: np.ndarray, origin: int, goal: int) -> float:
        """Return the distance between the cities at two positions. -1 and len(state) wrap around."""
        size = len(state)
        return self.metric.between(state[origin if origin < size else 0], state[goal if goal < size else 0])

    @compiled
    def evaluate(self, state: np.ndarray) -> float:
        total = 0.0
        for position in range(len(state) if len(state) > 1 else 0):
            total += self.leg(state, position, position + 1)
        return total

    def delta_reverse(self, state: np.ndarray, change: Pair) -> float:
        first, last = change
        if first == last:
            return 0.0
        if last - first + 1 == len(state):
            rise = self.leg(state, first, last) - self.leg(state, last, first)
        else:
            rise = self.leg(state, first - 1, last) - self.leg(state, first - 1, first)
            rise += self.leg(state, first, last + 1) - self.leg(state, last, last + 1)
        if not self.is_symmetric:
            for position in range(first, last):
                rise += self.leg(state, position + 1, position) - self.leg(state, position, position + 1)
        return rise

    def detour(self, state: np.ndarray, origin: int, via: int, goal: int) -> float:
        return self.leg(state, origin, via) + self.leg(state, via, goal)

    def delta_insert(self, state: np.ndarray, change: Pair) -> float:
        source, target = change
        if abs(source - target) in (0, len(state) - 1):  # At most a rotation.
            return 0.0
        before = target if source < target else target - 1
        added = self.detour(state, before, source, before + 1) - self.leg(state, before, before + 1)
        saved = self.detour(state, source - 1, source, source + 1) - self.leg(state, source - 1, source + 1)
        return added - saved

    def delta_swap(self, state: np.ndarray, change: Pair) -> float:
        first, second = change
        if len(state) < 3 or first == second:
            return 0.0
        if second - first == len(state) - 1:
            return self.delta_reverse(state, (-1, 0))
        if second - first == 1:
            return self.delta_reverse(state, change)
        rise = 0.0
        for old, new in ((first, second), (second, first)):
            rise += self.detour(state, old - 1, new, old + 1) - self.detour(state, old - 1, old, old + 1)
        return rise


class _ExchangingKernel(NamedTuple):
    """Adds the delta of an exchange. It needs symmetric distances, or exchanges that reverse no piece."""

    evaluate: Any
    delta_reverse: Any
    delta_insert: Any
    delta_swap: Any
    metric: Metric

    def delta_exchange(self, state: np.ndarray, ends: np.ndarray) -> float:
        rise = 0.0
        for end in range(0, len(ends), 2):
            rise += self.metric.between(ends[end - 1], ends[end]) - self.metric.between(
                ends[end + 1], ends[end]
            )
        return rise


@attrs.frozen(eq=False)
class TourLength(Cost):
    cities: Cities | None = None
    """None means the space's cities."""

    space_type = Permutation

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if self.cities is None and not isinstance(space, Tour):
            raise InputError(
                "graphs.tour_length needs source=, points= or distances=, or the space graphs.tour."
            )
        check_size(self, len(self.cities or space.cities), space)

    def kernel(self, setup: Setup) -> Any:
        cities = self.cities or setup.space.cities
        plain = _LengthKernel(cities.metric, int(cities.is_symmetric))
        if isinstance(setup.space, Tour) and (cities.is_symmetric or not setup.space.cities.is_symmetric):
            methods = plain.evaluate, plain.delta_reverse, plain.delta_insert, plain.delta_swap
            return _ExchangingKernel(*methods, cities.metric)
        return plain

    def default_schedule(self, space: Any) -> Schedule | None:
        return space.cooling() if self.cities is None else None

    def default_steps(self, space: Any) -> int | None:
        if not isinstance(space, Tour):
            return None
        size = space.size
        return min(500 * size**2, 20_000 * size, max(200_000_000, 500 * size))


def tour_length(source: Any = None, points: Any = None, distances: Any = None) -> TourLength:
    """The length of a round trip through cities given as for `tsp`, or else those of the space."""
    if source is None and points is None and distances is None:
        return TourLength()
    return TourLength(cities_of(source, points, distances))
