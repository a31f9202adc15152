"""Turns the expression graph into blocks and stages. Each operation says how, with the means that are here."""

import functools
import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from metanneal_modeling.expressions.nodes import Node, below_views, in_order, range_of
from metanneal_modeling.program.stages import Blocks, Contribution, KernelUse, Pool
from metanneal_modeling.program.terms import (
    INDEX_WITHIN,
    NEGATIVE,
    NOT,
    Term,
    as_sort_key,
    converted,
    from_sort_key,
    number,
    parameter,
    same,
)

# A larger formula is cut into stages. A stage's tables grow with the square of the cells that a term reads.
_MAX_CELLS = 6
_MAX_OPERATIONS = 40
_LONGEST_FUSED_CHAIN = 4


def _reduction_of(node: Node) -> Any:
    return (node.op.chain(node) or [None])[0]


class Lowering:
    number = staticmethod(number)

    def __init__(self, roots: Sequence[Node], variable_cells: int) -> None:
        self.blocks, self.numbers = Blocks(variable_cells), Pool(np.int64)
        self.functions: list[tuple[Any, tuple[int, ...], str]] = []
        """What `m.apply` calls, each with the shape and type of a row."""
        self.terms: dict[Node, Term] = {}
        self.notes: dict[str, Any] = {}
        """What an operation remembers from one of its nodes to the next."""
        self._tables: dict[Any, int] = {}
        self._in_own_cells: set[Node] = set()
        nodes = in_order(roots)
        self._count_uses(nodes, roots)
        for node in nodes:
            if node not in self._inside_chains:
                term = self._lowered(node)
                # Stored, it is computed once, and its readers are spared the changes that leave it as it was.
                is_reread = node.op.reads_per_element and self._reads[node] > node.size
                self.terms[node] = (
                    self.stored(term, node.shape) if is_reread and not term.is_only_read() else term
                )

    def operand(self, node: Node) -> Term:
        return self._lowered(node) if node in self._inside_chains else self.terms[node]

    def stored(self, term: Term, shape: tuple[int, ...]) -> Term:
        return term if term.op == "cell" else self.blocks.copy_of(term, shape)

    def fused(self, term: Term, shape: tuple[int, ...]) -> Term:
        """The same term, with its largest operands stored until it is small enough for one stage."""
        while term.cell_count > _MAX_CELLS or term.operation_count > _MAX_OPERATIONS:
            largest = max(
                term.args, key=lambda arg: arg.cell_count * _MAX_OPERATIONS / _MAX_CELLS + arg.operation_count
            )
            args = [self.stored(arg, shape) if arg is largest else arg for arg in term.args]
            term = Term(term.op, term.dtype, args, term.data)
        return term

    def index(self, node: Node, length: int) -> Term:
        """Ranges were checked already. But a rounded real could still pass its inferred bound by one."""
        base = below_views(node)[0]
        if base.op.variable and range_of(base)[0] >= 0:
            return self.terms[node]
        return Term(INDEX_WITHIN, "i", [self.terms[node], parameter(length)])

    def table_in_pool(self, node: Node, table: np.ndarray, order: tuple[int, ...]) -> int:
        """A loop may wrap the same data many times, so tables are also recognised by their content."""
        if (node, order) not in self._tables:
            laid_out = np.ascontiguousarray(table.transpose(order))
            content = laid_out.dtype, hashlib.sha256(laid_out.ravel().data).digest()
            if content not in self._tables:
                self._tables[content] = self.numbers.add(laid_out)
            self._tables[node, order] = self._tables[content]
        return self._tables[node, order]

    def in_own_cells(self, node: Node, term: Term) -> Term:
        """Note that these cells lie in order, so that a kernel can read them where they are."""
        self._in_own_cells.add(node)
        return term

    def by_kernel(self, node: Node) -> Term:
        terms = [
            self.terms[arg]
            if arg in self._in_own_cells
            else self.blocks.copy_of(self.terms[arg], arg.shape, node)
            for arg in node.args
        ]
        use = KernelUse(
            node, tuple((term.block, int(term.data.min(initial=term.block.size))) for term in terms)
        )
        sources = (term.block for term in terms)
        return self.in_own_cells(node, self.blocks.following("kernel", node.dtype, use, node.shape, *sources))

    def sum_of(self, node: Node, parts: list[Contribution]) -> Term:
        return self.blocks.computed("sum", node.dtype, node.shape, parts)

    def truth_of(self, node: Node, parts: list[Contribution], needs_all: bool) -> Term:
        """By counting the true terms, or the false ones."""

        def flipped(term: Term) -> Term:
            return Term(NOT, "b", [term]) if needs_all else term

        counted = [part._replace(terms=[converted(flipped(part.terms[0]), "i")]) for part in parts]
        return flipped(converted(self.blocks.computed("sum", "i", node.shape, counted), "b"))

    def extreme_of(self, node: Node, parts: list[Contribution], is_maximum: bool) -> Term:
        keys = [part._replace(terms=[as_sort_key(part.terms[0], is_maximum)]) for part in parts]
        if len(keys) > 1:  # A minimum has one formula, so the operands are first stacked.
            shape = (len(keys), *node.shape)
            layers = [part._replace(places=part.places + at * node.size) for at, part in enumerate(keys)]
            keys = [Contribution([self.blocks.computed("copy", "i", shape, layers)], shape, keys[0].places)]
        return from_sort_key(self.blocks.computed("minimum", "i", node.shape, keys), node.dtype, is_maximum)

    any_of, all_of = functools.partial(truth_of, needs_all=False), functools.partial(truth_of, needs_all=True)
    least_of = functools.partial(extreme_of, is_maximum=False)
    greatest_of = functools.partial(extreme_of, is_maximum=True)

    def _count_uses(self, nodes: list[Node], roots: Sequence[Node]) -> None:
        self._reads: Counter[Node] = Counter()
        consumers = Counter([*roots, *(arg for node in nodes for arg in node.args)])
        self._inside_chains = set()
        for root in roots:
            self._reads[root] += root.size
        for node in reversed(nodes):
            op, reduction = node.op, _reduction_of(node)
            op.prepare(node, self)
            for arg in node.args:
                self._reads[arg] += (
                    self._reads[node] if op.rearrange else node.size if op.reads_per_element else arg.size
                )
                if (
                    reduction
                    and consumers[arg] == 1
                    and arg.shape == node.shape
                    and _reduction_of(arg) is reduction
                ):
                    self._inside_chains.add(arg)

    def _lowered(self, node: Node) -> Term:
        """A long chain of one operation, as from Python's `sum`, becomes a reduction."""
        reduction = _reduction_of(node)
        if not reduction or len(operands := self._chain_operands(node)) <= _LONGEST_FUSED_CHAIN:
            return node.op.lowered(node, self)
        places = np.arange(node.size).reshape(node.shape)
        return reduction(self, node, [Contribution([each], node.shape, places) for each in operands])

    def _chain_operands(self, root: Node) -> list[Term]:
        operands, waiting = [], [(root, False)]
        while waiting:
            node, is_negated = waiting.pop()
            if (node is root or node in self._inside_chains) and (chain := node.op.chain(node)):
                waiting += [(node.args[1], is_negated != chain[1]), (node.args[0], is_negated)]
            else:
                term = self.terms[node]
                operands.append(Term(NEGATIVE, node.dtype, [term], same) if is_negated else term)
        return operands
