"""Finds exchanges that shorten a tour: a depth-first search over neighbour lists, as in Lin and Kernighan's."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import not_inlined, unsigned
from metanneal_graphs.tours.changes import FIRST, LAST, STRIDE, TourKernel, is_cut
from metanneal_graphs.tours.neighbours import Neighbours

_ROUNDING = 1e-12


class LocalSearch(NamedTuple):
    tour: TourKernel
    neighbours: Neighbours
    is_symmetric: int
    reverses: int
    """Whether pieces may be reversed. With asymmetric distances, the search then hopes for the shorter direction."""
    ends: np.ndarray
    gains: np.ndarray
    """For each level, by how much the cut legs exceed the new ones."""
    options: np.ndarray
    """For each level, twice the next link to try, plus 1 for the leg after its city rather than before."""

    def improvement(self, state: np.ndarray, first: int, onwards: int) -> int:
        """Search from one leg of the city `first`. Return the number of `ends` of an exchange found, or 0."""
        tour, near, ends, gains, options = self.tour, self.neighbours, self.ends, self.gains, self.options
        loose, gains[0] = self.leg(state, first, onwards)
        if tour.is_fixed(first, loose):
            return 0
        ends[0], ends[1], options[0], level = first, loose, 2 * near.starts[unsigned(loose)], 0
        while level >= 0:
            count, option = 2 * level + 2, options[unsigned(level)]
            loose, link = ends[unsigned(count - 1)], unsigned(option >> 1)
            if (
                option >> 1 == near.starts[unsigned(loose + 1)]
                or near.lengths[link] >= gains[unsigned(level)]
            ):
                level -= 1
                continue
            city: Any = np.int64(near.cities[link])
            is_present = city == tour.after(state, loose) or (
                self.reverses and city == tour.before(state, loose)
            )
            options[unsigned(level)] = option + (1 if self.reverses and not is_present else 2)
            if is_present:
                continue
            far, saved = self.leg(state, city, option & 1)
            if is_cut(ends, count, city, far) or tour.is_fixed(city, far):
                continue
            ends[unsigned(count)], ends[unsigned(count + 1)] = city, far
            gain = gains[unsigned(level)] - near.lengths[link] + saved
            if gain - self.closing_length(far, first) > _ROUNDING * abs(gain) and self.is_shorter(
                state, count + 2
            ):
                return count + 2
            if level + 1 < len(gains):
                level += 1
                gains[unsigned(level)], options[unsigned(level)] = gain, 2 * near.starts[unsigned(far)]
        return 0

    def leg(self, state: np.ndarray, city: int, onwards: int) -> tuple[int, float]:
        """The far end and the length of the leg that leaves a city, or of the one that arrives."""
        far = self.tour.after(state, city) if onwards else self.tour.before(state, city)
        return far, self.neighbours.between(city if onwards else far, far if onwards else city)

    def closing_length(self, origin: int, goal: int) -> float:
        length = self.neighbours.between(origin, goal)
        if self.reverses and not self.is_symmetric:
            return min(length, self.neighbours.between(goal, origin))
        return length

    def is_shorter(self, state: np.ndarray, count: int) -> bool:
        if not self.tour.order_pieces(state, self.ends[:count]):
            return False
        return bool(self.is_symmetric or not self.reverses or self.is_shorter_one_way(state, count // 2))

    @not_inlined
    def is_shorter_one_way(self, state: np.ndarray, count: int) -> bool:
        """Add up the legs that change, with all those of the reversed pieces."""
        tour, metric, size = self.tour, self.neighbours.metric, len(state)
        onwards, old, new = tour.pieces[tour.kept_piece(state, count), STRIDE], 0.0, 0.0
        for piece in range(count):
            first, last, stride = (
                tour.pieces[piece, FIRST],
                tour.pieces[piece, LAST],
                tour.pieces[piece, STRIDE],
            )
            origin, goal = state[last], state[tour.pieces[(piece + 1) % count, FIRST]]
            new += metric.between(origin if onwards > 0 else goal, goal if onwards > 0 else origin)
            city = state[first if stride > 0 else last]
            old += metric.between(tour.before(state, city), city)
            for _ in range(0 if stride == onwards else tour.length(piece, size) - 1):
                following = tour.after(state, city)
                old, new = old + metric.between(city, following), new + metric.between(following, city)
                city = following
        return old - new > _ROUNDING * abs(old)
