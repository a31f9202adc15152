"""Indexing by expressions. Indexing by constants alone is a view."""

import functools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from metanneal.errors import InputTypeError
from metanneal_modeling.expressions.agreement import Axes, Labels, check_read_by_position
from metanneal_modeling.expressions.building import ModelIndexError, node_for, numpy_errors, without_elements
from metanneal_modeling.expressions.data import check_is_plain, pandas_axes
from metanneal_modeling.expressions.nodes import Node, check_size, describe_range, range_of
from metanneal_modeling.expressions.operation import Bounds, Selecting
from metanneal_modeling.operations.keys import (
    Slot,
    axes_after_indices,
    dynamic_axes,
    filled_key,
    first_axes,
    is_basic,
)
from metanneal_modeling.operations.view import View, view
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.terms import Term, number, parameter, read, rearranged

if TYPE_CHECKING:
    from metanneal_modeling.linear.translation import Translation


@attrs.frozen(eq=False)
class Lookup(Selecting):
    """Its first input, indexed by the others."""

    key: tuple[Any, ...] = (Slot,)

    reads_per_element = True

    def at_zero(self, indices: Sequence[Node]) -> tuple[Any, ...]:
        """The key with zeros in place of the expressions."""
        return filled_key(self.key, [np.broadcast_to(0, index.shape) for index in indices])

    def outputs(self, *inputs: Node) -> Any:
        table, *indices = inputs
        with numpy_errors():
            shape = np.shape(without_elements(table.shape)[self.at_zero(indices)])
        for axis, index in zip(dynamic_axes(self.key, len(table.shape)), indices, strict=True):
            (low, high), length = range_of(index), table.shape[axis]
            if low < -length or high >= length:
                raise ModelIndexError(
                    f"An index can be {describe_range(low, high)}, but axis {axis} of the array has {length:,} "
                    f"entries. Lengthen the array, or limit the index: np.clip(index, 0, {length - 1})."
                )
        return shape, table.dtype

    def value(self, *inputs: np.ndarray) -> Any:
        return inputs[0][filled_key(self.key, inputs[1:])]

    def bounds(self, *inputs: Node) -> Bounds:
        table, *indices = inputs
        if not all(each.size for each in inputs):
            return 0, 0
        return self._extremes(table.low, indices, np.min), self._extremes(table.high, indices, np.max)

    def _extremes(self, table: np.ndarray, indices: Sequence[Node], extreme: Any) -> Any:
        reachable = table
        for axis, index in zip(dynamic_axes(self.key, table.ndim), indices, strict=True):
            low, high = range_of(index)
            part = slice(int(low), int(high) + 1) if 0 <= low <= high < np.inf else slice(None)
            reachable = extreme(reachable[(slice(None),) * axis + (part,)], axis=axis, keepdims=True)
        if reachable.size == 1:
            return reachable.ravel()[0]
        return np.broadcast_to(reachable, table.shape)[self.at_zero(indices)]

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        table = node.args[0]
        if table.is_constant:
            return self._read_from(table.data, node.dtype, node, lowering)
        source = lowering.terms[table] = lowering.stored(lowering.terms[table], table.shape)
        where = self._read_from(np.broadcast_to(source.data, table.shape), "i", node, lowering)
        indices = lowering.blocks.copy_of(where, node.shape, ("gather", source.block, node.dtype))
        return lowering.blocks.following("gather", node.dtype, None, node.shape, indices.block, source.block)

    def _read_from(self, table: np.ndarray, dtype: str, node: Node, lowering: Lowering) -> Term:
        indices, dynamic = node.args[1:], dynamic_axes(self.key, table.ndim)
        static = [axis for axis in range(table.ndim) if axis not in dynamic]
        # What one change reads lies together: a whole line where an index is shared, and else its alternatives.
        is_shared = all(index.size < node.size for index in indices)
        order = dynamic + static if is_shared else static + dynamic
        steps = np.cumprod([1, *(table.shape[axis] for axis in order[:0:-1])])
        strides = dict(zip(order[::-1], steps, strict=True))
        first, key = lowering.table_in_pool(node.args[0], table, tuple(order)), self.at_zero(indices)
        offsets = sum(
            np.broadcast_to(np.indices(table.shape, sparse=True)[axis] * strides[axis], table.shape)[key]
            for axis in static
        )
        position = parameter(first) if not static and len(node.shape) > 1 else number(first + offsets)
        after = axes_after_indices(key, table.ndim, len(node.shape))
        for axis, index in zip(dynamic, indices, strict=True):
            term = lowering.index(index, table.shape[axis])
            if after:
                term = rearranged(term, index.shape, functools.partial(_with_new_axes, after))
            if axis != order[-1]:
                term = Term("({} * {})", "i", [term, parameter(strides[axis])])
            position = lowering.fused(Term("({} + {})", "i", [position, term]), node.shape)
        return read(position, dtype)

    def linear(self, node: Node, form: "Translation") -> Any:
        table, *indices = node.args
        places = np.arange(table.size).reshape(table.shape)
        unknown = [each for each in indices if not form.is_known(each)]
        given = [
            form.known(each) if form.is_known(each) else np.zeros(each.shape, np.int64) for each in indices
        ]
        first = self.value(places, *given)
        if not unknown:
            return form.affine(table)[first]
        after = axes_after_indices(self.at_zero(indices), len(table.shape), len(node.shape))
        at = [
            np.broadcast_to(_with_new_axes(after, np.arange(each.size).reshape(each.shape)), node.shape)
            for each in unknown
        ]
        axes = [
            axis
            for axis, each in zip(dynamic_axes(self.key, places.ndim), indices, strict=True)
            if not form.is_known(each)
        ]

        def elements(*values: np.ndarray) -> np.ndarray:
            steps = (
                each % table.shape[axis] * np.prod(table.shape[axis + 1 :], dtype=np.int64)
                for each, axis in zip(values, axes, strict=True)
            )
            return np.reshape(first, (-1, 1)) + sum(steps)

        cases = form.tabulated(unknown, at, elements)
        picked = cases.values
        if form.is_known(table):
            return cases._replace(values=form.known(table).ravel()[picked])
        entries, owners = form.affine(table)[picked], np.repeat(np.arange(node.size), picked.shape[1])
        return form.product(cases.indicators(), entries).summed(owners, node.size)

    def axes(self, node: Node, labels: Labels) -> Axes:
        table, *indices = node.args
        labels.set_values_axis(node, labels.values_axis(table))
        for at, index in zip(dynamic_axes(self.key, len(table.shape)), indices, strict=True):
            axis = labels.axes_of(table)[at]
            if axis and axis.labels is not None:
                low, high = range_of(index)
                check_read_by_position(axis.labels, np.arange(int(low), int(high) + 1))
            labels.meet(axis, labels.values_axis(index))
        key = self.at_zero(indices)
        axes = labels.rearranged(node, operator.itemgetter(key))
        end = len(axes) - axes_after_indices(key, len(table.shape), len(axes))
        for at, axis in enumerate(labels.broadcast(indices, node.shape[:end])):
            axes[at] = labels.meet(axes[at], axis)
        return axes

    def elements_read(self, node: Node, spans: Sequence[Bounds]) -> Bounds | None:
        table = node.args[0]
        if any(map(is_basic, self.key)) or not table.is_constant or len(self.key) != len(table.shape):
            return None
        return node.broadcast_spans(spans)


def _with_new_axes(count: int, array: np.ndarray) -> np.ndarray:
    return array[(..., *[None] * count)]


def indexed(table: Node, items: tuple[Any, ...]) -> Node:
    """An item is a node, or anything that NumPy takes as an index."""
    key = tuple(map(_key_item, items))
    indices = [item for item in items if isinstance(item, Node) and not item.is_constant]
    arrays: list[Any] = [item for item in key if isinstance(item, np.ndarray) and item.dtype != bool]
    if len(arrays) + len(indices) > 1:
        with numpy_errors():
            check_size(np.broadcast_shapes(*(each.shape for each in (*arrays, *indices))))
    with numpy_errors():
        table = _with_labels_of_key(table, items, key)
    if not indices:
        return view(table, operator.itemgetter(key))
    return node_for(Lookup(key), table, *indices)


def _with_labels_of_key(table: Node, items: tuple[Any, ...], key: tuple[Any, ...]) -> Node:
    """A mask's labels are those of the axes that it indexes, and a number must not look like another's label."""
    if not table.has_labels and not any(getattr(item, "axes", None) for item in items):
        return table
    axes: list[Any] = [None] * len(table.shape)
    for item, value, at in zip(items, key, first_axes(key, len(axes)), strict=True):
        kind = np.asarray(value).dtype.kind
        if kind == "b" and (given := item.axes if isinstance(item, Node) else pandas_axes(item)):
            axes[at : at + len(given)] = given
        elif kind in "iu" and table.axes and (own := table.axes[at]):
            check_read_by_position(own.labels, np.asarray(value))
    if not any(axes):
        return table
    return node_for(View(np.asarray), table, axes=tuple(axes[: len(table.shape)]))


def _key_item(item: Any) -> Any:
    if isinstance(item, Node) and not item.is_constant:
        if item.dtype == "b":
            raise InputTypeError(
                "A mask must be constant, because shapes never depend on the state. Write "
                "np.where(mask, x, 0) or x * mask. To index by 0 and 1, write mask.astype(int)."
            )
        if item.dtype == "f":
            raise InputTypeError("An index must be whole. Use // in place of /, or .astype(int).")
        return Slot
    item = item.data if isinstance(item, Node) else item
    if is_basic(item) or type(item) is int:
        return item
    check_is_plain(item)
    array = np.array(item)  # A copy, in case the caller changes it later.
    return array if array.size or array.dtype == bool else array.astype(np.int64)
