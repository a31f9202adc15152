"""The length of a tour."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Cost, Schedule, Setup, compiled, not_inlined
from metanneal_discrete import Permutation
from metanneal_graphs.graph import Pair
from metanneal_graphs.spaces import check_size
from metanneal_graphs.tours.changes import SEPARATOR, TourKernel
from metanneal_graphs.tours.cities import Cities
from metanneal_graphs.tours.metric import Metric
from metanneal_graphs.tours.sources import cities_of
from metanneal_graphs.tours.spaces import Tour


class _LengthKernel(NamedTuple):
    metric: Metric
    is_symmetric: int
    is_open: int

    def leg(self, state: np.ndarray, origin: int, goal: int) -> float:
        """Return the distance between the cities at two positions. -1 and len(state) wrap around."""
        size = len(state)
        return self.metric.between(state[origin if origin < size else 0], state[goal if goal < size else 0])

    @compiled
    def evaluate(self, state: np.ndarray) -> float:
        total = 0.0
        for position in range(len(state) - self.is_open if len(state) > 1 else 0):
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
    """Adds the delta of exchanges. With asymmetric distances, a single exchange must reverse no piece."""

    evaluate: Any
    delta_reverse: Any
    delta_insert: Any
    delta_swap: Any
    metric: Metric
    is_symmetric: int
    tour: TourKernel

    def delta_exchange(self, state: np.ndarray, ends: np.ndarray) -> float:
        if not self.is_symmetric and ends[-1] == SEPARATOR:
            return self.delta_by_trial(state, ends)
        rise, first, end = 0.0, 0, 0
        while end < len(ends):
            is_last = end + 2 == len(ends) or ends[end + 2] == SEPARATOR
            loose, joined = ends[end + 1], ends[first if is_last else end + 2]
            rise += self.metric.between(loose, joined) - self.metric.between(loose, ends[end])
            end += 3 if is_last else 2
            first = end if is_last else first
        return rise

    @not_inlined
    def delta_by_trial(self, state: np.ndarray, ends: np.ndarray) -> float:
        undo = self.tour.apply_exchange(state, ends)
        length = self.evaluate(state)
        self.tour.apply_all(state, undo)
        return length - self.evaluate(state)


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
        if self.cities and self.cities.fixed_legs is not None and not hasattr(space, "fixed_legs"):
            raise InputError(
                "The file has fixed edges, which this space would ignore. Give it to graphs.tour."
            )
        check_size(self, len(self.cities or space.cities), space)

    def kernel(self, setup: Setup) -> Any:
        cities = self.cities or setup.space.cities
        is_open = self.cities is None and getattr(setup.space, "is_open", False)
        plain = _LengthKernel(cities.metric, int(cities.is_symmetric), int(is_open))
        if isinstance(setup.space, Tour) and (cities.is_symmetric or not setup.space.cities.is_symmetric):
            methods = plain.evaluate, plain.delta_reverse, plain.delta_insert, plain.delta_swap
            tour = getattr(setup.space_kernel, "tour", setup.space_kernel)
            return _ExchangingKernel(*methods, cities.metric, plain.is_symmetric, tour)
        return plain

    def correction(self, space: Any, state: np.ndarray) -> tuple[float | None, Mapping[str, float]]:
        cities = self.cities or space.cities
        if not cities.true_lengths:
            return None, {}
        legs = cities.metric.legs(state, np.roll(state, -1))[
            : len(state) - (self.cities is None and getattr(space, "is_open", False))
        ]
        legs = np.array([cities.true_lengths.get(leg, leg) for leg in legs.tolist()])
        forbidden = float(np.isinf(legs).sum())
        return float(legs.sum()), {"forbidden legs": forbidden} if forbidden else {}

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
