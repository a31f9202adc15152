"""The k-opt move over neighbour lists. It proposes exchanges, which the module `changes` describes."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Move, Now, Random, Setup, unsigned, whole
from metanneal_graphs.tours.changes import MAX_LEGS, TourKernel, is_cut
from metanneal_graphs.tours.kicks import kick_kernel
from metanneal_graphs.tours.length import TourLength
from metanneal_graphs.tours.neighbours import MAX_NEIGHBOURS, Neighbours
from metanneal_graphs.tours.spaces import Tour

_DEFAULT_LEGS = 20
# By how many times the temperature the new legs may exceed the cut ones: while the chain is still open, and
# once the tour is closed.
_OPEN_SLACK = 0.3
_CLOSED_SLACK = 3.0
_FEWEST_LEGS_UPHILL = 6
"""A chain may close uphill only after a random number of legs, which is below this. Otherwise most chains
would end at once, with a small increase that is soon undone.
"""


class _KOptKernel(NamedTuple):
    """Cuts a leg, joins the loose end to a neighbour, cuts a leg there, and so on until closing looks good.

    This is Lin and Kernighan's chain, with random choices in place of their search. Only the few chains
    that are worth closing are checked for forming a single tour.
    """

    tour: TourKernel
    neighbours: Neighbours
    is_symmetric: int
    first_temperature: float
    """In units of distance. The cost may be in other units, so the move has its own temperature."""
    ends: np.ndarray
    options: np.ndarray
    cursor: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        tour, near, ends = self.tour, self.neighbours, self.ends
        temperature = self.first_temperature * now.heat
        position = self.cursor[0]
        self.cursor[0] = position + 1 if position + 1 < len(state) else 0
        first, draw = state[unsigned(position)], rng.below(2 * _FEWEST_LEGS_UPHILL)
        after, before = tour.after(state, first), tour.before(state, first)
        loose = after if draw & self.is_symmetric else before
        if tour.is_fixed(first, loose):
            return ends[:0]
        ends[0], ends[1] = first, loose
        gain = near.metric.between(loose, first)
        for count in range(2, len(ends), 2):
            options = self.list_options(state, loose, gain + _OPEN_SLACK * temperature)
            if not options:
                break
            # Squaring the draw favours the nearer neighbours.
            link = unsigned(self.options[unsigned(int(rng.uniform() ** 2 * options))])
            city: Any = np.int64(near.cities[link])
            loose, saved = self.choose_leg(state, city, temperature, rng)
            if is_cut(ends, count, city, loose) or tour.is_fixed(city, loose):
                break
            ends[unsigned(count)], ends[unsigned(count + 1)] = city, loose
            gain += saved - near.lengths[link]
            slack = _CLOSED_SLACK * temperature * (count >= draw - 1)
            if near.metric.between(loose, first) - gain < slack and tour.order_pieces(
                state, ends[: count + 2]
            ):
                return ends[: count + 2]
        return ends[:0]

    def declines(self, ends: np.ndarray) -> bool:
        return not len(ends)

    def list_options(self, state: np.ndarray, city: int, longest: float) -> int:
        """List the links from `city` up to this length that the tour lacks, and return their number."""
        near, count = self.neighbours, 0
        after, before = self.tour.after(state, city), self.tour.before(state, city)
        other = before if self.is_symmetric else after
        for link in range(near.starts[unsigned(city)], near.starts[unsigned(city + 1)]):
            if near.lengths[unsigned(link)] > longest:
                break
            self.options[unsigned(count)] = link
            goal = near.cities[unsigned(link)]
            count += int((goal != after) & (goal != other))
        return count

    def choose_leg(self, state: np.ndarray, city: int, temperature: float, rng: Random) -> tuple[int, float]:
        """Choose one of a city's two legs, favouring the longer. Return its far end and its length."""
        metric, before = self.neighbours.metric, self.tour.before(state, city)
        arriving = metric.between(before, city)
        if not self.is_symmetric:  # Cutting only arriving legs keeps the direction of every piece.
            return before, arriving
        after = self.tour.after(state, city)
        leaving = metric.between(after, city)
        excess = leaving - arriving
        onwards = (2 * rng.uniform() - 1) * (abs(excess) + temperature) < excess
        return after if onwards else before, leaving if onwards else arriving


@attrs.frozen
class KOpt(Move):
    """Replaces up to `legs` legs of a tour by legs to near cities, in a chain guided by their lengths.

    With 20 legs or more, where the length is all that counts and there is no other move, it instead proposes
    a random kick together with its repair by local search, which gets much further in the same time.
    """

    legs: int = attrs.field(default=_DEFAULT_LEGS, validator=whole(2, MAX_LEGS))

    kind: ClassVar[str] = "exchange"
    space_type = Tour

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if self.legs == 2 and not space.cities.is_symmetric:
            raise InputError("With asymmetric distances k_opt cannot reverse a segment. Use legs=3 or more.")

    def kernel(self, setup: Setup) -> Any:
        cities, cost = setup.space.cities, setup.sole_cost
        tour = getattr(setup.space_kernel, "tour", setup.space_kernel)
        if (
            self.legs >= _DEFAULT_LEGS
            and isinstance(cost, TourLength)
            and cost.cities is None
            and len(cities) > 2
        ):
            return kick_kernel(setup.space, tour, setup.state)
        return _KOptKernel(
            tour,
            cities.neighbours,
            int(cities.is_symmetric),
            first_temperature=setup.space.cooling().levels[0],
            ends=np.zeros(2 * self.legs, np.int64),
            options=np.zeros(MAX_NEIGHBOURS, np.int64),
            cursor=np.zeros(1, np.int64),
        )
