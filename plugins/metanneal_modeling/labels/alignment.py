"""Puts operands in one order by their labels, before NumPy's rules join them by position.

Data follows the variables, and may have labels to spare. Two parts of one axis, such as today and yesterday, are joined
by position. Where no variable has labels, what cannot be aligned is left for `expressions.agreement` to judge.
"""

import datetime
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.data import check_is_plain, constant
from metanneal_modeling.expressions.nodes import Axis, Node
from metanneal_modeling.labels.meaning import (
    LOST,
    Axes,
    AxisLabels,
    Meaning,
    is_index,
    is_pandas,
    listed,
    positions_in,
)
from metanneal_modeling.labels.times import kind_of
from metanneal_modeling.operations.view import view


class Operand(NamedTuple):
    value: Any
    """A node, or data as an array of any type."""
    meaning: Meaning

    @property
    def is_data(self) -> bool:
        return not isinstance(self.value, Node) or self.value.is_constant

    def rearranged(self, rearrange: Callable[[np.ndarray], Any], axes: Axes) -> "Operand":
        value = view(self.value, rearrange) if isinstance(self.value, Node) else rearrange(self.value)
        return Operand(value, self.meaning._replace(axes=axes))

    def taken(self, at: int, positions: np.ndarray, axis: AxisLabels) -> "Operand":
        axes = self.meaning.axes
        return self.rearranged(
            lambda array: np.take(array, positions, at), (*axes[:at], axis, *axes[at + 1 :])
        )

    def node(self, is_checked: Sequence[bool] = ()) -> Node:
        """Data tells `expressions.agreement` the labels of just the axes that are `is_checked`, from the last."""
        node = self.value if isinstance(self.value, Node) else constant(self.value)
        if not node.is_constant:
            return node
        flags = [False] * len(node.shape) + list(is_checked)
        pairs = zip(self.meaning.axes, flags[len(flags) - len(node.shape) :], strict=True)
        axes = tuple(
            Axis(axis.index) if flag and axis and axis.source is None else None for axis, flag in pairs
        )
        if any(is_checked) and any(axis and axis.source is not None for axis in self.meaning.axes):
            return node
        return Node(node.op, (), node.shape, node.dtype, axes if any(axes) else None)


def is_plain(value: Any) -> bool:
    """Whether it has no labels, words or times."""
    if hasattr(value, "meaning"):
        return value.meaning is None
    while isinstance(value, list | tuple) and value:
        value = value[0]
    if isinstance(value, np.ndarray | np.generic) or is_index(value):
        kind = value.dtype.kind
        return kind in "biuf" or (kind == "O" and not _has_words_or_times(np.asarray(value)))
    return not (is_pandas(value) or isinstance(value, str | datetime.date | datetime.timedelta))


def _has_words_or_times(array: np.ndarray) -> bool:
    return bool(kind_of(array)) or any(isinstance(each, str) for each in array.flat)


def operand_of(value: Any) -> Operand:
    if hasattr(value, "meaning"):
        return Operand(value.node, value.meaning or Meaning((None,) * value.ndim, is_declared=False))
    if is_plain(value) or (isinstance(value, list | tuple) and is_pandas(value[0])):
        node = constant(value)
        axes: Any = tuple(each and AxisLabels(each.labels) for each in node.axes or (None,) * len(node.shape))
        return Operand(node, Meaning(axes, is_declared=False))
    check_is_plain(value)
    array = np.asarray(value, object if isinstance(value, list | tuple) else None)
    axes = tuple(map(AxisLabels, value.axes)) if is_pandas(value) else (None,) * array.ndim
    return Operand(array, Meaning(axes, is_declared=bool(kind_of(array))))


def order_for(target: AxisLabels, own: AxisLabels, is_data: bool) -> np.ndarray | None:
    """The positions at which `own` has the target's labels, or None to join the two as they are."""
    if own.index is None or (target.index is not None and own.index.equals(target.index)):
        return None
    is_whole_data = is_data and own.source is None
    if target.index is None:
        if is_whole_data:
            raise InputError(
                "A pandas object meets an axis whose labels an earlier operation has lost, so the two cannot be "
                "aligned. Combine them before that operation, or pass .to_numpy() to join them by position."
            )
        return None
    has_parts = not is_whole_data and (own.source is not None or target.source is not None)
    if has_parts and own.whole.equals(target.whole):
        return None
    is_same_set = len(own.index) == len(target.index) and own.index.is_unique and target.index.is_unique
    found = positions_in(own.index, target.index) if is_same_set or not has_parts else None
    if found is not None and (found >= 0).all() and (is_same_set or is_data):
        return found
    if has_parts and (positions_in(own.whole.unique(), target.whole) < 0).all():
        return None
    missing = target.index[positions_in(own.index.unique(), target.index) < 0].unique()
    if not len(missing):
        missing = own.index[positions_in(target.index.unique(), own.index) < 0].unique()
    raise InputError(
        f"{'The data' if is_data else 'One of two expressions'} has different labels, and lacks {listed(missing)}. "
        "Add what is missing, as with .reindex(labels, fill_value=0), or select with .loc. To join pandas data by "
        "position, pass .to_numpy()."
    )


def _in_order(operand: Operand, targets: Sequence[AxisLabels | None], is_strict: bool) -> Operand:
    for at, (target, own) in enumerate(zip(targets, operand.meaning.axes, strict=True)):
        try:
            if target and own and (positions := order_for(target, own, operand.is_data)) is not None:
                operand = operand.taken(
                    at, positions, target if operand.is_data else AxisLabels(target.index)
                )
        except InputError:
            if is_strict:
                raise
    return operand


def _placed(operand: Operand, targets: Sequence[AxisLabels | None], is_strict: bool) -> Operand:
    """On the last axes, as in NumPy. If its labels do not fit there, on the only others that they do."""
    count, size = len(operand.meaning.axes), len(targets)
    try:
        return _in_order(operand, targets[size - count :], is_strict)
    except InputError:
        fitting = []
        is_whole = all(
            each and each.index is not None and each.source is None for each in operand.meaning.axes
        )
        for places in itertools.permutations([at for at in range(size) if targets[at] and is_whole], count):
            try:
                fitting.append((places, _in_order(operand, [targets[at] for at in places], True)))
            except InputError:
                continue
        if len(fitting) != 1:
            raise
    ((places, operand),) = fitting
    axes = tuple(targets[at] if at in places else None for at in range(size))
    others = [at for at in range(size) if at not in places]
    return operand.rearranged(lambda array: np.expand_dims(array.transpose(np.argsort(places)), others), axes)


class Aligned(NamedTuple):
    operands: list[Operand]
    axes: Axes
    is_declared: bool
    is_checked: list[bool]
    """For each axis, whether no variable has given it labels."""


def aligned(operands: Sequence[Operand], skipped: int | None = None) -> Aligned:
    """For operands that broadcast together, apart from one axis."""
    size, is_declared = (
        max(len(each.meaning.axes) for each in operands),
        any(each.meaning.is_declared for each in operands),
    )
    targets: list[AxisLabels | None] = [None] * size
    results, is_checked = list(operands), [True] * size
    lengths = [
        max(each.value.shape[at] for each in operands if len(each.meaning.axes) >= -at)
        for at in range(-size, 0)
    ]
    for number in sorted(
        range(len(operands)), key=lambda at: (operands[at].is_data, -len(operands[at].meaning.axes))
    ):
        operand = results[number] = _placed(operands[number], targets, is_declared)
        for at, own in zip(range(size - 1, -1, -1), operand.meaning.axes[::-1], strict=False):
            target, is_stretched = targets[at], operand.value.shape[at - size] == 1 < lengths[at]
            if not own or at == skipped or (is_stretched and (own.source is not None or own.index is None)):
                continue
            is_better = own.index is not None and own.source is None and not operand.is_data
            if not target or (is_better and (target.index is None or target.source is not None)):
                targets[at] = own
            is_checked[at] &= operand.is_data or not operand.meaning.is_declared
    return Aligned(results, tuple(targets), is_declared, is_checked)


def fitted(axes: Axes, shape: tuple[int, ...]) -> Axes:
    """Without the labels of an axis that was stretched."""
    pairs = zip(axes, shape, strict=True)
    return tuple(
        LOST if axis and axis.index is not None and len(axis.index) != size else axis for axis, size in pairs
    )


def rearranged_axes(
    axes: Axes, shape: tuple[int, ...], rearrange: Callable[[np.ndarray], Any], new_shape: tuple[int, ...]
) -> Axes:
    """Follows each axis through a rearrangement. One that is cut into rows labels those by their first elements."""
    found: list[list[AxisLabels]] = [[] for _ in new_shape]
    singles = [at for at, length in enumerate(new_shape) if length == 1]
    for axis, positions in zip(axes, np.indices(shape, np.int32, sparse=True), strict=True):
        if not axis or 0 in new_shape:
            continue
        moved = np.asarray(rearrange(np.broadcast_to(positions, shape)))
        varying = [at for at in range(moved.ndim) if moved.strides[at] and np.diff(moved, axis=at).any()]
        if positions.size == 1 and len(singles) == shape.count(1) == 1:
            varying = singles
        if varying:
            line = np.moveaxis(moved, varying[0], -1)[(0,) * (moved.ndim - 1)]
            found[varying[0]].append(axis if np.array_equal(line, positions.ravel()) else axis.picked(line))
        for at in varying[1:]:
            found[at].append(LOST)
    return tuple(map(_merged, found))


def _merged(axes: Sequence[AxisLabels]) -> AxisLabels | None:
    if len(axes) < 2:
        return axes[0] if axes else None
    import pandas as pd

    if any(each.index is None for each in axes):
        return LOST
    index = pd.MultiIndex.from_arrays([each.index.to_flat_index() for each in axes])
    return AxisLabels(index, index)
