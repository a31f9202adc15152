"""The NumPy functions that work on expressions, and what to write in place of those that do not."""

import copy
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import check_whole
from metanneal_modeling.expressions.building import node_for, numpy_errors
from metanneal_modeling.expressions.data import check_is_plain
from metanneal_modeling.expressions.nodes import check_size, range_of
from metanneal_modeling.labels.alignment import Operand, aligned, is_plain, operand_of, rearranged_axes
from metanneal_modeling.labels.meaning import LOST, AxisLabels, Meaning
from metanneal_modeling.labels.values import conformed, in_numbers
from metanneal_modeling.notation.expression import (
    Expression,
    amounts_of,
    combined,
    expression,
    matmul,
    node_of,
    owner_of,
    without_labels,
    wrapped_data,
)
from metanneal_modeling.operations.accumulate import ACCUMULATING, accumulated
from metanneal_modeling.operations.bincount import counted, inverse
from metanneal_modeling.operations.concatenate import Concatenate
from metanneal_modeling.operations.elementwise import UFUNCS
from metanneal_modeling.operations.reduce import reduced
from metanneal_modeling.operations.view import view

_LARGEST_MEMBERSHIP_TABLE = 1_000_000
_REARRANGEMENTS = (
    *(np.reshape, np.ravel, np.transpose, np.moveaxis, np.swapaxes, np.squeeze, np.expand_dims),
    *(np.roll, np.flip, np.fliplr, np.flipud, np.rot90, np.repeat, np.tile, np.broadcast_to, np.delete),
    *(np.diagonal, np.atleast_1d, np.atleast_2d, sliding_window_view),
)
_INSTEAD = {
    "prod": "For positive factors write np.exp(np.log(x).sum()), and for booleans x.all().",
    "cumprod": "For positive factors write np.exp(np.log(x).cumsum()).",
    "argmin": "Make the position a variable, or compare with the least value: x == x.min().",
    "argmax": "Make the position a variable, or compare with the greatest value: x == x.max().",
    "sort": "Index by a permutation p, and require np.diff(x[p]) >= 0.",
    "unique": "Count the values with np.bincount(x, minlength=n). Those that occur have a count above 0.",
    "nonzero": "Shapes never depend on the state, so keep the mask: x != 0.",
    "einsum": "Multiply with broadcasting and sum over an axis, or use @.",
    "convolve": "Write sliding_window_view(x, len(kernel)) @ kernel[::-1].",
    "array_equal": "Write (a == b).all().",
    "isclose": "Write abs(a - b) <= tolerance.",
}


def _unsupported(name: str) -> InputTypeError:
    instead = _INSTEAD.get(name, "Build it from other operations.")
    return InputTypeError(
        f"np.{name} does not work on expressions. {instead} For any other function of an array, "
        "write m.apply(function, x)."
    )


def _wrapped(value: Any) -> Any:
    return value if isinstance(value, Expression) else wrapped_data(value)


def _options_of(array: Expression) -> Any:
    return array.meaning and array.meaning.options


def _reduction(name: str) -> Callable[..., Any]:
    def reduce(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        if is_plain(a):
            return expression(reduced(name, node_of(a), axis, keepdims), a)
        value, meaning = amounts_of(a)
        node = reduced(name, value, axis, keepdims)
        over = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
        axes = tuple(
            None if at in over else each for at, each in enumerate(meaning.axes) if keepdims or at not in over
        )
        is_time = name in ("min", "max") or (name == "sum" and meaning.time and meaning.time.origin is None)
        return Expression(
            node, owner_of(a), meaning._replace(axes=axes, time=meaning.time if is_time else None)
        )

    return reduce


def _mean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    total = np.sum(a, axis, keepdims=keepdims)
    return total / (a.size // max(total.size, 1))


def _var(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    squares = np.sum((a - _mean(a, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return squares / max(a.size // max(squares.size, 1) - ddof, 0)


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    is_of_vectors = x.ndim == 1 if axis is None else np.size(axis) == 1
    if ord is None or (ord == 2 and is_of_vectors):
        return np.sqrt(np.sum(x.astype(float) ** 2, axis, keepdims=keepdims))
    if ord not in (1, np.inf) or not is_of_vectors:
        raise _unsupported(f"linalg.norm with ord={ord!r}")
    return (np.sum if ord == 1 else np.max)(abs(x.astype(float)), axis, keepdims=keepdims)


def _cumsum(a: Any, axis: int | None = None) -> Any:
    return np.add.accumulate(a.ravel() if axis is None else a, axis or 0)


def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None or y is None:
        raise _unsupported("nonzero")
    return combined("where", condition, x, y)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for limit, function in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        a = a if limit is None else function(a, limit)
    return a


def _round(a: Any, decimals: int = 0) -> Any:
    if (options := _options_of(a)) is not None and options.dtype.kind == "f":
        a = a.astype(float)
    if a.dtype != float and decimals >= 0:
        return a.astype(float) if a.dtype == bool else a
    factor = 10.0 ** abs(decimals)
    return np.rint(a * factor) / factor if decimals >= 0 else (np.rint(a / factor) * factor).astype(a.dtype)


def _concatenate(arrays: Any, axis: int | None = 0) -> Any:
    arrays = [_wrapped(each).ravel() if axis is None else each for each in arrays]
    if all(map(is_plain, arrays)) or len(set(map(np.ndim, arrays))) > 1:
        return expression(node_for(Concatenate(axis or 0), *map(node_of, arrays)), arrays)
    axis = normalize_axis_index(axis or 0, np.ndim(arrays[0]))
    operands, axes, is_declared, is_checked = aligned(list(map(operand_of, arrays)), axis)
    numbers, options, time = in_numbers("concatenate", operands)
    node = node_for(Concatenate(axis), *(each.node(is_checked) for each in numbers))
    parts = [each.meaning.axes[axis] for each in operands]
    joined = LOST if any(parts) else None
    if len(indexes := [each.index for each in parts if each and each.index is not None]) == len(parts):
        index = indexes[0].append(indexes[1:])
        is_whole = index.is_unique and all(each and each.source is None for each in parts)
        joined = AxisLabels(index, None if is_whole else parts[0].whole)  # type: ignore[union-attr]
    meaning = Meaning((*axes[:axis], joined, *axes[axis + 1 :]), options, time, is_declared)
    return Expression(node, owner_of(arrays), meaning)


def _stack(arrays: Any, axis: int = 0) -> Any:
    return _concatenate([np.expand_dims(_wrapped(each), axis) for each in arrays], axis)


def _hstack(tup: Any) -> Any:
    arrays = [np.atleast_1d(_wrapped(each)) for each in tup]
    return _concatenate(arrays, int(arrays[0].ndim > 1))


def _column_stack(tup: Any) -> Any:
    return _concatenate([each if each.ndim > 1 else each.reshape(-1, 1) for each in map(_wrapped, tup)], 1)


def _pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Any:
    if array.meaning:
        if array.meaning.options is not None and mode == "constant":
            constant_values = conformed(constant_values, Meaning((), array.meaning.options), ())
        padded = _pad(without_labels(array), pad_width, mode, constant_values=constant_values)
        pairs = zip(array.meaning.axes, array.shape, padded.shape, strict=True)
        axes = tuple(axis and (axis if before == after else LOST) for axis, before, after in pairs)
        return Expression(padded.node, owner_of(array), array.meaning._replace(axes=axes))
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis_index(axis, array.ndim): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(array.ndim)]
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    check_size([length + sum(pair) for length, pair in zip(array.shape, widths, strict=True)])
    if mode in ("edge", "wrap", "reflect", "symmetric"):
        for axis, pair in enumerate(widths):
            array = np.take(array, np.pad(np.arange(array.shape[axis]), pair, mode), axis)
        return array
    if mode != "constant":
        raise _unsupported(f"pad with mode={mode!r}")
    border = np.pad(np.zeros(array.shape, array.dtype), pad_width, constant_values=constant_values)
    is_inside = np.pad(np.ones(array.shape, bool), pad_width)
    return np.where(is_inside, _pad(array, pad_width, "edge"), border) if array.size else _wrapped(border)


def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = _wrapped(a)
    axis = normalize_axis_index(axis, a.ndim)
    if n and (prepend is not None or append is not None):
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        parts = [_wrapped(each) for each in (prepend, a, append) if each is not None]
        a = _concatenate([each if each.ndim else np.broadcast_to(each, edge) for each in parts], axis)
    before = (slice(None),) * axis
    for _ in range(min(check_whole("n", n), a.shape[axis] + 1)):
        later, earlier = a[(*before, slice(1, None))], a[(*before, slice(None, -1))]
        a = later != earlier if a.dtype == bool else later - earlier
    return a


def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    (one, other), _, _, is_checked = aligned([operand_of(x), amounts_of(1 if weights is None else weights)])
    options, time = one.meaning.options, other.meaning.time
    if one.is_data and one.meaning.axes[:1] != (None,) and not is_plain(np.asarray(x)):
        options, one = _factorized(one)
    bins, values = one.node(is_checked), other.node(is_checked)
    if len(bins.shape) != 1 or bins.dtype == "f" or (weights is not None and values.shape != bins.shape):
        raise InputError(
            f"np.bincount takes a vector of whole numbers, and weights of the same shape, not {bins.shape} "
            f"and {values.shape}. Flatten them with .ravel()."
        )
    size = check_whole("minlength", minlength)
    if bins.is_constant and bins.size:
        size = max(size, int(bins.data.max()) + 1)
    if options is None:
        return Expression(counted(bins, values, size), owner_of(x, weights), Meaning((None,), None, time))
    # The items that are in no list have one more position.
    totals = counted(bins, values, max(size, len(options), int(range_of(bins)[1]) + 1))
    totals = view(totals, operator.itemgetter(slice(len(options)))) if totals.size > len(options) else totals
    return Expression(totals, owner_of(x, weights), Meaning((AxisLabels(options),), None, time))


def _factorized(words: Operand) -> tuple[Any, Operand]:
    import pandas as pd

    positions, options = pd.factorize(words.value)
    return pd.Index(options), words._replace(value=positions)


def _argsort(a: Any, axis: int = -1, kind: Any = None) -> Any:
    options, (places,) = _options_of(a), a.meaning.axes[:1] if a.meaning else [None]
    meaning = Meaning((None if options is None else AxisLabels(options),), places and places.index)
    return Expression(inverse(a.node), owner_of(a), meaning)


def _isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    element = _wrapped(element)
    if _options_of(element) is not None and not owner_of(test_elements):
        test_elements = conformed(
            np.ravel(list(test_elements)), Meaning((None,), element.meaning.options), (1,)
        )
        element = Expression(element.node, owner_of(element), element.meaning._replace(options=None))
    node, meaning = (amounts_of if _options_of(element) is None else operand_of)(_wrapped(test_elements))
    members = Expression(view(node, np.ravel), owner_of(test_elements), Meaning((None,), meaning.options))
    low, high = (
        range_of(element.node) if members.node.is_constant and element.dtype == np.int64 else (0, np.inf)
    )
    if high - low < _LARGEST_MEMBERSHIP_TABLE:
        table = np.isin(np.arange(int(low), int(high) + 1), members.node.data)
        found = _wrapped(table)[element - int(low) if low else element]
    else:
        found = (element[..., None] == members).any(axis=-1)
    return ~found if invert else found


def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    indices = _wrapped(indices)
    indices = indices.astype(int) if indices.dtype == bool or not indices.size else indices
    a, axis = (a.ravel(), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    return a[(slice(None),) * axis + (indices,)]


def _take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    if axis is None:
        return _wrapped(arr).ravel()[indices]
    key: list[Any] = list(np.indices(np.shape(arr), sparse=True))
    key[normalize_axis_index(axis, len(key))] = indices
    return _wrapped(arr)[tuple(key)]


def _dot(a: Any, b: Any) -> Any:
    if np.ndim(b) > 2:
        raise _unsupported("dot of more than two axes")
    return matmul(a, b) if np.ndim(a) and np.ndim(b) else np.multiply(a, b)


def _open_mesh(*args: Any) -> Any:
    vectors = [
        _wrapped(np.flatnonzero(each.node.data)) if each.dtype == bool and each.node.is_constant else each
        for each in map(_wrapped, args)
    ]
    return tuple(
        each[(None,) * at + (...,) + (None,) * (len(args) - 1 - at)] for at, each in enumerate(vectors)
    )


def _outer(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    return ufunc(_wrapped(a)[(..., *[None] * np.ndim(b))], b)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): _reduction(name) for name in ("sum", "min", "max", "any", "all")},
    np.amin: _reduction("min"),
    np.amax: _reduction("max"),
    np.mean: _mean,
    np.var: _var,
    np.std: lambda a, axis=None, *, ddof=0, keepdims=False: np.sqrt(
        _var(a, axis, ddof=ddof, keepdims=keepdims)
    ),
    np.ptp: lambda a, axis=None, *, keepdims=False: (
        a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)
    ),
    np.count_nonzero: lambda a, axis=None, *, keepdims=False: a.astype(bool).sum(axis, keepdims=keepdims),
    np.linalg.norm: _norm,
    np.trace: lambda a, offset=0, axis1=0, axis2=1: np.diagonal(a, offset, axis1, axis2).sum(axis=-1),
    np.cumsum: _cumsum,
    np.where: _where,
    np.clip: _clip,
    np.round: _round,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.hstack: _hstack,
    np.vstack: lambda tup: _concatenate([np.atleast_2d(_wrapped(each)) for each in tup]),
    np.column_stack: _column_stack,
    np.append: lambda arr, values, axis=None: _concatenate([arr, values], axis),
    np.pad: _pad,
    np.diff: _diff,
    np.bincount: _bincount,
    np.argsort: _argsort,
    np.isin: _isin,
    np.take: _take,
    np.take_along_axis: _take_along_axis,
    np.dot: _dot,
    np.outer: lambda a, b: _outer(np.multiply, _wrapped(a).ravel(), _wrapped(b).ravel()),
    np.ix_: _open_mesh,
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
}


def _rearranged(function: Any, array: Expression, rest: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name, given = function.__name__, [*rest, *options.values()]
    if owner_of(given):
        raise InputTypeError(
            f"np.{name} takes an expression only as its first argument. To move elements by a variable "
            "amount, index by an expression: x[(np.arange(n) - shift) % n]."
        )
    if any(isinstance(each, str) and each.upper() in ("A", "K") for each in given):
        raise InputError(f"An expression has no layout in memory. Give np.{name} the order 'C' or 'F'.")
    if rest and function in (np.atleast_1d, np.atleast_2d):
        raise InputTypeError(f"np.{name} takes one array if that is an expression. Call it for each.")
    check_is_plain(given)
    rest, options = copy.deepcopy((rest, options))  # In case the caller changes them later.
    with numpy_errors():
        if function in _SIZES:  # NumPy would take minutes over a huge one, even of empty elements.
            check_size([_SIZES[function](array, *rest, **options)])

    def rearrange(each: np.ndarray) -> Any:
        return function(each, *rest, **options)

    node, meaning = view(array.node, rearrange), array.meaning
    if meaning and function is not np.roll:  # As in pandas's shift, the labels stay where they are.
        meaning = meaning._replace(axes=rearranged_axes(meaning.axes, array.shape, rearrange, node.shape))
    return Expression(node, owner_of(array), meaning)


def _repeated_size(a: Expression, repeats: Any, axis: int | None = None) -> int:
    counts = np.ravel(repeats).astype(float)
    return int(a.size * counts.mean()) if counts.size else 0


_SIZES: dict[Any, Callable[..., int]] = {
    np.tile: lambda a, reps: max(a.size, 1) * math.prod(np.ravel(reps).tolist()),
    np.repeat: _repeated_size,
}


def call_function(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = function.__name__
    if function in _REARRANGEMENTS and args and isinstance(args[0], Expression):
        return _rearranged(function, args[0], args[1:], options)
    if function not in _FUNCTIONS:
        raise _unsupported(name)
    try:
        inspect.signature(_FUNCTIONS[function]).bind(*args, **options)
    except TypeError as error:
        raise InputTypeError(f"np.{name} on an expression: {error}. Leave that argument out.") from None
    with numpy_errors():
        return _FUNCTIONS[function](*args, **options)


_LOGICAL = {
    "logical_and": "bitwise_and",
    "logical_or": "bitwise_or",
    "logical_xor": "bitwise_xor",
    "logical_not": "invert",
}
_REDUCTIONS = {"add": "sum", "minimum": "min", "maximum": "max", "logical_and": "all", "logical_or": "any"}


def call_ufunc(ufunc: np.ufunc, method: str, operands: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = ufunc.__name__
    if "out" in options:
        raise InputTypeError(
            "An expression cannot be stored in a NumPy array. Write a = a + x in place of a += x."
        )
    axis = options.pop("axis", 0) if method != "__call__" else None
    keepdims = method == "reduce" and options.pop("keepdims", False)
    if options := {key: value for key, value in options.items() if value is not None}:
        raise InputTypeError(f"np.{name} on an expression does not take {', '.join(options)}. Leave it out.")
    if method == "outer":
        return _outer(ufunc, *operands)
    if method == "__call__" and name == "matmul":
        return matmul(*operands)
    if method == "reduce" and name in _REDUCTIONS:
        return _reduction(_REDUCTIONS[name])(operands[0], axis, keepdims=keepdims)
    if method == "accumulate" and name in ACCUMULATING:
        value, meaning = amounts_of(operands[0])
        return Expression(accumulated(name, value, axis or 0), owner_of(operands), meaning)
    if name in _LOGICAL:
        name, operands = _LOGICAL[name], tuple(_wrapped(each).astype(bool) for each in operands)
    if method != "__call__" or name not in UFUNCS:
        raise _unsupported(ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}")
    return combined(name, *operands)
