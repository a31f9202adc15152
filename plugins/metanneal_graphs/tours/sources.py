"""Builds a tour's cities from a file, a graph, coordinates or a distance matrix."""

import os
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_graphs.formats.tsplib import read_tsplib
from metanneal_graphs.graph import Edges, edges_of_graph, edges_of_matrix, is_networkx, is_sparse
from metanneal_graphs.limits import MAX_MATRIX_CITIES
from metanneal_graphs.tours.cities import Cities


def cities_of(source: Any, points: Any, distances: Any, weight: str | None = "weight") -> Cities:
    if sum(each is not None for each in (source, points, distances)) != 1:
        raise InputTypeError(
            "Give exactly one of a source (a TSPLIB file or a graph), points= and distances=."
        )
    if points is not None:
        return Cities.from_points(points)
    if isinstance(source, Cities):
        return source
    if isinstance(source, str | os.PathLike):
        return read_tsplib(source)
    if is_networkx(source):
        return _cities_of_graph(edges_of_graph(source, weight))
    if is_sparse(matrix := distances if source is None else source):
        return _cities_of_graph(edges_of_matrix(matrix, "distances"))
    if distances is None:
        raise InputTypeError(
            f"A tour's source must be a TSPLIB file or a graph, not {type(source).__name__}. "
            "Pass an array as points= or as distances=."
        )
    return Cities.from_matrix(distances)


def _cities_of_graph(edges: Edges) -> Cities:
    """A leg is the shortest edge between its ends or, where there is none, the shortest path."""
    size = edges.size
    if size > MAX_MATRIX_CITIES:
        raise InputError(
            f"A tour takes a graph of up to {MAX_MATRIX_CITIES:,} nodes, not {size:,}. "
            "Pass coordinates as points=."
        )
    matrix = np.full((size, size), np.inf)
    np.minimum.at(matrix, (edges.tails, edges.heads), edges.weights)
    if not edges.is_directed:
        np.minimum.at(matrix, (edges.heads, edges.tails), edges.weights)
    np.fill_diagonal(matrix, 0)
    if (missing := matrix == np.inf).any():
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        if matrix.min() < 0:
            raise InputError(
                "Shortest paths cannot replace missing edges in a graph with negative weights. "
                "Add an edge between every two nodes, or make the weights non-negative."
            )
        present = tuple(ends.astype(np.int32) for ends in np.nonzero(~missing))  # For older csgraph.
        np.copyto(matrix, dijkstra(csr_array((matrix[present], present), shape=matrix.shape)), where=missing)
        if matrix.max() == np.inf:
            origin, goal = (edges.label(node) for node in divmod(int(matrix.argmax()), size))
            raise InputError(
                f"No path leads from {origin!r:.40} to {goal!r:.40}, so there is no tour. "
                "Connect the graph, or take one component of it."
            )
    return Cities.from_matrix(matrix, edges.labels, edges.places)
