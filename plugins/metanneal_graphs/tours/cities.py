"""The cities of a tour: their distances, labels and places on a map."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import HugeNumbers
from metanneal_graphs.limits import (
    MAX_MAGNITUDE,
    MAX_MATRIX_CITIES,
    MAX_NODES,
    as_numbers,
    check_square,
    first_unusable,
)
from metanneal_graphs.tours import spanning_trees
from metanneal_graphs.tours.metric import EXACT, GEO, MATRIX, Metric, OpenMetric, geo_radians
from metanneal_graphs.tours.neighbours import (
    Neighbours,
    neighbours_by_matrix,
    neighbours_in_space,
    two_way_neighbours,
)


def _tabulated_if_small(metric: Metric) -> Metric:
    """Precompute the distance matrix if it fits the cache, where a lookup is faster than a square root.

    GEO distances need four trigonometric functions, so a larger matrix is still worth it for them.
    """
    size = len(metric.table)
    if size > (1000 if metric.rule == GEO else 500):
        return metric
    return Metric(MATRIX, metric.legs(*np.divmod(np.arange(size * size), size)).reshape(size, size))


@attrs.frozen(eq=False, repr=False)
class Cities:
    metric: Any
    is_symmetric: bool
    labels: Sequence[Any] | None
    places: np.ndarray | None
    """Where to draw each city."""
    embedding: np.ndarray | None
    """Points that are close together where the cities are, for finding neighbours."""
    fixed_legs: np.ndarray | None = None
    true_lengths: dict[float, float] | None = None
    """For each number in the matrix that stands in for a huge or an infinite one."""

    @classmethod
    def from_points(cls, given: Any, labels: Sequence[Any] | None = None, rule: int = EXACT) -> "Cities":
        points = as_numbers(given, "points")
        if points.ndim != 2 or not points.size or len(points) > MAX_NODES:
            raise InputError(
                f"points must have a row of coordinates for each of 1 to {MAX_NODES:,} cities, "
                f"not the shape {points.shape}."
            )
        if at := first_unusable(points):
            raise InputError(
                f"points{list(at)} is {points[at]}. Give numbers up to {MAX_MAGNITUDE:g} in size."
            )
        if rule == GEO:
            return cls._on_globe(geo_radians(points), labels)
        if points.shape[1] == 1:
            points = np.column_stack([points, np.zeros(len(points))])
        return cls(_tabulated_if_small(Metric(rule, points)), True, labels, points[:, :2], points)

    @classmethod
    def _on_globe(cls, angles: np.ndarray, labels: Sequence[Any] | None) -> "Cities":
        latitude, longitude = angles.T
        ring = np.cos(latitude)
        globe = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
        return cls(_tabulated_if_small(Metric(GEO, angles)), True, labels, np.degrees(angles[:, ::-1]), globe)

    @classmethod
    def from_matrix(
        cls, given: Any, labels: Sequence[Any] | None = None, places: np.ndarray | None = None
    ) -> "Cities":
        if hasattr(given, "shape"):
            check_square(given.shape, "distances", MAX_MATRIX_CITIES)
        matrix = as_numbers(given, "distances")
        check_square(matrix.shape, "distances", MAX_MATRIX_CITIES)
        np.fill_diagonal(matrix, 0)
        true_lengths = None
        if matrix.min() > -np.inf and (shrunk := HugeNumbers.shrunk(matrix, len(matrix))) is not matrix:
            stand_ins, firsts = np.unique(shrunk[shrunk != matrix], return_index=True)
            true_lengths = dict(
                zip(stand_ins.tolist(), matrix[shrunk != matrix][firsts].tolist(), strict=True)
            )
            matrix = shrunk
        if at := first_unusable(matrix):
            raise InputError(
                f"distances{list(at)} is {matrix[at]}. Give numbers up to {MAX_MAGNITUDE:g} in size; "
                "to forbid a leg, give it infinity."
            )
        is_symmetric = np.array_equal(matrix, matrix.T)
        # Shortest paths and the like differ by rounding between the two directions.
        if not is_symmetric and np.allclose(matrix, matrix.T, rtol=1e-12, atol=0):
            matrix, is_symmetric = np.ascontiguousarray(np.minimum(matrix, matrix.T)), True
        return cls(
            Metric(MATRIX, matrix),
            is_symmetric,
            labels,
            None if places is None else places[:, :2],
            None,
            None,
            true_lengths,
        )

    def with_free_legs(self, into: int | None, out_of: int | None) -> "Cities":
        """The cities of an open route, as a round trip whose closing leg costs nothing."""
        if self.embedding is not None:
            ends = (-1 if city is None else city for city in (into, out_of))
            return attrs.evolve(
                self, metric=OpenMetric(self.metric, self.metric.table, *ends), is_symmetric=False
            )
        matrix = self.metric.table.copy()
        matrix[np.s_[:, into] if out_of is None else out_of] = 0
        return attrs.evolve(self, metric=Metric(MATRIX, matrix), is_symmetric=False)

    def __len__(self) -> int:
        return len(self.metric.table)

    def __repr__(self) -> str:
        return f"<{len(self):,} cities>"

    @cached_property
    def neighbours(self) -> Neighbours:
        if self.embedding is None:
            return neighbours_by_matrix(self.metric, self.is_symmetric)
        return neighbours_in_space(self.metric, self.embedding)

    @cached_property
    def search_neighbours(self) -> tuple[Neighbours, bool]:
        """The neighbours for a local search, and whether it is worth reversing pieces of the tour."""
        if self.is_symmetric and self.fixed_legs is None and len(self) in spanning_trees.SIZES:
            return spanning_trees.alpha_nearest(self.neighbours), True
        if self.is_symmetric or self.embedding is not None:
            return self.neighbours, True
        two_way = two_way_neighbours(self.metric.table, self.neighbours) if self.fixed_legs is None else None
        return two_way or self.neighbours, two_way is not None
