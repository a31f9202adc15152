"""Builds nodes with NumPy's shapes and types. An operation on constants alone is computed at once."""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from metanneal.errors import InputError, InputTypeError, MetannealError
from metanneal_modeling.expressions.bounds import is_finite, range_of
from metanneal_modeling.expressions.evaluation import true_value_of
from metanneal_modeling.expressions.labels import Labels
from metanneal_modeling.expressions.nodes import Node, below_views, constant
from metanneal_modeling.expressions.operations import DTYPES

_ON_BOOLEANS = {
    "add": "bitwise_or",
    "maximum": "bitwise_or",
    "multiply": "bitwise_and",
    "minimum": "bitwise_and",
}
_UNCHANGED = {"floor": "bi", "ceil": "bi", "trunc": "bi", "absolute": "b"}


class ModelIndexError(InputError, IndexError):
    """An index that is or can be outside its array."""


@contextmanager
def numpy_errors() -> Iterator[None]:
    """NumPy's own complaints about a shape, an axis or an index, as errors of ours."""
    try:
        yield
    except MetannealError:
        raise
    except (IndexError, ValueError, TypeError) as error:
        ours = ModelIndexError if isinstance(error, IndexError) else InputError
        raise (InputTypeError if isinstance(error, TypeError) else ours)(str(error)) from None


def new_node(
    op: str, args: Sequence[Node], data: Any, shape: tuple[int, ...], dtype: str, axes: Any = None
) -> Node:
    node = Node(op, args, data, shape, dtype, axes)
    if not all(arg.is_constant for arg in args):
        return node
    with np.errstate(all="ignore"):
        value = true_value_of(node, [arg.data for arg in args])
    if value.dtype == object:  # It does not fit 64 bits.
        value, dtype = value.astype(float), "f"
    return Node("constant", (), value, shape, dtype, Labels().axes_of(node) if node.has_labels else None)


def with_args(node: Node, args: Sequence[Node]) -> Node:
    """The same operation on other arguments of the same shapes and types."""
    if all(map(operator.is_, args, node.args)):
        return node
    copy = new_node(node.op, args, node.data, node.shape, node.dtype)
    if node.op == "procedure":
        copy.bounds, copy.has_infinite_data = node.bounds, node.has_infinite_data
    return copy


def broadcast_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(shapes)) == 1:
        return shapes[0]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(
            f"The shapes {' and '.join(map(str, shapes))} do not broadcast together. Add an axis with "
            "[:, None], or transpose with .T."
        ) from None


def cast(node: Node, dtype: str) -> Node:
    if node.dtype == dtype:
        return node
    result = new_node("elementwise", [node], f"to_{dtype}", node.shape, dtype)
    if dtype == "i" and not result.is_constant and not is_finite(node):
        low, high = range_of(result)
        if max(-low, high) < 2**53:  # NaN would become any number, and could then index outside a table.
            return elementwise("minimum", elementwise("maximum", result, int(low)), int(high))
    return result


def common_dtype(nodes: Sequence[Node]) -> str:
    return max((node.dtype for node in nodes), key="bif".index)


@functools.cache
def _loop_dtypes(name: str, dtypes: tuple[str, ...]) -> list[str]:
    """The types that NumPy casts the operands to, and the result's."""
    with numpy_errors():
        resolved = getattr(np, name).resolve_dtypes((*(np.dtype(DTYPES[each]) for each in dtypes), None))
    return [each.kind for each in resolved]


def elementwise(name: str, *operands: Any) -> Node:
    """An operand is a node or a number."""
    args = [each if isinstance(each, Node) else constant(each) for each in operands]
    if args[0].dtype in _UNCHANGED.get(name, ""):
        return args[0]
    if name == "power" and args[1].is_constant and not args[1].shape and args[1].data == 2:
        return elementwise("square", cast(args[0], common_dtype(args)))
    if name == "where":
        dtypes = ["b", *[common_dtype(args[1:])] * 3]
    else:
        dtypes = _loop_dtypes(name, tuple(arg.dtype for arg in args))
    *inputs, output = dtypes
    if name == "power" and output == "i" and range_of(args[1])[0] < 0:
        raise InputError("Whole numbers cannot have negative powers. Make the base real: x.astype(float).")
    name = _ON_BOOLEANS.get(name, name) if output == "b" else name
    shape = broadcast_shape(*(arg.shape for arg in args))
    return new_node("elementwise", list(map(cast, args, inputs)), name, shape, output)


def view(node: Node, rearrange: Callable[[np.ndarray], Any]) -> Node:
    """`rearrange` picks or repeats the elements of an array, whatever their type."""
    with numpy_errors():
        # Elements of no bytes give the shape without allocating.
        shape = np.shape(rearrange(np.broadcast_to(np.zeros((), []), node.shape)))
    return new_node("view", [node], rearrange, shape, node.dtype)


def reshaped(node: Node, shape: Any) -> Node:
    return node if shape == node.shape else view(node, lambda array: array.reshape(shape))


def concatenated(nodes: Sequence[Node], axis: int) -> Node:
    with numpy_errors():
        shape = np.concatenate([np.zeros(node.shape, []) for node in nodes], axis).shape
    dtype = common_dtype(nodes)
    return new_node("concatenate", [cast(node, dtype) for node in nodes], axis % len(shape), shape, dtype)


def reduced(name: str, node: Node, axis: Any = None, keepdims: bool = False) -> Node:
    """`name` is sum, min, max, any or all."""
    dimensions = len(node.shape)
    with numpy_errors():
        axes = tuple(range(dimensions)) if axis is None else normalize_axis_tuple(axis, dimensions)
    if name in ("min", "max"):
        if any(node.shape[each] == 0 for each in axes):
            raise InputError(f"An empty array has no {name}. This one has the shape {node.shape}.")
        name = {"min": "all", "max": "any"}[name] if node.dtype == "b" else name
    node = cast(node, "b" if name in ("any", "all") else "f" if node.dtype == "f" else "i")
    shape = tuple(length for each, length in enumerate(node.shape) if each not in axes)
    source = node if shape else _simpler_source(name, node)
    result = new_node("reduce", [source], (name, axes if source is node else (0,)), shape, node.dtype)
    kept = tuple(1 if each in axes else length for each, length in enumerate(node.shape))
    return reshaped(result, kept) if keepdims else result


def _simpler_source(name: str, node: Node) -> Node:
    """The node itself, or a vector with the same sum or maximum that costs less to keep up to date."""
    if name == "sum" and node.op == "bincount" and node.args[0].shape == node.args[1].shape:
        return reshaped(node.args[1], (node.args[1].size,))
    if name == "max" and node.op == "elementwise" and node.data == "add":
        for own, addend in (node.args, node.args[::-1]):
            base, rearrange = below_views(own)
            if base.op == "procedure" and own.shape == addend.shape:
                elements = rearrange(np.arange(base.size).reshape(base.shape))
                kept = base.data.may_be_greatest(base, elements, addend)
                return view(node, operator.itemgetter(kept))
    return node


def accumulated(name: str, node: Node, axis: int) -> Node:
    """`name` is add, minimum or maximum."""
    with numpy_errors():
        axis = normalize_axis_index(axis, len(node.shape))
    rows = view(cast(node, "f" if node.dtype == "f" else "i"), lambda array: np.moveaxis(array, axis, -1))
    result = view(
        new_node("accumulate", [rows], name, rows.shape, rows.dtype),
        lambda array: np.moveaxis(array, -1, axis),
    )
    return result if name == "add" else cast(result, node.dtype)


def counted(bins: Node, weights: Node, size: int) -> Node:
    """`np.bincount` for bins of any shape that are known to lie below `size`."""
    weights = cast(weights, "f" if weights.dtype == "f" else "i")
    return new_node("bincount", [cast(bins, "i"), weights], None, (size,), weights.dtype)


def applied(function: Callable[[np.ndarray], Any], node: Node, axis: int | None) -> Node:
    """The function sees each row along `axis`, or the whole array."""
    shape: tuple[int, ...]
    if axis is None:
        rows, shape = reshaped(node, (1, *node.shape) if node.shape else (1, 1)), ()
    else:
        moved = view(node, lambda array: np.moveaxis(array, axis, -1))
        shape = moved.shape[:-1]
        rows = reshaped(moved, (int(np.prod(shape)), moved.shape[-1]))
    return reshaped(new_node("apply", [rows], function, rows.shape[:1], "f"), shape)
