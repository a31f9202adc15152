"""Indexing by constants, which is a view, and by expressions, which is a lookup."""

import operator
from typing import Any

import numpy as np

from metanneal.errors import InputTypeError
from metanneal_modeling.expressions.bounds import range_of
from metanneal_modeling.expressions.building import ModelIndexError, new_node, numpy_errors, view
from metanneal_modeling.expressions.keys import Slot, dynamic_axes, filled_key, first_axes
from metanneal_modeling.expressions.labels import check_read_by_position
from metanneal_modeling.expressions.nodes import Node, check_is_plain, check_size, pandas_axes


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
    zeros = filled_key(key, [np.broadcast_to(0, index.shape) for index in indices])
    with numpy_errors():
        shape = np.shape(np.broadcast_to(np.zeros((), []), table.shape)[zeros])
    for axis, index in zip(dynamic_axes(key, len(table.shape)), indices, strict=True):
        (low, high), length = range_of(index), table.shape[axis]
        if low < -length or high >= length:
            raise ModelIndexError(
                f"An index can be {describe_range(low, high)}, but axis {axis} of the array has {length:,} entries. "
                f"Lengthen the array, or limit the index: np.clip(index, 0, {length - 1})."
            )
    return new_node("lookup", [table, *indices], key, shape, table.dtype)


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
    return new_node("view", [table], np.asarray, table.shape, table.dtype, tuple(axes[: len(table.shape)]))


def describe_range(low: float, high: float) -> str:
    return "any whole number" if max(-low, high) >= 2**63 else f"{low:,.0f} to {high:,.0f}"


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
    if item is None or item is ... or isinstance(item, slice) or type(item) is int:
        return item
    check_is_plain(item)
    array = np.array(item)  # A copy, in case the caller changes it later.
    return array if array.size or array.dtype == bool else array.astype(np.int64)
