"""Gset: a line "nodes edges", then a line "node node weight" for each edge."""

from array import array
from typing import Any

import numpy as np

from metanneal.parts import Lines, lines_of
from metanneal_graphs.limits import MAX_EDGES, MAX_NODES

_MAX_ISOLATED_NODES = 1_000_000


def read_gset(path: Any) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """Return the number of nodes, and the edges' tails, heads and weights. Nodes are counted from 0."""
    with lines_of(path, comments=("#", "%")) as lines:
        size, declared = _header(lines)
        tails, heads, weights = array("q"), array("q"), array("d")
        width = None
        for line in lines:
            words = lines.words(line)
            if len(weights) == declared:
                raise lines.error(
                    f"the header gives {declared:,} edges, but more follow. Correct the header."
                )
            width = width or (2 if len(words) == 2 else 3)
            if len(words) != width:
                form = "node node weight" if width == 3 else "node node"
                raise lines.error(f"expected an edge as {form!r}, not {line!r:.60}.")
            tails.append(lines.whole(words[0], "a node", 1, size) - 1)
            heads.append(lines.whole(words[1], "a node", 1, size) - 1)
            weights.append(lines.number(words[2], "a weight") if width == 3 else 1)
        if len(weights) < declared:
            raise lines.error(
                f"the file ends after {len(weights):,} of its {declared:,} edges. It may have been cut short."
            )
    return size, np.asarray(tails), np.asarray(heads), np.asarray(weights)


def _header(lines: Lines) -> tuple[int, int]:
    line = next(lines, "")
    words = lines.words(line)
    if len(words) != 2:
        raise lines.error(
            f"a Gset file begins with its numbers of nodes and edges, such as '800 19176'; not {line!r:.60}."
        )
    size = lines.whole(words[0], "the number of nodes", 1, MAX_NODES)
    edges = lines.whole(words[1], "the number of edges", 0, MAX_EDGES)
    if size - 2 * edges > _MAX_ISOLATED_NODES:
        raise lines.error(
            f"{size:,} nodes with {edges:,} edges leave over {_MAX_ISOLATED_NODES:,} nodes on no edge. "
            "Correct the header, or number the nodes without gaps."
        )
    return size, edges
