"""Parses DIMACS graphs: "p edge nodes edges" and "e u v" for each edge, with or without letters, or in binary."""

import os
import re
from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Lines, lines_of
from metanneal_modeling.readers.rows import cut_short, surplus

MAX_NODES, MAX_EDGES = 1_000_000, 5_000_000
_COMMENTS = ("#", "%", "c", "C")
_GENERATORS_LINES = ("d", "v", "x")
"""The format's optional lines on how a graph was made: its geometry and parameters."""


def read_graph(source: Any) -> tuple[int, np.ndarray]:
    """The number of nodes, and each edge once, counted from 0.

    A node's edge to itself is left out, as the published numbers of colours assume.
    """
    with lines_of(source, _COMMENTS) as lines:
        if os.fspath(source).lower().endswith(".b"):
            nodes, edges = _read_binary(source, lines.file.buffer)
        else:
            nodes, edges = _read_text(lines)
    return nodes, edges[edges[:, 0] != edges[:, 1]]


def _rows(lines: Lines) -> Iterator[list[str]]:
    return filter(None, (lines.words(line.lower()) for line in lines))


def _header(lines: Lines) -> tuple[int, int | None]:
    """Without letters, the number of edges may be missing."""
    header = next((row for row in _rows(lines) if row[0] in ("p", "e") or "".join(row).isdigit()), [])
    has_letters = header[:-2] in (["p", "edge"], ["p", "edges"], ["p", "col"])
    numbers = header[-2:]
    if not has_letters and not (len(header) <= 2 and "".join(header).isdigit()):
        raise lines.error(f"expected 'p edge NODES EDGES' before the edges, not {' '.join(header)!r:.60}.")
    nodes = lines.whole(numbers[0], "the number of nodes", 1, MAX_NODES)
    return nodes, lines.whole(numbers[1], "the number of edges", 0, MAX_EDGES) if numbers[1:] else None


def _read_text(lines: Lines) -> tuple[int, np.ndarray]:
    (nodes, count), ends = _header(lines), array("q")
    most = MAX_EDGES if count is None else 2 * count
    for row in _rows(lines):
        if row[0] in _GENERATORS_LINES or (row[0] == "n" and row[2:] == ["1"]):
            continue
        if row[0] == "n":
            raise lines.error(
                "node weights ('n' lines) are not modelled. Remove them to colour the plain graph."
            )
        pair = row[1:] if row[0] == "e" else row
        if len(pair) < 2 or pair[2:] not in ([], ["1"]):
            raise lines.error(f"expected an edge, 'e NODE NODE' with no weight, not {' '.join(row)!r:.60}.")
        if len(ends) == 2 * most:
            raise surplus(lines, most if count is None else count, "edges")
        ends.extend([lines.whole(word, "a node", 1, nodes) - 1 for word in pair[:2]])
    edges, listed = np.unique(np.sort(np.reshape(ends, (-1, 2))), axis=0), len(ends) // 2
    # Published files count each edge once or twice, whether they list it once or twice.
    if count is not None and count not in (listed, len(edges), 2 * len(edges)):
        raise cut_short(lines, listed, count, "edges") if listed < count else surplus(lines, count, "edges")
    return nodes, edges


def _read_binary(source: Any, file: Any) -> tuple[int, np.ndarray]:
    """The length of a text header, that header, and the lower triangle as bits. Each row starts a new byte."""
    length = file.readline(8).strip()
    header = (
        re.search(rb"^p\s+\w+\s+(\d{1,6})\s", file.read(int(length)), re.MULTILINE)
        if length.isdigit()
        else None
    )
    if not header or not (nodes := int(header[1])):
        raise InputError(
            f"{source} does not begin as a binary DIMACS graph does. If it is text, drop the suffix .b."
        )
    ends = array("q")
    for node in range(nodes):
        if len(row := file.read(node // 8 + 1)) <= node // 8:
            raise InputError(
                f"{source} ends after {node:,} of its {nodes:,} nodes. It may have been cut short."
            )
        for other in np.flatnonzero(np.unpackbits(np.frombuffer(row, np.uint8), count=node)).tolist():
            ends.extend((other, node))
        if len(ends) > 2 * MAX_EDGES:
            raise InputError(
                f"{source} has more than the {MAX_EDGES:,} edges that can be read. Split the graph."
            )
    if file.read(1):
        raise InputError(f"{source} goes on after its {nodes:,} nodes. Download it again, as a binary file.")
    return nodes, np.unique(np.reshape(ends, (-1, 2)), axis=0)
