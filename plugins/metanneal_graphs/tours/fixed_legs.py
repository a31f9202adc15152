"""Legs that a tour must include, as rows of two cities."""

import numpy as np

from metanneal.errors import InputError


def partners_of(legs: np.ndarray, size: int) -> np.ndarray:
    """For each city the far ends of its fixed legs, or -1. It has no rows if no leg is fixed."""
    partners = np.full((size if len(legs) else 0, 2), -1)
    for city, other in [*legs.tolist(), *legs[:, ::-1].tolist()]:
        partners[city, int(partners[city, 0] >= 0)] = other
    return partners


def paths_of(legs: np.ndarray, is_symmetric: bool) -> list[list[int]]:
    """The paths that the legs form. A cycle counts as a path without its last leg."""
    if not len(legs):
        return []
    import networkx as nx

    graph = nx.Graph(legs.tolist()) if is_symmetric else nx.DiGraph(legs.tolist())
    degree = graph.degree if is_symmetric else graph.in_degree
    parts = nx.connected_components(graph) if is_symmetric else nx.weakly_connected_components(graph)
    return [list(nx.dfs_preorder_nodes(graph, min(sorted(part), key=degree))) for part in parts]


def checked_legs(legs: np.ndarray, size: int, is_symmetric: bool) -> np.ndarray:
    """Return each leg once, or raise `InputError` if no tour can hold them all. Messages count from 1."""
    legs = np.unique(np.sort(legs) if is_symmetric else legs, axis=0)
    uses = [(legs.ravel(), 2)] if is_symmetric else [(legs[:, 0], 1), (legs[:, 1], 1)]
    for cities, most in uses:
        if (counts := np.bincount(cities)).max() > most:
            raise InputError(
                f"Node {counts.argmax() + 1} has more fixed edges than a tour can use. Remove one."
            )
    pairs = set(map(tuple, legs.tolist()))
    for path in paths_of(legs, is_symmetric):
        closing = path[-1], path[0]
        is_cycle = closing in pairs or (is_symmetric and closing[::-1] in pairs)
        if is_cycle and len(path) < size and not (is_symmetric and len(path) == 2):
            raise InputError(
                f"The fixed edges at node {path[0] + 1} form a cycle that misses nodes. Remove one."
            )
    return legs
