"""Words and times as the numbers that a model computes with, and back."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputTypeError
from metanneal_modeling.expressions.data import constant
from metanneal_modeling.expressions.nodes import Node, Placeholder, range_of
from metanneal_modeling.labels import times
from metanneal_modeling.labels.alignment import Operand, aligned, is_plain, operand_of
from metanneal_modeling.labels.meaning import Meaning, Time, known_positions, positions_in
from metanneal_modeling.operations.elementwise import elementwise
from metanneal_modeling.operations.lookup import indexed

_EQUALITIES = "equal", "not_equal"
_COMPARISONS = *_EQUALITIES, "less", "less_equal", "greater", "greater_equal"
_PICKING = "where", "minimum", "maximum", "concatenate"


def _padded(table: np.ndarray, positions: Node) -> np.ndarray:
    """A position past the end, as for an item in no list, gets -1."""
    return np.append(table, -1) if range_of(positions)[1] >= len(table) else table


def _looked_up(table: np.ndarray, positions: Node) -> Node:
    if np.array_equal(table, np.arange(len(table))):
        return positions
    return indexed(constant(_padded(table, positions).astype(table.dtype)), (positions,))


def _are_amounts(options: Any) -> bool:
    return options.dtype.kind in "iufmM"


def _union(options: Any, others: Any) -> Any:
    new = others[:0] if others.equals(options) else others[positions_in(options, others) < 0]
    return options.append(new) if len(new) else options


def _as_positions(operand: Operand, options: Any) -> Operand:
    value, meaning = operand
    if meaning.options is not None:
        if not meaning.options.equals(options):
            value = _looked_up(_padded(positions_in(options, meaning.options), value), value)
    elif operand.is_data:
        array = value.data if isinstance(value, Node) else value
        if _are_amounts(options) or array.dtype.kind not in "biuf":
            if (
                array.dtype.kind == "U"
                and not array.ndim
                and not _are_amounts(options)
                and array.item() in options
            ):
                # Many times faster, which counts in a Python loop.
                value = np.array(options.get_loc(array.item()))
            else:
                value = known_positions(options, array.ravel(), "the options").reshape(array.shape)
    return Operand(value, meaning._replace(options=None, time=None))


def as_amounts(operand: Operand) -> Operand:
    """Options that are numbers or times take the place of their positions."""
    value, meaning = operand
    if meaning.options is None or not _are_amounts(meaning.options):
        return operand._replace(meaning=meaning._replace(options=None))
    table, time = np.asarray(meaning.options), None
    if times.kind_of(table):
        time = Time(times.first_moment([table]))
        table = times.minutes_in(table, time.origin)
    return Operand(_looked_up(table, value), meaning._replace(options=None, time=time))


def as_minutes(operand: Operand, origin: Any) -> Operand:
    value, meaning = operand
    if not isinstance(value, Node) and (kind := times.kind_of(value)):
        time = Time(origin if kind == "M" else None)
        return Operand(times.minutes_in(value, origin), meaning._replace(time=time))
    if meaning.time and meaning.time.origin is not None and meaning.time.origin is not origin:
        shift = times.minutes_in(np.array(meaning.time.origin, object), origin)
        return Operand(
            elementwise("add", value, shift) if shift else value, meaning._replace(time=Time(origin))
        )
    return operand


def in_numbers(name: str, operands: Sequence[Operand]) -> tuple[list[Operand], Any, Time | None]:
    """The operands of a function, and the options and time of its result."""
    if all_options := [each.meaning.options for each in operands if each.meaning.options is not None]:
        options = functools.reduce(_union, all_options) if name in _PICKING else all_options[0]
        is_closed = all(each.is_data or each.meaning.options is not None for each in operands)
        if not _are_amounts(options) or (is_closed and name in (*_EQUALITIES, "concatenate")):
            return (
                [_as_positions(each, options) for each in operands],
                options if name in _PICKING else None,
                None,
            )
        operands = list(map(as_amounts, operands))
    raw = [each.value for each in operands if not isinstance(each.value, Node)]
    origins = [each.meaning.time.origin for each in operands if each.meaning.time]
    origin = next((each for each in origins if each is not None), None)
    if origin is None and (name not in _COMPARISONS and name != "subtract"):
        origin = times.first_moment(raw)
    numbers = [as_minutes(each, origin) for each in operands]
    kinds = [each.meaning.time for each in numbers]
    if not any(kinds):
        return numbers, None, None
    are_zero = [
        each.is_data and not np.any(each.value.data if isinstance(each.value, Node) else each.value)
        for each in numbers
    ]
    if name in _COMPARISONS:
        _check_comparable(kinds, are_zero)
    return numbers, None, times.time_of_result(name, kinds, are_zero)


def _check_comparable(kinds: Sequence[Time | None], are_zero: Sequence[bool]) -> None:
    """A number beside a time could be in any unit."""
    if not any(are_zero) and len({each and each.origin is None for each in kinds}) > 1:
        raise InputTypeError(
            "A date is compared only with a date, and a duration with a duration, such as pd.Timedelta(hours=8). "
            "Dividing a duration by another makes a plain number of it."
        )


def conformed(value: Any, meaning: Meaning | None, shape: tuple[int, ...], are_values: bool = True) -> Any:
    """Data for an expression's elements, in their order. If they `are_values` of it, words and times become numbers."""
    if meaning is None or (is_plain(value) and (meaning.options is None or not are_values)):
        return value
    target = Operand(Node(Placeholder(), (), shape, "i"), meaning)
    operand = aligned([target, operand_of(value)]).operands[1]
    if are_values:
        is_closed = meaning.options is not None
        operand = (
            _as_positions(operand, meaning.options)
            if is_closed
            else in_numbers("equal", [target, operand])[0][1]
        )
    node = operand.node()
    if not node.is_constant:
        raise InputTypeError("These values must be constant, but they depend on a variable.")
    return node.data


def in_pandas(array: Any, meaning: Meaning | None) -> Any:
    """A Series, a DataFrame, or for more axes a Series with a level for each."""
    if meaning is None or not meaning.is_declared:
        return array
    import pandas as pd

    array = np.asarray(array)
    values: Any = array.ravel()
    if meaning.time:
        values = times.times_from(array.astype(float), meaning.time)
    elif meaning.options is not None:
        values = pd.Series(meaning.options.to_flat_index()).reindex(values).array
    if not array.ndim:
        return values[0]
    indexes = [
        axis.index if axis and axis.index is not None else pd.RangeIndex(size)
        for axis, size in zip(meaning.axes, array.shape, strict=True)
    ]
    if array.ndim == 2:
        return pd.DataFrame(np.asarray(values).reshape(array.shape), *indexes)
    flat = [each.to_flat_index() for each in indexes]
    return pd.Series(values, indexes[0] if array.ndim == 1 else pd.MultiIndex.from_product(flat))
