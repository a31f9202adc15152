"""Indexing where labels are involved: by position, and by label as in `.loc`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.agreement import check_read_by_position
from metanneal_modeling.expressions.building import numpy_errors
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.labels.alignment import Operand, aligned, fitted, operand_of, order_for
from metanneal_modeling.labels.meaning import (
    LOST,
    AxisLabels,
    Meaning,
    is_pandas,
    known_positions,
    listed,
)
from metanneal_modeling.operations.keys import is_basic
from metanneal_modeling.operations.lookup import indexed


def _is_mask(item: Any) -> bool:
    if hasattr(item, "meaning"):
        return item.dtype == bool
    return not is_basic(item) and type(item) is not int and np.asarray(item).dtype == bool


def _with_axes(items: Sequence[Any], count: int) -> list[tuple[Any, int]]:
    """Each item with the first axis that it indexes. An ellipsis is followed by its slices."""
    widths = [
        np.ndim(each) if _is_mask(each) else int(each is not None and each is not ...) for each in items
    ]
    if sum(widths) > count or sum(each is ... for each in items) > 1:
        raise InputError(f"There are too many indices for an array with {count} axes.")
    pairs, at, rest = [], 0, count - sum(widths)
    for item, width in zip(items, widths, strict=True):
        pairs.append((item, at))
        at += width
        if item is ...:
            pairs, at = pairs + [(slice(None), at + each) for each in range(rest)], at + rest
    return pairs + [(slice(None), each) for each in range(at, count)]


def by_position(
    table: Operand, items: Sequence[Any], reordered: dict[Any, Any], is_checked: bool = True
) -> Operand:
    """`reordered` keeps the table in the order of each index's options, so that a loop shares one copy."""
    is_declared = table.meaning.is_declared or any(
        getattr(each, "meaning", None) and each.meaning.is_declared for each in items
    )
    pairs = _with_axes(items, len(table.meaning.axes))
    if is_declared:
        table = _in_order_of_options(table, pairs, reordered)
    axes: list[AxisLabels | None] = []
    keys: dict[int, Operand] = {}
    for number, (item, at) in enumerate(pairs):
        if item is None or isinstance(item, slice):
            axes.append(None if item is None else (own := table.meaning.axes[at]) and own.picked(item))
        elif item is not ...:
            keys[number] = _key(item, table.meaning.axes[at:], is_declared, is_checked)
    nodes = [getattr(item, "node", item) for item, _ in pairs]
    if any(each.value.shape for each in keys.values()):
        joined = aligned(
            [key._replace(meaning=key.meaning._replace(is_declared=is_declared)) for key in keys.values()]
        )
        is_together = max(keys) - min(keys) < len(keys)
        at = sum(item is not ... for item, _ in pairs[: min(keys)]) * is_together
        axes[at:at] = joined.axes if is_declared or len(keys) == 1 else [None] * len(joined.axes)
        for number, key in zip(keys, joined.operands if is_declared else (), strict=False):
            nodes[number] = (
                nodes[number] if _is_mask(pairs[number][0]) and np.ndim(pairs[number][0]) != 1 else key.node()
            )
    node = indexed(table.node() if is_declared else table.value, tuple(nodes))
    return Operand(
        node, table.meaning._replace(axes=fitted(tuple(axes), node.shape), is_declared=is_declared)
    )


def _in_order_of_options(
    table: Operand, pairs: Sequence[tuple[Any, int]], reordered: dict[Any, Any]
) -> Operand:
    for item, at in pairs:
        options = item.meaning.options if getattr(item, "meaning", None) else None
        if options is not None:
            key = table.value, at, id(options)
            if key not in reordered:
                if (own := table.meaning.axes[at]) and own.index is not None:
                    positions = order_for(AxisLabels(options), AxisLabels(own.index), True)
                else:
                    positions = positions_without_labels(
                        options, table.value.shape[at], item.meaning.has_own_order
                    )
                taken = table if positions is None else table.taken(at, positions, AxisLabels(options))
                reordered[key] = taken, options
            table = reordered[key][0]
    return table


def positions_without_labels(index: Any, length: int, has_own_order: bool = True) -> Any:
    """Where an axis with no labels has these: at the labels if they are such numbers, or None for in their order."""
    are_positions = index.dtype.kind in "iu" and index.min() >= 0 and index.max() < length
    is_in_order = has_own_order and (length == len(index) or not are_positions)
    if is_in_order and not (are_positions and not index.is_monotonic_increasing):
        return None
    if are_positions and not is_in_order:
        return index.to_numpy()
    raise InputError(
        f"An array has no labels, so it is unclear which of its entries belong to {listed(index)}. Give it as a "
        "Series or a DataFrame."
    )


def _key(item: Any, axes: Sequence[AxisLabels | None], is_declared: bool, is_checked: bool) -> Operand:
    """Positions, with the labels that the result gets from them."""
    key = Operand(np.array(item), Meaning((), is_declared=False)) if type(item) is int else operand_of(item)
    if not key.is_data:
        return key
    positions, axis = key.value.data if isinstance(key.value, Node) else key.value, axes[0] if axes else None
    if positions.dtype == bool and positions.ndim == 1:
        own = key.meaning.axes[0]
        if is_declared and axis and own and (order := order_for(axis, own, True)) is not None:
            positions = positions[order]
        if axis and axis.index is not None and len(positions) != len(axis.index):
            raise InputError(
                f"The mask has {len(positions):,} entries, but its axis has {len(axis.index):,}."
            )
        positions = np.flatnonzero(positions)
        return Operand(positions, Meaning((axis and axis.picked(positions),)))
    if positions.dtype == bool:
        return Operand(np.flatnonzero(positions), Meaning((LOST if any(axes[: positions.ndim]) else None,)))
    if positions.size and positions.dtype.kind not in "iu":
        raise InputTypeError(
            f"An index is made of positions, not {item!r:.40}. To select by label, use .loc."
        )
    positions = positions.astype(np.int64)
    if axis and is_declared and is_checked:
        check_read_by_position(axis.index, positions)
    if any(key.meaning.axes) and is_declared:
        return key._replace(value=positions)
    with numpy_errors():
        long = [at for at, length in enumerate(positions.shape) if length != 1 or positions.ndim == 1]
        picked = axis and (axis.picked(positions.ravel()) if len(long) == 1 else LOST)
    return Operand(positions, Meaning(tuple(picked if at in long else None for at in range(positions.ndim))))


def by_label(table: Operand, items: Sequence[Any], reordered: dict[Any, Any]) -> Operand:
    """Lists of labels select rows and columns, as in pandas. Expressions and Series go in pairs, as in NumPy."""
    axes = table.meaning.axes
    if len(axes) == 1 < len(items) and axes[0] and getattr(axes[0].index, "nlevels", 1) > 1:
        items = [tuple(items)]
    pairs = _with_axes([each if is_basic(each) else 0 for each in items], len(axes))
    given = iter(each for each in items if not is_basic(each))
    pairs = [(item if is_basic(item) else next(given), at) for item, at in pairs if item is not ...]
    keys = [_positions(item, None if item is None else axes[at]) for item, at in pairs]
    table = table._replace(meaning=table.meaning._replace(is_declared=True))
    vectors = [number for number, key in enumerate(keys) if not is_basic(key) and np.ndim(key)]
    if not any((hasattr(key, "meaning") or is_pandas(key)) and not _is_mask(key) for key in keys):
        for number in vectors:
            table = by_position(table, [*[slice(None)] * pairs[number][1], keys[number]], {}, False)
            keys[number] = slice(None)
    return by_position(table, keys, reordered, False)


def _positions(item: Any, axis: AxisLabels | None) -> Any:
    if item is None or (isinstance(item, slice) and item == slice(None)):
        return item
    if hasattr(item, "meaning"):
        if not (item.dtype == bool or (item.meaning and item.meaning.options is not None)):
            raise InputTypeError("This expression has no labels as its values. Index by it without .loc.")
        return item
    if not isinstance(item, str | tuple | slice) and np.ndim(item) and _is_mask(item):
        return item
    if not axis or axis.index is None:
        raise InputError("This axis has no labels. Index it by position, without .loc.")
    index = axis.index
    if not isinstance(item, str | tuple | slice) and np.ndim(item):
        positions = known_positions(index, item, "the labels of this axis")
        return type(item)(positions, item.index) if is_pandas(item) else positions
    try:
        return (
            index.slice_indexer(item.start, item.stop, item.step)
            if isinstance(item, slice)
            else index.get_loc(item)
        )
    except (KeyError, TypeError):
        if isinstance(item, slice):
            raise InputError(
                f"The axis has no stretch of labels from and to {listed([item.start, item.stop])}."
            ) from None
        return int(known_positions(index, [item], "the labels of this axis")[0])
