"""Proposals that kick a tour at random and then repair it by local search, as in Martin, Otto and Felten's method."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Now, Random, copy_state, not_inlined, unsigned
from metanneal_graphs.tours.changes import MAX_ENDS, SEPARATOR, TourKernel
from metanneal_graphs.tours.local_search import LocalSearch

_WINDOW = 50
_WALK = 12
"""The most positions between a kick's cuts, and the most links of a random walk between them."""
_WALK_SHARE = 0.5
_DOUBLE_SHARE = 0.15
_REVERSING_LEGS, _ONE_WAY_LEGS = 3, 5
"""The most legs that a repairing exchange cuts. Deeper searches find no more in the same time."""
_LOGGED, _WAITING, _CHECKSUM, _UNVISITED, _REFRESHES = range(5)


class _KickKernel(NamedTuple):
    """It works on a copy of the tour. A step searches from one leg, and the last step of a repair proposes it all."""

    original: TourKernel
    copy: np.ndarray
    search: LocalSearch
    log: np.ndarray
    """The exchanges by which the copy differs from the tour."""
    waiting: np.ndarray
    """The legs to search from, at the cities where legs have changed: twice the city, plus 1 for the leaving leg."""
    is_waiting: np.ndarray
    keys: np.ndarray
    """A random number for each city. The checksum of the changed legs is 0 if the repair has undone the kick."""
    cuts: np.ndarray
    counts: np.ndarray
    default_steps: int

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        counts, search = self.counts, self.search
        if not counts[_WAITING]:
            self.begin(state, rng)
        if counts[_WAITING]:
            counts[_WAITING] -= 1
            leg = self.waiting[unsigned(counts[_WAITING])]
            self.is_waiting[unsigned(leg)] = False
            count = search.improvement(self.copy, leg >> 1, leg & 1)
            if count:
                self.exchange(search.ends[:count])
                self.end_early(state)
        return self.log[: 0 if counts[_WAITING] else counts[_LOGGED]]

    def declines(self, ends: np.ndarray) -> bool:
        return not len(ends)

    @not_inlined
    def begin(self, state: np.ndarray, rng: Random) -> None:
        """Make the copy follow the tour. Then kick it, unless some cities have never been searched from."""
        counts, tour = self.counts, self.search.tour
        if counts[_REFRESHES] != self.original.refreshes[0]:
            counts[_REFRESHES], counts[_UNVISITED] = self.original.refreshes[0], len(state)
            copy_state(state, self.copy)
            tour.refresh(self.copy)
        elif counts[_LOGGED] and not self.was_accepted(state):
            tour.apply_all(self.copy, tour.inverse(self.log[: counts[_LOGGED]]))
        counts[_LOGGED] = counts[_CHECKSUM] = 0
        if counts[_UNVISITED]:
            counts[_UNVISITED] -= 1
            self.add_waiting(counts[_UNVISITED])
        else:
            self.kick(rng)

    def was_accepted(self, state: np.ndarray) -> bool:
        is_same = True
        for city in self.log[: self.counts[_LOGGED]]:
            if city != SEPARATOR:
                is_same &= self.has_leg(state, city, self.search.tour.after(self.copy, city))
                is_same &= self.has_leg(state, self.search.tour.before(self.copy, city), city)
        return is_same

    def has_leg(self, state: np.ndarray, origin: int, goal: int) -> bool:
        return self.original.after(state, origin) == goal or bool(
            self.search.is_symmetric and self.original.before(state, origin) == goal
        )

    def kick(self, rng: Random) -> None:
        """Cut three legs and swap the pieces between them, or cut four and make a double bridge."""
        tour, order, cuts = self.search.tour, self.copy, self.cuts
        count = 4 if len(order) > 3 and rng.uniform() < _DOUBLE_SHARE else 3
        self.choose_cuts(count, rng)
        for cut in range(count):
            if cuts[cut] == cuts[cut - 1 if cut else count - 1]:
                return
        for cut in range(count):
            cuts[cut] = order[cuts[cut]]
            if tour.is_fixed(cuts[cut], tour.after(order, cuts[cut])):
                return
        self.swap_pieces(cuts[0], cuts[count - 2], cuts[count - 1])
        if count == 4:
            self.swap_pieces(cuts[3], cuts[1], cuts[2])

    def choose_cuts(self, count: int, rng: Random) -> None:
        """Fill `cuts` with positions in rising order, which are close on the map or along the tour."""
        tour, near, cuts, size = self.search.tour, self.search.neighbours, self.cuts, len(self.copy)
        position, walks = rng.below(size), size > 3 and rng.uniform() < _WALK_SHARE
        for cut in range(count):
            place = cut
            while place and cuts[place - 1] > position:
                cuts[place] = cuts[place - 1]
                place -= 1
            cuts[place] = position
            if walks:
                city = self.copy[position]
                for _ in range(1 + rng.below(_WALK)):
                    city = near.cities[
                        near.starts[city] + rng.below(near.starts[city + 1] - near.starts[city])
                    ]
                position = tour.position[city]
            else:
                position = (position + 1 + rng.below(min(_WINDOW, size // 2))) % size

    def swap_pieces(self, first: int, second: int, third: int) -> None:
        """Cut the legs that leave three cities, which come in this order."""
        ends = self.search.ends
        for index, city in enumerate((first, second, third)):
            ends[2 * index], ends[2 * index + 1] = self.search.tour.after(self.copy, city), city
        self.exchange(ends[:6])

    @not_inlined
    def exchange(self, ends: np.ndarray) -> None:
        counts = self.counts
        self.search.tour.rejoin(self.copy, ends)
        for end in range(len(ends)):
            self.log[unsigned(counts[_LOGGED] + end)] = ends[end]
            counts[_CHECKSUM] ^= self.keys[ends[end]] * self.keys[ends[end - 1]]
            self.add_waiting(ends[end])
        self.log[counts[_LOGGED] + len(ends)] = SEPARATOR
        counts[_LOGGED] += len(ends) + 1

    def add_waiting(self, city: int) -> None:
        for leg in range(2 * city, 2 * city + 1 + self.search.reverses):
            if not self.is_waiting[unsigned(leg)]:
                self.is_waiting[unsigned(leg)], self.waiting[unsigned(self.counts[_WAITING])] = True, leg
                self.counts[_WAITING] += 1

    def end_early(self, state: np.ndarray) -> None:
        """Stop searching if the copy is the tour again, or if the log is full."""
        counts, city = self.counts, self.log[0]
        if not counts[_CHECKSUM] and self.has_leg(state, city, self.search.tour.after(self.copy, city)):
            counts[_LOGGED] = 0
        if not counts[_LOGGED] or counts[_LOGGED] + len(self.search.ends) >= len(self.log):
            for index in range(counts[_WAITING]):
                self.is_waiting[self.waiting[index]] = False
            counts[_WAITING] = 0


def kick_kernel(space: Any, original: TourKernel, state: np.ndarray) -> _KickKernel:
    cities, size, copy = space.cities, len(state), state.copy()
    neighbours, reverses = cities.search_neighbours
    legs = _REVERSING_LEGS if reverses else _ONE_WAY_LEGS
    search = LocalSearch(
        tour=space.tour_kernel(copy),
        neighbours=neighbours,
        is_symmetric=int(cities.is_symmetric),
        reverses=int(reverses),
        ends=np.zeros(2 * legs, np.int64),
        gains=np.zeros(legs - 1),
        options=np.zeros(legs - 1, np.int64),
    )
    counts = np.zeros(5, np.int64)
    counts[_UNVISITED] = size
    return _KickKernel(
        original=original,
        copy=copy,
        search=search,
        log=np.zeros(MAX_ENDS, np.int64),
        waiting=np.zeros(2 * size, np.int64),
        is_waiting=np.zeros(2 * size, bool),
        keys=np.random.default_rng(0).integers(2**31, size=size),
        cuts=np.zeros(4, np.int64),
        counts=counts,
        default_steps=min(200 * size**2, 5000 * size, max(50_000_000, 200 * size)),
    )
