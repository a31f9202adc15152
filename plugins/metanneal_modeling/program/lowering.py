"""Turns the expression graph into blocks and stages."""

import functools
import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from metanneal_modeling.expressions.bounds import is_finite, range_of
from metanneal_modeling.expressions.keys import axes_after_indices, dynamic_axes, key_at_zero
from metanneal_modeling.expressions.nodes import Node, below_views, in_order
from metanneal_modeling.program.stages import Blocks, Contribution, Pool
from metanneal_modeling.program.terms import Term, cells, converted, number, parameter, rearranged

# A larger formula is cut into stages. A stage's tables grow with the square of the cells that a term reads.
_MAX_CELLS = 6
_MAX_OPERATIONS = 40
_LONGEST_FUSED_CHAIN = 4
_CHAINS = {"add": "sum", "subtract": "sum", "minimum": "min", "maximum": "max"}
_BOOLEAN_CHAINS = {"bitwise_and": "all", "bitwise_or": "any"}


def _chain_of(node: Node) -> str | None:
    """The reduction that a long chain of this operation amounts to, as from Python's `sum`."""
    if node.op != "elementwise":
        return None
    return (_BOOLEAN_CHAINS if node.dtype == "b" else _CHAINS).get(node.data)


def _compared_with_constant(node: Node) -> tuple[Node, Node] | None:
    """The two sides of `x == constant` or `x != constant` on whole numbers."""
    if node.op != "elementwise" or node.data not in ("equal", "not_equal") or node.args[0].dtype != "i":
        return None
    left, right = node.args
    return (right, left) if left.is_constant else (left, right) if right.is_constant else None


class Lowering:
    def __init__(self, roots: Sequence[Node], variable_cells: int) -> None:
        self.blocks, self.numbers = Blocks(variable_cells), Pool(np.int64)
        self.functions: list[tuple[Any, tuple[int, ...], str]] = []
        """What `m.apply` calls, each with the shape and type of a row."""
        self.terms: dict[Node, Term] = {}
        self._tables: dict[Any, int] = {}
        self._one_hots: dict[Node, Term] = {}
        nodes = in_order(roots)
        self._count_uses(nodes, roots)
        for node in nodes:
            if node not in self._inside_chains:
                term = getattr(self, f"_{node.op}")(node)
                # Stored, it is computed once, and its readers are spared the changes that leave it as it was.
                is_reread = node.op in ("elementwise", "lookup") and self._reads[node] > node.size
                self.terms[node] = (
                    self.stored(term, node.shape) if is_reread and not term.is_only_read() else term
                )

    def stored(self, term: Term, shape: tuple[int, ...]) -> Term:
        return term if term.op == "cell" else self.blocks.copy_of(term, shape)

    def _count_uses(self, nodes: list[Node], roots: Sequence[Node]) -> None:
        self._reads: Counter[Node] = Counter()
        self._comparisons: Counter[Node] = Counter()
        consumers = Counter([*roots, *(arg for node in nodes for arg in node.args)])
        self._inside_chains = set()
        for root in roots:
            self._reads[root] += root.size
        for node in reversed(nodes):
            for arg in node.args:
                is_fused = node.op in ("elementwise", "lookup")
                self._reads[arg] += (
                    self._reads[node] if node.op == "view" else node.size if is_fused else arg.size
                )
                if (
                    (chain := _chain_of(node))
                    and consumers[arg] == 1
                    and arg.shape == node.shape
                    and _chain_of(arg) == chain
                ):
                    self._inside_chains.add(arg)
            if sides := _compared_with_constant(node):
                self._comparisons[below_views(sides[0])[0]] += node.size

    def _fused(self, op: str, dtype: str, shape: tuple[int, ...], args: list[Term], data: Any = None) -> Term:
        term = Term(op, dtype, args, data)
        while term.cell_count > _MAX_CELLS or term.operation_count > _MAX_OPERATIONS:
            largest = max(
                args, key=lambda arg: arg.cell_count * _MAX_OPERATIONS / _MAX_CELLS + arg.operation_count
            )
            args = [self.stored(arg, shape) if arg is largest else arg for arg in args]
            term = Term(op, dtype, args, data)
        return term

    def _variable(self, node: Node) -> Term:
        index = np.arange(node.data.first, node.data.first + node.size).reshape(node.shape)
        return cells(self.blocks.variables, index, node.dtype)

    def _constant(self, node: Node) -> Term:
        return number(node.data)

    def _view(self, node: Node) -> Term:
        return rearranged(self.terms[node.args[0]], node.args[0].shape, node.data)

    def _concatenate(self, node: Node) -> Term:
        terms = [self.terms[arg] for arg in node.args]
        if all(term.op == "cell" and term.block is terms[0].block for term in terms):
            indices = [
                np.broadcast_to(term.data, arg.shape) for term, arg in zip(terms, node.args, strict=True)
            ]
            return cells(terms[0].block, np.concatenate(indices, node.data), node.dtype)
        ends = np.cumsum([arg.shape[node.data] for arg in node.args])
        places = np.split(np.arange(node.size).reshape(node.shape), ends[:-1], node.data)
        parts = [Contribution([term], each.shape, each) for term, each in zip(terms, places, strict=True)]
        return self.blocks.computed("copy", node.dtype, node.shape, parts)

    def _elementwise(self, node: Node) -> Term:
        if _chain_of(node):
            operands = self._chain_operands(node)
            if len(operands) > _LONGEST_FUSED_CHAIN:
                return self._long_chain(node, operands)
        if (sides := _compared_with_constant(node)) and (equal := self._read_from_one_hot(*sides)):
            return equal if node.data == "equal" else Term("invert", "b", [equal])
        args = [
            self._elementwise(arg) if arg in self._inside_chains else self.terms[arg] for arg in node.args
        ]
        return self._fused(
            node.data, node.dtype, node.shape, args, node.data == "multiply" and _zero_absorbs(node)
        )

    def _chain_operands(self, root: Node) -> list[Term]:
        operands, waiting = [], [(root, False)]
        while waiting:
            node, is_negated = waiting.pop()
            if node is root or node in self._inside_chains:
                waiting += [
                    (node.args[1], is_negated != (node.data == "subtract")),
                    (node.args[0], is_negated),
                ]
            else:
                operands.append(
                    Term("negative", node.dtype, [self.terms[node]]) if is_negated else self.terms[node]
                )
        return operands

    def _long_chain(self, node: Node, operands: list[Term]) -> Term:
        places = np.arange(node.size).reshape(node.shape)
        return self._reduction(
            _chain_of(node) or "", node, [Contribution([each], node.shape, places) for each in operands]
        )

    def _reduce(self, node: Node) -> Term:
        (name, axes), source = node.data, node.args[0]
        places = np.expand_dims(np.arange(node.size).reshape(node.shape), axes)
        return self._reduction(name, node, [Contribution([self.terms[source]], source.shape, places)])

    def _reduction(self, name: str, node: Node, parts: list[Contribution]) -> Term:
        def each_term(change: Any) -> list[Contribution]:
            return [part._replace(terms=[change(part.terms[0])]) for part in parts]

        if name == "sum":
            return self.blocks.computed("sum", node.dtype, node.shape, parts)
        if name in ("any", "all"):
            inverted = (lambda term: term) if name == "any" else (lambda term: Term("invert", "b", [term]))
            count = self.blocks.computed(
                "sum", "i", node.shape, each_term(lambda term: converted(inverted(term), "i"))
            )
            return inverted(converted(count, "b"))
        keys = each_term(lambda term: _as_key(term, name == "max"))
        if len(keys) > 1:  # A minimum has one formula, so the operands are first stacked.
            shape = (len(keys), *node.shape)
            layers = [part._replace(places=part.places + at * node.size) for at, part in enumerate(keys)]
            keys = [Contribution([self.blocks.computed("copy", "i", shape, layers)], shape, keys[0].places)]
        return _from_key(self.blocks.computed("minimum", "i", node.shape, keys), node.dtype, name == "max")

    def _accumulate(self, node: Node) -> Term:
        term, is_sum, is_max = self.terms[node.args[0]], node.data == "add", node.data == "maximum"
        term, detail = term if is_sum else _as_key(term, is_max), (is_sum, node.shape[-1])
        inputs = self.blocks.copy_of(term, node.shape, ("accumulate", detail))
        result = self.blocks.following("accumulate", term.dtype, detail, node.shape, inputs.block)
        return result if is_sum else _from_key(result, node.dtype, is_max)

    def _apply(self, node: Node) -> Term:
        rows = node.args[0]
        if (function := (node.data, rows.shape[1:], rows.dtype)) not in self.functions:
            self.functions.append(function)
        detail = self.functions.index(function), rows.size // max(node.size, 1)
        inputs = self.blocks.copy_of(self.terms[rows], rows.shape, ("apply", detail))
        return self.blocks.following("apply", "f", detail, node.shape, inputs.block)

    def _procedure(self, node: Node) -> Term:
        inputs = []
        for arg in node.args:
            term = self.terms[arg]
            if arg.op not in ("variable", "procedure"):
                term = self.blocks.copy_of(term, arg.shape, ("procedure", node))
            inputs.append((term.block, int(term.data[0]), arg.size))
        sources = (block for block, _, _ in inputs)
        return self.blocks.following("procedure", node.dtype, (node, *inputs), node.shape, *sources)

    def _bincount(self, node: Node) -> Term:
        bins, weights = node.args
        shape, terms = np.broadcast_shapes(bins.shape, weights.shape), [self.terms[weights]]
        if bins.is_constant:
            return self.blocks.computed(
                "sum", node.dtype, node.shape, [Contribution(terms, shape, bins.data)]
            )
        terms.append(self._index(bins, node.size))
        return self.blocks.computed("bincount", node.dtype, node.shape, [Contribution(terms, shape, 0)])

    def _read_from_one_hot(self, values: Node, constant: Node) -> Term | None:
        """Where each element is compared with several constants, a change touches two cells of a one-hot table."""
        base, rearrange = below_views(values)
        comparisons = self._comparisons[base]
        if (
            comparisons < 2 * base.size
            or not base.size
            or (base.op == "variable" and base.data.kind == "bits")
        ):
            return None
        low, high = range_of(base)
        if base.size * (high - low + 1) > max(4 * comparisons, 100_000):
            return None
        low, width = int(low), int(high - low) + 1
        if base not in self._one_hots:
            bins = self.terms[base]
            if low or base.op != "variable":
                bins = Term(
                    "index_within", "i", [Term("subtract", "i", [bins, number(low)]), parameter(width)]
                )
            # Each line ends in a cell that stays 0, for constants that the element never equals.
            places = np.arange(base.size).reshape(base.shape) * (width + 1)
            part = Contribution([number(1), bins], base.shape, places)
            self._one_hots[base] = self.blocks.computed("bincount", "i", (*base.shape, width + 1), [part])
        table, wanted = self._one_hots[base], constant.data
        columns = np.where((wanted >= low) & (wanted < low + width), wanted - low, width)
        return cells(table.block, rearrange(table.data[..., 0]) + columns, "b")

    def _index(self, node: Node, length: int) -> Term:
        """Ranges were checked already. But a rounded real could still pass its inferred bound by one."""
        if below_views(node)[0].op == "variable" and range_of(below_views(node)[0])[0] >= 0:
            return self.terms[node]
        return Term("index_within", "i", [self.terms[node], parameter(length)])

    def _lookup(self, node: Node) -> Term:
        table = node.args[0]
        if table.is_constant:
            return self._table_lookup(node, table.data, node.dtype)
        source = self.terms[table] = self.stored(self.terms[table], table.shape)
        where = self._table_lookup(node, np.broadcast_to(source.data, table.shape), "i")
        indices = self.blocks.copy_of(where, node.shape, ("gather", source.block, node.dtype))
        return self.blocks.following("gather", node.dtype, None, node.shape, indices.block, source.block)

    def _table_lookup(self, node: Node, table: np.ndarray, dtype: str) -> Term:
        indices, dynamic = node.args[1:], dynamic_axes(node.data, table.ndim)
        static = [axis for axis in range(table.ndim) if axis not in dynamic]
        # What one change reads lies together: a whole line where an index is shared, and else its alternatives.
        is_shared = all(index.size < node.size for index in indices)
        order = dynamic + static if is_shared else static + dynamic
        strides = dict(
            zip(order[::-1], np.cumprod([1, *(table.shape[axis] for axis in order[:0:-1])]), strict=True)
        )
        first = self._table_in_pool(node.args[0], table, tuple(order))

        key = key_at_zero(node)
        offsets = sum(
            np.broadcast_to(np.indices(table.shape, sparse=True)[axis] * strides[axis], table.shape)[key]
            for axis in static
        )
        position = parameter(first) if not static and len(node.shape) > 1 else number(first + offsets)
        after = axes_after_indices(node)
        for axis, index in zip(dynamic, indices, strict=True):
            term = self._index(index, table.shape[axis])
            if after:
                term = rearranged(term, index.shape, functools.partial(_with_new_axes, after))
            if axis != order[-1]:
                term = Term("multiply", "i", [term, parameter(strides[axis])])
            position = self._fused("add", "i", node.shape, [position, term])
        return Term(f"read_{dtype}", dtype, [position])

    def _table_in_pool(self, node: Node, table: np.ndarray, order: tuple[int, ...]) -> int:
        """A loop may wrap the same data many times, so tables are also recognised by their content."""
        if (node, order) not in self._tables:
            laid_out = np.ascontiguousarray(table.transpose(order))
            content = laid_out.dtype, hashlib.sha256(laid_out.ravel().data).digest()
            if content not in self._tables:
                self._tables[content] = self.numbers.add(laid_out)
            self._tables[node, order] = self._tables[content]
        return self._tables[node, order]


def _with_new_axes(count: int, array: np.ndarray) -> np.ndarray:
    return array[(..., *[None] * count)]


def _zero_absorbs(product: Node) -> bool:
    """Whether terms with a constant factor of 0 can be dropped. An infinite or NaN factor would give NaN."""
    return all(map(is_finite, product.args))


def _as_key(term: Term, is_max: bool) -> Term:
    """Whole numbers whose least belongs to the wanted extreme, which is NaN if any value is."""
    if term.dtype == "i":
        return Term("invert", "i", [term]) if is_max else term
    return Term("sort_key", "i", [Term("negative", "f", [term]) if is_max else term])


def _from_key(term: Term, dtype: str, is_max: bool) -> Term:
    if dtype == "i":
        return Term("invert", "i", [term]) if is_max else term
    value = Term("from_sort_key", "f", [term])
    return Term("negative", "f", [value]) if is_max else value
