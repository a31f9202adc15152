"""Moves that join cities to their neighbours. Their changes are exchanges: see `changes`."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Move, Now, Random, Setup, unsigned, whole
from metanneal_graphs.tours.changes import MOST_LEGS, TourKernel
from metanneal_graphs.tours.neighbours import MOST_NEIGHBOURS, Neighbours
from metanneal_graphs.tours.space import Tour


class _KOptKernel(NamedTuple):
    tour: TourKernel
    neighbours: Neighbours
    is_symmetric: int
    hottest: float
    ends: np.ndarray
    options: np.ndarray
    cursor: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        tour, near, ends = self.tour, self.neighbours, self.ends
        position = self.cursor[0]
        self.cursor[0] = position + 1 if position + 1 < len(state) else 0
        first = state[unsigned(position)]
        loose = self.beside(state, first, rng.below(2))
        ends[0], ends[1] = first, loose
        gain = near.metric.between(loose, first)
        temperature = self.hottest * now.heat
        for count in range(2, len(ends), 2):
            options = self.list_options(state, loose, gain + 0.3 * temperature)
            if not options:
                break
            draw = rng.below(2 * options)
            link = unsigned(self.options[unsigned(draw >> 1)])
            city = np.int64(near.cities[link])
            loose = self.beside(state, city, draw & 1)
            if self.is_cut(count, city, loose):
                break
            ends[unsigned(count)], ends[unsigned(count + 1)] = city, loose
            gain += near.metric.between(loose, city) - near.lengths[link]
            is_promising = near.metric.between(loose, first) - gain <= 3 * temperature
            if is_promising and tour.trace(state, ends[: count + 2]):
                return ends[: count + 2]
        return ends[:0]

    def declines(self, ends: np.ndarray) -> bool:
        return not len(ends)

    def beside(self, state: np.ndarray, city: int, onwards: int) -> int:
        """Always cutting the leg that arrives at a city keeps the direction of every piece."""
        after, before = self.tour.after(state, city), self.tour.before(state, city)
        return after if onwards & self.is_symmetric else before

    def list_options(self, state: np.ndarray, city: int, longest: float) -> int:
        """List the links from `city` up to this length that the tour lacks, and return their number."""
        near, count = self.neighbours, 0
        after = self.tour.after(state, city)
        other = self.tour.before(state, city) if self.is_symmetric else after
        for link in range(near.starts[unsigned(city)], near.starts[unsigned(city + 1)]):
            if near.lengths[unsigned(link)] > longest:
                break
            self.options[unsigned(count)] = link
            goal = near.cities[unsigned(link)]
            count += int((goal != after) & (goal != other))
        return count

    def is_cut(self, count: int, city: int, other: int) -> bool:
        found = False
        for end in range(count):
            found |= (self.ends[unsigned(end)] == city) & (self.ends[unsigned(end ^ 1)] == other)
        return found


@attrs.frozen
class KOpt(Move):
    """Replaces up to `legs` legs of a tour by legs to near cities, in a chain guided by their lengths."""

    legs: int = attrs.field(default=15, validator=whole(2, MOST_LEGS))

    kind: ClassVar[str] = "exchange"
    space_type = Tour

    def kernel(self, setup: Setup) -> Any:
        cities = setup.space.cities
        return _KOptKernel(
            setup.space_kernel,
            cities.neighbours,
            int(cities.is_symmetric),
            hottest=setup.space.cooling().levels[0],
            ends=np.zeros(2 * self.legs, np.int64),
            options=np.zeros(MOST_NEIGHBOURS, np.int64),
            cursor=np.zeros(1, np.int64),
        )
