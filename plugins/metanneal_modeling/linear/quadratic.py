"""A model as tables of what single values and pairs of values cost, with a few linear rows beside them.

The search only screens proposals by them, so they may leave rows out, and be a little off.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import simd
from metanneal_modeling.analysis.structure import slopes_of
from metanneal_modeling.expressions.evaluation import value_of
from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.variables import VariableKind

_FEWEST_OPTIONS = 200
"""A smaller model is solved before screening would pay."""
_MOST_NODES, _MOST_ENTRIES, _MOST_LANES, _DEEPEST = 2000, 4_000_000, 64, 12
_WIDEST = 1e6
"""Numbers that span more lose the small ones in float32."""


class QuadraticForm(NamedTuple):
    """A cell's options are its values from `low` up. All cells have room for as many as the widest."""

    low: np.ndarray
    costs: np.ndarray
    """Cells by options."""
    starts: np.ndarray
    """Where each cell's pairs begin. Each pair is listed under both its cells, in the order of the other."""
    others: np.ndarray
    lines: np.ndarray
    """Where the pair's table begins in `tables`. A line is for the own option, and a column for the other's."""
    factors: np.ndarray
    pair_rows: np.ndarray
    """The row whose amount the table holds, or NONE for a term of the objective."""
    tables: np.ndarray
    sums: np.ndarray
    """For each option of each cell, what it adds to each lane: a linear sum that costs as far as it is above 0."""
    offsets: np.ndarray
    lane_rows: np.ndarray
    """The row that a lane is the amount of, or NONE."""
    prices: np.ndarray
    """Of the lanes that belong to the objective."""
    row_count: int


class _Pairs(NamedTuple):
    cells: np.ndarray
    """Two rows."""
    table_of: np.ndarray
    tables: np.ndarray


def quadratic_form(
    variables: Sequence[VariableKind], cost: Node, amounts: Sequence[Node]
) -> QuadraticForm | None:
    """None unless the whole objective has such a form, and that or some rows join several cells."""
    if not all((each.is_independent or each.is_distinct) and not each.is_real for each in variables):
        return None
    options = max(int(each.high.max(initial=0)) - int(each.low.min(initial=0)) + 1 for each in variables)
    size = variables[-1].cells.stop * options
    if not _FEWEST_OPTIONS <= size <= _MOST_ENTRIES or len(in_order([cost, *amounts])) > _MOST_NODES:
        return None
    tabulation = _Tabulation(variables, options)
    with np.errstate(all="ignore"):
        for node, slope in slopes_of(cost).items():
            if not (node.is_constant or node.op.slopes(node, slope) or tabulation.add_cost(node, slope)):
                return None
        for node in amounts:
            tabulation.add_rows(node)
        return tabulation.form()


def _padded(table: np.ndarray) -> np.ndarray:
    padded = simd.aligned_zeros(len(table), -(-table.shape[1] // simd.WIDTH) * simd.WIDTH)
    padded[:, : table.shape[1]] = table
    return padded


class _Tabulation:
    def __init__(self, variables: Sequence[VariableKind], options: int) -> None:
        self.variables, self.options, self.row_count = variables, options, 0
        self.low = np.repeat(
            [int(each.low.min(initial=0)) for each in variables], [v.size for v in variables]
        )
        self.costs = np.zeros((len(self.low), options))
        self.pairs: list[np.ndarray] = []
        """Each has the rows: own cell, other cell, table, row, factor."""
        self.tables: dict[bytes, int] = {}
        self.lanes: list[tuple[Any, np.ndarray, np.ndarray]] = []
        self._separable: Any = None

    def affine(self, node: Node) -> Any:
        """Over a column for each option of each cell, or None."""
        from metanneal_modeling.linear.translation import Separable

        self._separable = self._separable or Separable(self.variables, 10 * _MOST_ENTRIES, self.options)
        return self._separable.of(node)

    def add_cost(self, node: Node, slope: np.ndarray) -> bool:
        function = getattr(node.op, "function", None)
        if pairs := self._pairs_of(node):
            self._add_pairs(pairs, np.full(node.size, NONE), slope)
        elif (affine := self.affine(node)) is not None:
            self.costs += (slope @ affine.matrix).reshape(self.costs.shape)
        elif function in (np.multiply, np.square):
            return self._add_products(node, slope)
        elif function in (np.maximum, np.absolute) and (sides := self._operands(node)):
            first, second = sides if function is np.maximum else (sides[0], -sides[0])
            self.costs += (slope @ second.matrix).reshape(self.costs.shape)
            return self._add_lanes(first - second, np.full(node.size, NONE), slope)
        else:
            return False
        return True

    def add_rows(self, node: Node) -> None:
        rows, self.row_count = self.row_count + np.arange(node.size), self.row_count + node.size
        if pairs := self._pairs_of(node):
            self._add_pairs(pairs._replace(tables=np.maximum(pairs.tables, 0)), rows, np.ones(node.size))
        elif node.size <= _MOST_LANES:
            is_equality = getattr(node.op, "function", None) is np.absolute
            if (affine := self.affine(node.args[0] if is_equality else node)) is not None:
                sides = affine.joined([affine, -affine][: 1 + is_equality])
                self._add_lanes(sides, np.resize(rows, len(sides)), np.zeros(len(sides)))

    def _operands(self, node: Node) -> list[Any] | None:
        forms = [self.affine(arg) for arg in node.args]
        if any(each is None for each in forms):
            return None
        return [form[node.elements_of(arg)] for form, arg in zip(forms, node.args, strict=True)]

    def _add_lanes(self, sums: Any, rows: np.ndarray, prices: np.ndarray) -> bool:
        count = len(sums) + sum(len(each) for each, _, _ in self.lanes)
        if fits := count <= _MOST_LANES and max(count, simd.WIDTH) * self.costs.size <= _MOST_ENTRIES:
            self.lanes.append((sums, rows, prices))
        return fits

    def _add_products(self, node: Node, slope: np.ndarray) -> bool:
        """Of two linear sums of bits, as in `x @ matrix @ x`."""
        if self.options != 2 or not (sides := self._operands(node)):
            return False
        sides = [sides[0], sides[-1]]
        first, second = (each.matrix[:, 1::2] - each.matrix[:, ::2] for each in sides)
        if np.diff(first.indptr).astype(float) @ np.diff(second.indptr) > 10 * _MOST_ENTRIES:
            return False
        one, other = (slope * (each.constant + each.matrix[:, ::2].sum(axis=1)) for each in sides)
        self.costs[:, 1] += one @ second + other @ first
        both = (first.T @ (second * slope[:, None])).tocoo()
        pairs = _Pairs(
            np.stack([both.row, both.col]), np.zeros(both.nnz, int), np.array([[[0, 0], [0, 1.0]]])
        )
        self._add_pairs(pairs, np.full(both.nnz, NONE), both.data)
        return True

    def _add_pairs(self, pairs: _Pairs, rows: np.ndarray, factors: np.ndarray) -> None:
        (first, second), table_of, tables = pairs
        is_own = (first == second) & (rows == NONE)
        diagonals = np.diagonal(tables, axis1=1, axis2=2)[table_of[is_own]]
        np.add.at(self.costs, first[is_own], factors[is_own, None] * diagonals)
        is_kept = (first != second) & (factors != 0)
        for cells, each_way in ((first, second), tables), ((second, first), tables.swapaxes(1, 2)):
            contents = (each.astype(np.float32).tobytes() for each in each_way)
            numbers = np.array([self.tables.setdefault(each, len(self.tables)) for each in contents])
            self.pairs.append(np.stack([*cells, numbers[table_of], rows, factors])[:, is_kept])

    def _pairs_of(self, root: Node) -> _Pairs | None:
        """If each element is a formula of two cells, with a table for each combination of its constants."""
        cells: list[np.ndarray] = []
        constants: list[np.ndarray] = [np.zeros(root.size)]
        options = np.arange(self.options)

        def formula(node: Node, at: np.ndarray, depth: int) -> Callable[[np.ndarray], np.ndarray]:
            """A function from one element of each combination to its table."""
            op = node.op
            if node.is_constant:
                constants.append(own := node.data.ravel()[at])
                return lambda elements: own[elements, None, None]
            if op.variable:
                at = op.variable.first + at
                axis = next((axis for axis, each in enumerate(cells) if (each == at).all()), len(cells))
                cells[axis : axis + 1] = [at]
                values = np.minimum(self.low[op.variable.first] + options, op.variable.high.max())
                return lambda elements: np.expand_dims(values, (0, 2 - axis))
            is_table = op.key is not None and node.args[0].is_constant
            is_table = is_table and len(op.key or ()) == len(node.args[0].shape) == len(node.args) - 1
            if depth > _DEEPEST or len(cells) > 2 or not (op.rearrange or op.is_elementwise or is_table):
                raise IndexError
            args = [formula(arg, node.elements_of(arg)[at], depth + 1) for arg in node.args[is_table:]]
            if op.rearrange:
                return args[0]
            table = [node.args[0].data] if is_table else []
            return lambda elements: value_of(node, [*table, *(arg(elements) for arg in args)])

        # A table may also be too short for a value that only other elements can take.
        with suppress(IndexError):
            tabulate = formula(root, np.arange(root.size), 0) if 0 < root.size <= _MOST_ENTRIES else None
            if tabulate and len(cells) == 2:
                table_of = np.zeros(root.size, np.int64)
                for each in constants:
                    if each.min() < each.max():
                        keys = table_of * root.size + np.unique(each, return_inverse=True)[1]
                        table_of = np.unique(keys, return_inverse=True)[1]
                elements = np.unique(table_of, return_index=True)[1]
                shape = len(elements), self.options, self.options
                if math.prod(shape) <= _MOST_ENTRIES:
                    return _Pairs(np.stack(cells), table_of, np.broadcast_to(tabulate(elements), shape) + 0.0)
        return None

    def form(self) -> QuadraticForm | None:
        if not self.lanes and not self.pairs:
            return None
        pairs = np.hstack([np.zeros((5, 0)), *self.pairs])
        pairs = pairs[:, np.lexsort(pairs[3::-1])]
        is_first = np.diff(pairs[:4], prepend=-2).any(axis=0)
        factors = np.bincount(np.cumsum(is_first) - 1, pairs[4])
        own, others, table_of, rows = pairs[:4, is_first].astype(np.int32)
        tables = np.frombuffer(b"".join(self.tables), np.float32).reshape(-1, self.options)
        sums = np.vstack(
            [np.zeros((0, self.costs.size)), *(each.matrix.toarray() for each, _, _ in self.lanes)]
        )
        offsets, lane_rows, prices = np.hstack(
            [np.zeros((3, 0)), *((each.constant, *rest) for each, *rest in self.lanes)]
        )
        costs = self.costs - self.costs.min(axis=1, keepdims=True)
        for numbers in (costs, factors, tables, sums):
            sizes = abs(numbers[numbers != 0])
            if len(sizes) and not 1e-15 < sizes.max() <= min(_WIDEST * np.quantile(sizes, 0.1), 1e15):
                return None
        return QuadraticForm(
            low=self.low.astype(np.int64),
            costs=_padded(costs),
            starts=np.searchsorted(own, np.arange(len(self.low) + 1)),
            others=others.copy(),
            lines=table_of * np.int32(self.options),
            factors=factors.astype(np.float32),
            pair_rows=rows.copy(),
            tables=_padded(tables),
            sums=_padded(sums.T),
            offsets=offsets.copy(),
            lane_rows=lane_rows.astype(np.int64),
            prices=prices.copy(),
            row_count=self.row_count,
        )
