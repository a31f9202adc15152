"""Which cells each cell and each constraint row is computed from. Moves walk this graph at random."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import MetannealError
from metanneal.parts import Random, unsigned
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.program.stages import Block
from metanneal_modeling.program.tables import Addresses, grouped

NONE = -1
_LONGEST_SEARCH = 256


class Dependencies(NamedTuple):
    """A node is a word of memory, then a row, or else stands for a group of cells that share their inputs."""

    variable_cells: int
    first_row: int
    first_group: int
    input_starts: np.ndarray
    inputs: np.ndarray
    reader_starts: np.ndarray
    readers: np.ndarray
    bin_of: np.ndarray
    """For a cell of a scatter block, the value that it counts."""

    def random_reader(self, node: int, rng: Random) -> int:
        """The node itself if nothing reads it."""
        begin, end = int(self.reader_starts[unsigned(node)]), int(self.reader_starts[unsigned(node + 1)])
        return int(self.readers[unsigned(begin + rng.below(end - begin))]) if end > begin else node

    def random_variable(
        self, node: int, values: np.ndarray, seeks_cause: bool, rng: Random
    ) -> tuple[int, int]:
        """A variable's cell below the node, or NONE, and the bin through which the walk passed, or NONE.

        With `seeks_cause`, it prefers inputs that count: those in that bin, or else those that are not 0.
        """
        wanted = NONE
        while node >= self.variable_cells:
            begin, end = int(self.input_starts[unsigned(node)]), int(self.input_starts[unsigned(node + 1)])
            if begin == end:
                return NONE, NONE
            if node < self.first_group:
                wanted = int(self.bin_of[unsigned(node)])
            is_bin, at = node >= self.first_group and wanted != NONE, begin + rng.below(end - begin)
            for _ in range(min(end - begin - 1, _LONGEST_SEARCH) * seeks_cause):
                value = values[unsigned(min(self.inputs[unsigned(at)], self.first_row - 1))]
                if value == wanted if is_bin else value != 0:
                    break
                at = at + 1 if at + 1 < end else begin
            node = int(self.inputs[unsigned(at)])
        return node, wanted


def _declared_edges(node: Node, pairs: Any, firsts: Sequence[int], own: np.ndarray) -> list[Any]:
    """Compiled code checks no indices, so an operation's are checked here."""
    try:
        return [
            tuple(map(np.ravel, np.broadcast_arrays(first + np.arange(arg.size)[read], own[affected])))
            for first, arg, (read, affected) in zip(firsts, node.args, pairs, strict=True)
        ]
    except (IndexError, ValueError) as error:
        raise MetannealError(
            f"{node.op.title}'s dependencies must be two arrays of flat positions for each input: {error}"
        ) from None


def dependencies_of(blocks: Sequence[Block], addresses: Addresses, rows: int) -> Dependencies:
    first_group = node_count = addresses.words + rows
    edges: list[tuple[np.ndarray, np.ndarray]] = [(np.zeros(0, np.int32), np.zeros(0, np.int32))]
    bin_of = np.full(first_group, NONE, np.int32)
    for block in blocks[1:]:
        own = np.arange(block.size) + addresses.first[block]
        for formula in block.stages:
            targets, cells = addresses.of_stage(block, formula)
            if block.kind == "rows":
                targets = targets + addresses.words
            elif block.kind == "scatter" and len(targets):
                firsts, places = np.unique(targets, return_inverse=True)
                group = np.maximum(np.searchsorted(firsts, own, side="right") - 1, 0)
                edges.append((group + node_count, own))
                bin_of[own] = np.maximum(own - firsts[group], NONE)
                targets, node_count = places + node_count, node_count + len(firsts)
            edges += [(each, targets) for each in cells]
        if block.kind == "kernel":
            node = block.detail.node
            starts = [addresses.first[source] + offset for source, offset in block.detail.inputs]
            if (pairs := node.op.dependencies(*node.args)) is None:
                cells = [first + np.arange(arg.size) for first, arg in zip(starts, node.args, strict=True)]
                edges += [(each, np.full(len(each), node_count)) for each in cells]
                edges.append((np.full(block.size, node_count), own))
                node_count += 1
            else:
                edges += _declared_edges(node, pairs, starts, own)
        elif not block.stages and block.size:
            inputs: np.ndarray = np.arange(block.sources[0].size)
            first_input, length = addresses.first[block.sources[0]], block.detail[1] if block.detail else 1
            if block.kind == "running":
                edges += [
                    (inputs + first_input, inputs // length + node_count),
                    (inputs // length + node_count, own),
                ]
                node_count += block.size // length
            else:
                edges.append((inputs + first_input, own[inputs // length]))
    inputs, readers = (
        np.concatenate(side, dtype=np.int32, casting="same_kind") for side in zip(*edges, strict=True)
    )
    tables = (*grouped(readers, inputs, node_count), *grouped(inputs, readers, node_count))
    return Dependencies(blocks[0].size - 1, addresses.words, first_group, *tables, bin_of)
