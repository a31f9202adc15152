"""DIMACS graphs: "p edge nodes edges", and "e u v" for each edge. Both may come without their letters."""

from array import array
from typing import Any

import numpy as np
import scipy.sparse

from metanneal import Problem
from metanneal.parts import Lines, lines_of
from metanneal_modeling.model import Model
from metanneal_modeling.readers.rows import cut_short, surplus

MAX_NODES, MAX_EDGES = 1_000_000, 5_000_000


def dimacs(source: Any) -> Problem:
    """The fewest colours for a DIMACS graph. The answer has their "count", and in "colors" the nodes of each."""
    with lines_of(source, ("#", "c", "C")) as lines:
        nodes, edges = _read(lines)
    start = _greedy_colours(nodes, edges)
    m = Model()
    options = int(start.max()) + 1
    colour = m.choices(nodes, options, name="colour", start=start)
    m.require(colour[edges[:, 0]] != colour[edges[:, 1]], name="edges")
    sizes = np.bincount(colour, minlength=options)
    m.minimize(
        (sizes > 0).sum(), then=-(sizes * sizes).sum()
    )  # Unequal classes lead the way to an empty one.
    return m.problem(_answer)


dimacs.suffixes = (".col",)  # type: ignore[attr-defined]


def _answer(values: dict[str, Any]) -> dict[str, Any]:
    groups: dict[int, list[int]] = {}
    for node, colour in enumerate(values["colour"].tolist(), 1):
        groups.setdefault(colour, []).append(node)
    return {"count": len(groups), "colors": list(groups.values())}


def _greedy_colours(nodes: int, edges: np.ndarray) -> np.ndarray:
    """Each node in turn, by falling degree, takes the first colour that no neighbour has."""
    ends = np.concatenate([edges, edges[:, ::-1]]).T
    graph = scipy.sparse.csr_array((np.ones(ends.shape[1], bool), ends), (nodes, nodes))
    colours = np.full(nodes, -1)
    for node in np.argsort(-np.diff(graph.indptr), kind="stable"):
        taken = set(colours[graph.indices[graph.indptr[node] : graph.indptr[node + 1]]].tolist())
        colours[node] = next(colour for colour in range(nodes) if colour not in taken)
    return colours


def _read(lines: Lines) -> tuple[int, np.ndarray]:
    rows = filter(None, (lines.words(line.lower()) for line in lines))
    header = next((row for row in rows if row[0] in ("p", "e") or "".join(row).isdigit()), [])
    if header[:-2] not in ([], ["p", "edge"], ["p", "edges"], ["p", "col"]) or len(header) < 2:
        raise lines.error(f"expected 'p edge NODES EDGES' before the edges, not {' '.join(header)!r:.60}.")
    nodes = lines.whole(header[-2], "the number of nodes", 1, MAX_NODES)
    count, ends = lines.whole(header[-1], "the number of edges", 0, MAX_EDGES), array("q")
    for row in rows:
        if row[0] == "n":
            raise lines.error(
                "node weights ('n' lines) are not modelled. Remove them to colour the plain graph."
            )
        if row[:-2] not in ([], ["e"]) or len(row) < 2:
            raise lines.error(f"expected an edge, 'e NODE NODE' with no weight, not {' '.join(row)!r:.60}.")
        if len(ends) == 4 * count:
            raise surplus(lines, count, "edges")
        ends.extend([lines.whole(word, "a node", 1, nodes) - 1 for word in row[-2:]])
        if ends[-1] == ends[-2]:
            raise lines.error(
                f"node {ends[-1] + 1} is joined to itself, so no colour suits it. Remove this edge."
            )
    edges, listed = np.unique(np.sort(np.reshape(ends, (-1, 2))), axis=0), len(ends) // 2
    # Published files count each edge once or twice, whether they list it once or twice.
    if count not in (listed, len(edges), 2 * len(edges)):
        raise cut_short(lines, listed, count, "edges") if listed < count else surplus(lines, count, "edges")
    return nodes, edges
