"""The nodes of the expression graph, their bounds, and the order in which to visit them."""

import functools
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.operation import DISCRETE, UNKNOWN, WHOLE, Bounds, Operation

DTYPES: dict[str, Any] = {"b": np.bool_, "i": np.int64, "f": np.float64}
"""An expression is boolean, whole or real, and these letters name the three."""
MAX_TERMS = 20_000_000
"""Of one expression, and of all the terms that a model's constraints and objective add up or compare."""
MAX_TABLE_SIDE = 20_000


class Axis:
    """What the positions along an axis stand for."""

    def __init__(self, labels: Any = None, sources: dict[Hashable, "Axis"] | None = None) -> None:
        self.labels = labels
        """A pandas index, if it came with one."""
        self.sources = sources or {}
        """The axes that it was picked from, as by a slice, each under its length and the positions picked."""


class Node:
    """An operation on its arguments, which are other nodes."""

    __slots__ = (
        "args",
        "axes",
        "bounds",
        "dtype",
        "has_infinite_data",
        "has_labels",
        "may_be_nan",
        "op",
        "shape",
    )

    def __init__(
        self, op: Operation, args: Sequence["Node"], shape: tuple[int, ...], dtype: str, axes: Any = None
    ) -> None:
        check_size(shape, is_data=op.is_constant)
        self.op, self.args, self.shape, self.dtype = op, tuple(args), shape, dtype
        self.bounds: tuple[np.ndarray, np.ndarray] | None = None
        self.may_be_nan = False
        """It is found with the bounds."""
        self.has_infinite_data: bool = dtype == "f" and (
            any(arg.has_infinite_data for arg in args) or op.has_infinite_data()
        )
        self.axes: Sequence[Axis | None] | None = axes
        """Only where labels came with it."""
        self.has_labels: bool = any(axes or ()) or any(arg.has_labels for arg in args)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.op.is_constant

    @property
    def data(self) -> np.ndarray:
        """A constant's values."""
        return self.op.value()

    @property
    def low(self) -> np.ndarray:
        return np.broadcast_to(bounds_of(self)[0], self.shape)

    @property
    def high(self) -> np.ndarray:
        return np.broadcast_to(bounds_of(self)[1], self.shape)

    def flat(self, constant: "Node") -> np.ndarray:
        """A constant operand, for each element of this node."""
        return np.broadcast_to(constant.data, self.shape).ravel().astype(float)

    def elements_of(self, arg: "Node") -> np.ndarray:
        """For each element of a view or an elementwise operation, the element of `arg` that it reads."""
        own = np.arange(arg.size).reshape(arg.shape)
        return np.ravel(self.op.rearrange(own) if self.op.rearrange else np.broadcast_to(own, self.shape))

    def broadcast_spans(self, spans: Sequence[Bounds]) -> Bounds:
        """The least of the first arrays and the greatest of the second, for each of its elements."""
        firsts, lasts = zip(*spans, strict=True)
        first, last = functools.reduce(np.minimum, firsts), functools.reduce(np.maximum, lasts)
        return np.broadcast_to(first, self.shape), np.broadcast_to(last, self.shape)

    def with_args(self, args: Sequence["Node"]) -> "Node":
        """The same operation on other arguments of the same shapes and types."""
        if all(map(operator.is_, args, self.args)):
            return self
        return Node(self.op, args, self.shape, self.dtype)


class Leaf(Operation):
    """It has no inputs, and so needs no description of them."""

    def outputs(self, *inputs: Node) -> Any:
        raise NotImplementedError

    def value(self, *inputs: np.ndarray) -> Any:
        raise NotImplementedError


@attrs.frozen(eq=False)
class Constant(Leaf):
    array: np.ndarray

    is_constant = True

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        return self.array

    def bounds(self, *inputs: Node) -> Bounds:
        return self.array, self.array

    def lowered(self, node: Node, lowering: Any) -> Any:
        return lowering.number(self.array)

    def largest(self, node: Node, sizes: Sequence[float]) -> float:
        return max(int(self.array.max(initial=0)), -int(self.array.min(initial=0)))

    def granularity(self, of_inputs: int) -> int:
        return WHOLE if (self.array == np.floor(self.array)).all() else DISCRETE

    def numbers(self) -> np.ndarray | None:
        return None if self.array.dtype == bool else self.array

    def with_numbers(self, numbers: np.ndarray) -> Operation:
        return Constant(numbers)


@attrs.frozen(eq=False)
class Placeholder(Leaf):
    """A value that is given later, such as what a scan carries."""

    span: Bounds = UNKNOWN

    def bounds(self, *inputs: Node) -> Bounds:
        return self.span


def check_size(shape: Sequence[int], is_data: bool = False) -> None:
    """A square matrix of data may be larger, since indexing reads only a part of it."""
    is_table = is_data and len(shape) == 2 and shape[0] == shape[1] <= MAX_TABLE_SIDE
    if (size := math.prod(shape)) > MAX_TERMS and not is_table:
        raise InputError(
            f"An expression of shape {tuple(shape)} has {size:,} terms, and the limit is {MAX_TERMS:,}. Index it "
            "by only the pairs that matter, such as those of `matrix.nonzero()`, or multiply a sparse matrix with @."
        )


def bounds_of(root: Node) -> Bounds:
    """Floats that broadcast to its shape, and are infinite where nothing is known.

    They hold for every value but NaN, and for whole numbers as if those never wrapped around.
    """
    with np.errstate(all="ignore"):
        for node in in_order([root], lambda node: node.bounds is not None):
            is_flag = node.dtype == "b" and not node.is_constant
            low, high = (
                np.asarray(each, float) for each in ((0, 1) if is_flag else node.op.bounds(*node.args))
            )
            is_unknown = np.isnan(low) | np.isnan(high)
            low, high = np.where(is_unknown, -np.inf, low), np.where(is_unknown, np.inf, high)
            if node.dtype == "i":  # Beyond 2**53 the bounds are rounded.
                low = np.where(abs(low) < 2.0**53, low, np.fmin(low, low - 1e-12 * abs(low)))
                high = np.where(abs(high) < 2.0**53, high, np.fmax(high, high + 1e-12 * abs(high)))
            node.bounds = low, high
            node.may_be_nan = node.dtype == "f" and not all(map(is_finite, node.args))
    assert root.bounds
    return root.bounds


def range_of(node: Node) -> tuple[float, float]:
    """The bounds over all elements."""
    low, high = bounds_of(node)
    return (float(low.min()), float(high.max())) if node.size else (0.0, 0.0)


def is_finite(node: Node) -> bool:
    """Whether it can be neither infinite nor NaN."""
    return node.dtype != "f" or bool(np.isfinite(range_of(node)).all() and not node.may_be_nan)


def describe_range(low: float, high: float) -> str:
    return "any whole number" if max(-low, high) >= 2**63 else f"{low:,.0f} to {high:,.0f}"


def in_order(roots: Iterable[Node], is_known: Callable[[Node], bool] = lambda node: False) -> list[Node]:
    """Every node below the roots once, each after its arguments. A Python `sum` is too deep for recursion."""
    ordered: list[Node] = []
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, has_args = stack.pop()
        if has_args:
            ordered.append(node)
        elif node not in seen and not is_known(node):
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))
    return ordered


def below_views(node: Node) -> tuple[Node, Callable[[np.ndarray], np.ndarray]]:
    """The node that this one only rearranges, and the function that rearranges an array likewise."""
    views = []
    while node.op.rearrange:
        views.append(node.op.rearrange)
        node = node.args[0]

    def rearranged(array: np.ndarray) -> np.ndarray:
        for view in reversed(views):
            array = np.asarray(view(array))
        return array

    return node, rearranged
