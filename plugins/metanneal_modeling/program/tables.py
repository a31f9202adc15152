"""Lays blocks out in memory, and tabulates for each cell the terms that read it."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal_modeling.program import memory, runtime, source
from metanneal_modeling.program.cells import Operand, Placement
from metanneal_modeling.program.stages import Block, Pool, as_words
from metanneal_modeling.program.terms import Formula


def grouped(keys: np.ndarray, items: np.ndarray, key_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each key's items begin, and the items in the order of their keys. A repeated pair comes once."""
    if len(keys) > 10**6:  # SciPy is twice as fast, but importing it takes longer than sorting fewer.
        import scipy.sparse

        table = scipy.sparse.csr_array(
            (np.ones(len(keys), bool), (keys, items)), (key_count, items.max() + 1)
        )
        return table.indptr.astype(np.int32), table.indices.astype(np.int32)
    pairs = keys.astype(np.int64) << 32
    pairs |= items
    pairs.sort()
    is_first = np.ones(len(pairs), bool)
    is_first[1:] = pairs[1:] != pairs[:-1]
    pairs = pairs[is_first]
    return np.searchsorted(pairs, np.arange(key_count + 1, dtype=np.int64) << 32).astype(
        np.int32
    ), pairs.astype(np.int32)


def _words_of(block: Block) -> int:
    """Its cells and its stage's own words."""
    if block.kind == "kernel":
        return block.size + block.detail.node.op.journaled_words
    if block.kind == "gather":
        return runtime.GATHER_PLANES * block.size + block.sources[1].size
    if block.kind == "running":
        return block.size + 2 * block.size // max(block.detail[1], 1)
    if block.kind in ("sum", "scatter") and block.dtype == "f":
        return runtime.REAL_SUM_PLANES * block.size
    return block.size * (runtime.MINIMUM_PLANES if block.kind == "minimum" else 1)


def _scratch_words_of(block: Block) -> int:
    return block.detail.node.op.scratch_words if block.kind == "kernel" else 0


def _watched_cells(block: Block, blocks: Sequence[Block]) -> np.ndarray:
    is_watched = np.zeros(block.size, bool)
    for reader in blocks:
        if block in reader.sources and not reader.stages:
            is_watched[:] = True
        for formula, stage in reader.stages.items():
            for leaf, read in enumerate(formula.blocks, 1):
                if read is block:
                    is_watched[stage.columns()[leaf]] = True
    return np.flatnonzero(is_watched)


@attrs.frozen(eq=False)
class Addresses:
    number: dict[Block, int]
    first: dict[Block, int]
    words: int

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> "Addresses":
        firsts = np.cumsum([0, *(_words_of(block) + _scratch_words_of(block) for block in blocks)]).tolist()
        first = {block: 0 if block.kind == "rows" else at for block, at in zip(blocks, firsts, strict=False)}
        return cls({block: at for at, block in enumerate(blocks)}, first, firsts[-1])

    def of_stage(self, block: Block, formula: Formula) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each term's target, which for rows is a row's number, and the cells that it reads."""
        targets, *leaves = block.stages[formula].columns()
        pairs = zip((block, *formula.blocks), (targets, *leaves), strict=False)
        targets, *cells = ((index + self.first[each]).astype(np.int32) for each, index in pairs)
        return targets, cells


class Tables:
    """The headers of all stages, their tables and their source."""

    def __init__(self, blocks: Sequence[Block], numbers: Pool) -> None:
        self.addresses, self.numbers, self.links = Addresses.of(blocks), numbers, Pool(np.int32)
        self.placements = {
            block: self._placement(block, blocks) for block in blocks if block.kind == "kernel"
        }
        stages = [(block, formula) for block in blocks[1:] for formula in block.stages or [None]]
        headers = np.zeros((len(stages), memory.HEADER), np.int32)
        self.links.add(headers)  # Filled in below, in place.
        sources = [self._add_stage(header, *stage) for header, stage in zip(headers, stages, strict=True)]
        distinct = sorted(set(sources))
        headers[:, memory.CODE] = list(map(distinct.index, sources))
        headers[:, memory.OPENS_BLOCK] = np.diff(headers[:, memory.BLOCK], prepend=0) > 0
        self._headers = headers
        self.stage_count, self.source = len(stages), source.module_source(distinct)

    def stages_up_to(self, block: Block) -> int:
        """How many stages have run when this block is up to date."""
        return int((self._headers[:, memory.BLOCK] <= self.addresses.number[block]).sum())

    def _placement(self, block: Block, blocks: Sequence[Block]) -> Placement:
        number, first = self.addresses.number, self.addresses.first
        node, op = block.detail.node, block.detail.node.op
        inputs = [
            Operand(number[source], first[source] + offset, arg.shape, arg.dtype)
            for (source, offset), arg in zip(block.detail.inputs, node.args, strict=True)
        ]
        output = Operand(number[block], first[block], node.shape, node.dtype)
        return Placement(inputs, output, op.journaled_words, op.scratch_words, _watched_cells(block, blocks))

    def _add_stage(self, header: np.ndarray, block: Block, formula: Formula | None) -> str:
        number, first = self.addresses.number, self.addresses.first
        sources = [number[each] for each in (formula.blocks if formula else block.sources)]
        header[[memory.BLOCK, memory.FROM, memory.TO]] = number[block], min(sources), max(sources) + 1
        header[[memory.FIRST, memory.SIZE, memory.WORDS]] = first[block], block.size, _words_of(block)
        if formula:
            is_total = block.kind == "sum" and block.size == 1
            header[memory.DETAILS] = self.links.add(self._passes(block, formula, not is_total))
            header[memory.PARAMETERS] = self.links.add(np.array(formula.parameters, np.int64))
            return source.term_stage(f"{'total' if is_total else block.kind} {block.dtype}", formula)
        if block.kind == "kernel":
            return source.procedure_stage(list(self.placements).index(block))
        inputs, last = block.sources[0], block.sources[-1]
        length = block.detail[1] if block.detail else 0
        header[memory.DETAILS] = self.links.add(
            [number[inputs], first[inputs], length, number[last], first[last]]
        )
        if block.kind == "call":
            return source.apply_stage(block.detail[0], inputs.dtype)
        if block.kind == "gather":
            return source.fixed_stage(runtime.gather)
        running_sum = runtime.running_real_sum if block.dtype == "f" else runtime.running_sum
        return source.fixed_stage(running_sum if block.detail[0] else runtime.running_minimum)

    def _passes(self, block: Block, formula: Formula, has_targets: bool) -> list[int]:
        targets, cells = self.addresses.of_stage(block, formula)
        numbers = block.stages[formula].columns()[1 + len(cells) :]
        terms, words = np.arange(len(targets), dtype=np.int32), []
        for own in source.passes_of(formula):
            leaves = range(len(cells)) if own is None else [own]
            keys = np.concatenate([cells[leaf] for leaf in leaves])
            first, last = (int(keys.min()), int(keys.max())) if len(keys) else (0, -1)
            blocks = [self.addresses.number[formula.blocks[leaf]] for leaf in leaves]
            links = [each for leaf, each in enumerate(cells) if leaf != own] + [targets] * has_targets
            starts, order = grouped(keys - first, np.tile(terms, len(leaves)), max(last - first + 1, 1))
            words += [min(blocks), max(blocks) + 1, first, last - first + 1]
            words += self._entries(starts, order, links, numbers)
        if block.kind == "minimum":
            starts, order = grouped(targets - self.addresses.first[block], terms, max(block.size, 1))
            words += [0, 0, 0, 0, *self._entries(starts, order, cells, numbers)]
        return words

    def _entries(
        self, starts: np.ndarray, order: np.ndarray, links: list[Any], numbers: list[Any]
    ) -> list[int]:
        """Each entry has its own copy of its term's data, so that a pass reads memory in order."""
        places = [self.links.add(starts)]
        for pool, columns in ((self.links, links), (self.numbers, numbers)):
            entries = np.empty((len(order), len(columns)), pool.dtype)
            for at, column in enumerate(columns):
                entries[:, at] = as_words(column)[order]
            places.append(pool.add(entries))
        return places
