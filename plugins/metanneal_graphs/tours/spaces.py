"""The space of tours."""

from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import numpy as np

from metanneal_discrete import Permutation
from metanneal_graphs.cooling import Levels, blended_schedule
from metanneal_graphs.drawing import draw_tour
from metanneal_graphs.tours.changes import TourKernel, tour_kernel
from metanneal_graphs.tours.cities import Cities


@attrs.frozen(eq=False)
class Tour(Permutation):
    cities: Cities

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """Return a depth-first walk to nearest neighbours.

        From a random order, every early change would move long stretches of the tour.
        """
        neighbours = self.cities.neighbours
        starts, near = neighbours.starts.tolist(), neighbours.cities
        order: dict[int, None] = {}
        waiting = rng.permutation(self.size).tolist()
        while waiting:
            if (city := waiting.pop()) not in order:
                order[city] = None
                waiting += near[starts[city] : starts[city + 1]][::-1].tolist()
        return np.fromiter(order, np.int64)

    def kernel(self, state: np.ndarray) -> Any:
        return self.tour_kernel(state)

    def tour_kernel(self, state: np.ndarray) -> TourKernel:
        return tour_kernel(super().kernel(state), state)

    def default_moves(self) -> Any:
        # The cost may include more than the length, so add a move that ignores distances.
        return {"graphs.k_opt": 4, "discrete.insert": 1}

    def decode(self, state: np.ndarray) -> list[Any]:
        """The labels in visiting order. A cost may depend on positions, so the tour is not rotated."""
        labels, order = self.cities.labels, state.tolist()
        return order if labels is None else [labels[city] for city in order]

    def drawing(self) -> Callable[[Any, np.ndarray], None] | None:
        return None if self.cities.places is None else partial(draw_tour, self.cities.places)

    def cooling(self) -> Levels:
        return blended_schedule(self.cities.neighbours.cost_scales, np.geomspace(1.0, 0.08, 100))
