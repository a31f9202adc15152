"""Ready-made problems."""

from collections.abc import Iterable
from typing import Any

import metanneal as ma
from metanneal.errors import InputError
from metanneal.parts import check_whole
from metanneal_graphs.conflicts import Conflicts
from metanneal_graphs.formats.tsplib import read_tsplib
from metanneal_graphs.quadratic.clusters import ClusterFlip
from metanneal_graphs.quadratic.costs import Cut, Qubo
from metanneal_graphs.quadratic.flip_chain import FlipChain, schedule_for_chains
from metanneal_graphs.quadratic.sweep import Sweep
from metanneal_graphs.spaces import NodeBits, NodeColors
from metanneal_graphs.tours.length import TourLength
from metanneal_graphs.tours.moves import KOpt
from metanneal_graphs.tours.routes import Route, tour
from metanneal_graphs.tours.sources import cities_of


def tsp(
    source: Any = None,
    *,
    points: Any = None,
    distances: Any = None,
    start: Any = None,
    end: Any = None,
    rounding: str | None = None,
) -> "ma.Problem":
    """The shortest round trip, or open route, through the cities of a TSPLIB file, a graph or an array.

    A state is the visiting order, counted from 0, and `result.answer` lists the cities' labels in that order.

    Args:
        source: A TSPLIB file, a networkx graph or a sparse matrix. A leg that is no edge of a graph
            takes the shortest path.
        points: A row of coordinates for each city. Distances are Euclidean, and not rounded.
        distances: A square matrix, from row to column. It need not be symmetric.
        start: The city to begin at, by its label. The route then ends anywhere, and does not return.
        end: The city to end at. With the same city as `start`, it is a round trip from there.
        rounding: For a TSPLIB file's coordinates, in place of its own rule: "none", "nearest" or "up".
    """
    if rounding is not None:
        source = read_tsplib(source, rounding)
    space = tour(source, points, distances, start, end)
    _ = space.cities.search_neighbours  # Found now, so that no run's time limit goes to them.
    # Three cities have only one other tour, the reverse, which differs only for asymmetric distances.
    moves = [KOpt()] if space.size > 3 or isinstance(space, Route) else ["discrete.swap"]
    return ma.Problem(space=space, moves=moves, cost=TourLength())


tsp.suffixes = (".tsp", ".atsp")  # type: ignore[attr-defined]


def tsp_method(graph: Any, weight: str = "weight", **settings: Any) -> list[Any]:
    """A short cycle through a graph, for `method=` of networkx's `traveling_salesman_problem`.

    The cycle begins and ends at the graph's first node. `settings` go to `metanneal.anneal`.
    """
    if not len(graph):  # networkx passes an empty graph when the user's has one node.
        raise InputError("A cycle needs a graph with at least two nodes.")
    result = ma.anneal(tsp(cities_of(graph, None, None, weight)), **settings)
    first = int(result.state.argmin())
    return result.answer[first:] + result.answer[: first + 1]


def max_cut(source: Any) -> "ma.Problem":
    """The maximum cut of the graph in a Gset file, a networkx graph or an adjacency matrix.

    A state is each node's side, 0 or 1, and its cost is minus the weight of the edges between the sides.
    `result.answer` is a dict from label to side, or a list where the nodes have no labels.
    """
    cost = Cut(source)
    space = NodeBits(cost.edges.size, cost.edges.labels, cost.edges)
    moves = [Sweep.of(cost), ClusterFlip(cost.clusters)] if cost.clusters else [Sweep.of(cost)]
    return ma.Problem(space=space, moves=moves, cost=cost)


def qubo(matrix: Any) -> "ma.Problem":
    """The bits x that minimise the sum of matrix[i, j] x[i] x[j].

    `matrix` is dense, sparse, or a dict from pairs of labels to coefficients. For a dict, `result.answer`
    is a dict from label to bit.
    """
    cost = Qubo(matrix)
    space, schedule = NodeBits(cost.edges.size, cost.edges.labels), schedule_for_chains(cost)
    moves = [Sweep.of(cost), FlipChain(cost)] if schedule else [Sweep.of(cost)]
    return ma.Problem(space=space, moves=moves, cost=cost, schedule=schedule)


def coloring(graph: Any, colors: Any) -> "ma.Problem":
    """A colouring that minimises the weight of edges with same-coloured ends. Anneal it with `target=0`.

    `graph` is given as for `max_cut`, and `colors` is their number or a list of their names. A state is each
    node's colour, counted from 0, and `result.answer` is a dict from label to colour.
    """
    is_listed = isinstance(colors, Iterable) and not isinstance(colors, str)
    names = tuple(colors) if is_listed else range(check_whole("colors", colors, 1))
    if is_listed and not 0 < len(set(map(repr, names))) == len(names):
        raise InputError(f"colors must name at least one colour, and none twice; not {colors!r:.60}.")
    cost = Conflicts(graph)
    space = NodeColors(cost.edges.size, len(names), cost.edges, names)
    return ma.Problem(space=space, moves=["discrete.reassign"], cost=cost)
