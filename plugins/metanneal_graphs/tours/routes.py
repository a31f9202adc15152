"""Tours with a given first or last city, or with legs that they must include."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal_graphs.drawing import draw_tour
from metanneal_graphs.tours.changes import TourKernel
from metanneal_graphs.tours.cities import Cities
from metanneal_graphs.tours.fixed_legs import partners_of, paths_of
from metanneal_graphs.tours.sources import cities_of
from metanneal_graphs.tours.spaces import Tour


class _RouteKernel(NamedTuple):
    """It offers only exchanges, since other kinds of change would not respect the route's rules."""

    tour: TourKernel
    apply_exchange: Any
    refresh: Any
    keep: Any


@attrs.frozen(eq=False)
class Route(Tour):
    first: int | None = None
    last: int | None = None
    """None where the city is free. A round trip from a given city has only `first`."""
    is_open: bool = False

    @property
    def fixed_legs(self) -> np.ndarray:
        if self.first is not None and self.last is not None:
            return np.array([[self.last, self.first]])
        return np.empty((0, 2), np.int64) if self.cities.fixed_legs is None else self.cities.fixed_legs

    def start(self, rng: np.random.Generator) -> np.ndarray:
        # The leg that closes an open route has a direction even where distances have none.
        paths = paths_of(self.fixed_legs, self.cities.is_symmetric and not self.is_open)
        path_of = {city: path for path in paths for city in path}
        order: dict[int, None] = {}
        for city in super().start(rng).tolist():
            if city not in order:
                order.update(dict.fromkeys(path_of.get(city, [city])))
        cities = list(order)
        shift = cities.index(self.first) if self.first is not None else 0
        shift = cities.index(self.last) + 1 if self.last is not None else shift
        return np.roll(cities, -shift).astype(np.int64)

    def validate(self, state: Any) -> np.ndarray:
        order = super().validate(state)
        for city, position, word in ((self.first, 0, "begin"), (self.last, -1, "end")):
            if city is not None and order[position] != city:
                raise InputError(f"A state of this route must {word} with city {city}, counted from 0.")
        origins, goals = np.argsort(order)[self.fixed_legs.T]
        gaps = (goals - origins) % self.size
        if (missing := (gaps != 1) & ((gaps != self.size - 1) | (not self.cities.is_symmetric))).any():
            leg = self.fixed_legs[missing.argmax()].tolist()
            raise InputError(f"A state of this tour must include the fixed leg {leg}, counted from 0.")
        return order

    def tour_kernel(self, state: np.ndarray) -> TourKernel:
        anchor = 0 if self.first is not None else self.size - 1 if self.last is not None else -1
        return (
            super()
            .tour_kernel(state)
            ._replace(anchor=anchor, partners=partners_of(self.fixed_legs, self.size))
        )

    def kernel(self, state: np.ndarray) -> Any:
        tour = self.tour_kernel(state)
        return _RouteKernel(tour, tour.apply_exchange, tour.refresh, tour.keep)

    def default_moves(self) -> Any:
        return ["graphs.k_opt"]

    def drawing(self) -> Callable[[Any, np.ndarray], None] | None:
        places = self.cities.places
        return None if places is None else partial(draw_tour, places, is_open=self.is_open)


def tour(
    source: Any = None, points: Any = None, distances: Any = None, start: Any = None, end: Any = None
) -> Tour:
    """The space of visiting orders, with neighbour lists. The arguments are those of `tsp`."""
    cities = cities_of(source, points, distances)
    first, last = _index(cities, "start", start), _index(cities, "end", end)
    if first == last:
        is_plain = first is None and cities.fixed_legs is None
        return Tour(len(cities), cities) if is_plain else Route(len(cities), cities, first)
    if cities.fixed_legs is not None:
        raise InputError(
            "A file with fixed edges is a round trip. Leave out start= and end=, or make them equal."
        )
    if first is None or last is None:
        cities = cities.with_free_legs(into=first, out_of=last)
    return Route(len(cities), cities, first, last, is_open=True)


def _index(cities: Cities, name: str, label: Any) -> int | None:
    if label is None:
        return None
    labels = range(len(cities)) if cities.labels is None else cities.labels
    try:
        return labels.index(label)
    except ValueError:
        known = f"{labels[0]!r:.30} to {labels[-1]!r:.30}"
        raise InputError(f"{name}={label!r:.40} is not one of the cities, which run from {known}.") from None
