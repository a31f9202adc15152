"""Blocks of memory cells, and the stages that keep each up to date with the blocks before it.

Expressions with the same formula share a stage and a block, however many a Python loop creates.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.nodes import MAX_TERMS, Node
from metanneal_modeling.program.terms import Formula, Term, cells, flattened, may_be_nonzero


class Block:
    """Cells that one kind of operation computes."""

    def __init__(
        self, kind: str, dtype: str = "i", detail: Any = None, sources: Sequence["Block"] = ()
    ) -> None:
        self.kind, self.dtype, self.detail, self.sources = kind, dtype, detail, list(sources)
        self.stages: dict[Formula, Stage] = {}
        self.size = 0

    def grow(self, shape: tuple[int, ...]) -> Term:
        first, self.size = self.size, self.size + math.prod(shape)
        return cells(self, np.arange(first, self.size).reshape(shape), self.dtype)


class Stage:
    """Terms of one formula. Each has a target in the block, and an entry for each leaf."""

    def __init__(self) -> None:
        self.pieces: list[list[np.ndarray]] = []

    def columns(self) -> list[np.ndarray]:
        """The targets, then each cell leaf's indices, then each number leaf's values."""
        if len(self.pieces) > 1:
            self.pieces = [list(map(np.concatenate, zip(*self.pieces, strict=True)))]
        return self.pieces[0]


class KernelUse(NamedTuple):
    """A node whose operation brings its own incremental code."""

    node: Node
    inputs: tuple[tuple[Block, int], ...]
    """Each one's block, and its first cell there."""


class Contribution(NamedTuple):
    """An array of terms, each going to a place in the result."""

    terms: Sequence[Term]
    """The value, and for a `scatter` block the bin, which is added to the place."""
    shape: tuple[int, ...]
    places: Any


class Blocks:
    def __init__(self, variable_cells: int) -> None:
        self.variables = Block("variables")
        # Terms that read no variable depend on this extra cell, so that a full evaluation reaches them.
        self.variables.size = variable_cells + 1
        self.unchanging = cells(self.variables, variable_cells, "i")
        self.by_key: dict[Any, Block] = {"variables": self.variables}
        self.term_count = 0

    def computed(
        self, kind: str, dtype: str, shape: tuple[int, ...], parts: Sequence[Contribution], use: Any = None
    ) -> Term:
        """Cells for a `copy`, `sum`, `scatter` or `minimum` of terms. A block holds only copies of one `use`."""
        flat = [self._flattened(part) for part in parts]
        key = kind, dtype, use, frozenset(formula for formula, _ in flat)
        block = self.by_key.get(key) or self.by_key.setdefault(key, Block(kind, dtype))
        first, result = block.size, block.grow(shape)
        for part, (formula, leaves) in zip(parts, flat, strict=True):
            self._add(block, formula, part, first, leaves)
        return result

    def copy_of(self, term: Term, shape: tuple[int, ...], use: Any = None) -> Term:
        places = np.arange(math.prod(shape)).reshape(shape)
        return self.computed("copy", term.dtype, shape, [Contribution([term], shape, places)], use)

    def following(self, kind: str, dtype: str, detail: Any, shape: tuple[int, ...], *sources: Block) -> Term:
        """Cells for a `gather`, `running` or `call`, which grow in step with their first source, or for
        a `kernel`, whose detail is a `KernelUse`."""
        key = kind, detail, sources
        block = self.by_key.get(key) or self.by_key.setdefault(key, Block(kind, dtype, detail, sources))
        return block.grow(shape)

    def add_rows(self, amounts: Term, shape: tuple[int, ...], first_row: int) -> None:
        part = Contribution([amounts], shape, np.arange(math.prod(shape)).reshape(shape))
        formula, leaves = self._flattened(part)
        block = self.by_key.get(formula) or self.by_key.setdefault(formula, Block("rows"))
        self._add(block, formula, part, first_row, leaves)

    def _flattened(self, part: Contribution) -> tuple[Formula, list[Term]]:
        formula, cell_leaves, number_leaves = flattened(part.terms)
        if not cell_leaves:
            formula, cell_leaves = (
                formula._replace(cell_dtypes="i", blocks=(self.variables,)),
                [self.unchanging],
            )
        return formula, cell_leaves + number_leaves

    def _add(
        self, block: Block, formula: Formula, part: Contribution, first: int, leaves: list[Term]
    ) -> None:
        arrays = [np.asarray(part.places + first), *(leaf.data for leaf in leaves)]
        count, kept = math.prod(part.shape), None
        if part.shape and block.kind in ("sum", "scatter"):
            is_kept = may_be_nonzero(part.terms[0])
            if not is_kept.all():
                kept = np.nonzero(np.broadcast_to(is_kept, part.shape))
                count = len(kept[0])
        self.term_count += count
        if self.term_count > MAX_TERMS:
            raise InputError(
                f"The model has more than {MAX_TERMS:,} terms, which is the limit. Index by only the pairs that "
                "matter, use choices in place of a grid of bits, or split the problem."
            )
        arrays = [
            array if array.shape == part.shape else np.broadcast_to(array, part.shape) for array in arrays
        ]
        if formula not in block.stages:
            block.stages[formula] = Stage()
            block.sources += formula.blocks
        block.stages[formula].pieces.append(
            [array.ravel() if kept is None else array[kept] for array in arrays]
        )

    def in_running_order(self, objective: Block) -> list[Block]:
        """What the objective needs comes first, and then each block of rows after what it needs, so that
        a hopeless change is found out early."""
        blocks = list(self.by_key.values())  # Each was created after its sources.
        turn = {block: at if block.kind == "rows" else math.inf for at, block in enumerate(blocks)}
        turn |= {self.variables: 0, objective: 0}
        for block in reversed(blocks):
            for source in block.sources:
                turn[source] = min(turn[source], turn[block])
        return sorted(blocks, key=turn.__getitem__)


class Pool:
    """Arrays laid end to end in one, so that compiled code has the same arguments for every model."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.size = dtype, 0
        self.parts: list[np.ndarray] = []

    def add(self, values: Any) -> int:
        """Return where they begin. Reals are stored by their bits."""
        self.parts.append(as_words(values).astype(self.dtype, copy=False).ravel())
        first, self.size = self.size, self.size + self.parts[-1].size
        if self.size >= 2**31:
            raise InputError("The model's tables need more than 2**31 entries. Split the problem.")
        return first

    def joined(self) -> np.ndarray:
        return np.concatenate([*self.parts, np.zeros(1, self.dtype)])


def as_words(values: Any) -> np.ndarray:
    values = np.asarray(values)
    return np.ascontiguousarray(values).view(np.int64) if values.dtype == np.float64 else values
