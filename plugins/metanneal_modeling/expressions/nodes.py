"""The nodes of the expression graph, and the order in which to visit them."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError

MAX_TERMS = 20_000_000
"""Of one expression, and of all the terms that a model's constraints and objective add up or compare."""


class Axis:
    """What the positions along an axis stand for."""

    def __init__(self, labels: Any = None, sources: dict[Hashable, "Axis"] | None = None) -> None:
        self.labels = labels
        """A pandas index, if it came with one."""
        self.sources = sources or {}
        """The axes that it was picked from, as by a slice, each under its length and the positions picked."""


class Node:
    """One array-valued operation. `evaluation.py` defines what each `op` means, and what its `data` is."""

    __slots__ = (
        "args",
        "axes",
        "bounds",
        "data",
        "dtype",
        "has_infinite_data",
        "has_labels",
        "may_be_nan",
        "op",
        "shape",
    )

    def __init__(
        self, op: str, args: Sequence["Node"], data: Any, shape: tuple[int, ...], dtype: str, axes: Any = None
    ) -> None:
        check_size(shape)
        self.op, self.args, self.data, self.shape, self.dtype = op, tuple(args), data, shape, dtype
        self.bounds: tuple[np.ndarray, np.ndarray] | None = None
        self.may_be_nan = False
        """It is found with the bounds."""
        self.has_infinite_data: bool = dtype == "f" and (
            bool(np.isinf(data).any()) if op == "constant" else any(arg.has_infinite_data for arg in args)
        )
        self.axes: Sequence[Axis | None] | None = axes
        """Only where labels came with it."""
        self.has_labels: bool = any(axes or ()) or any(arg.has_labels for arg in args)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"


def check_size(shape: Sequence[int]) -> None:
    if (size := math.prod(shape)) > MAX_TERMS:
        raise InputError(
            f"An expression of shape {tuple(shape)} has {size:,} terms, and the limit is {MAX_TERMS:,}. Index it "
            "by only the pairs that matter, such as those of `matrix.nonzero()`, or multiply a sparse matrix with @."
        )


def constant(value: Any) -> Node:
    """A copy of numbers from outside, as bool, int64 or float64."""
    if hasattr(value, "toarray"):
        check_size(value.shape)
        value = value.toarray()
    array = numbers_in(value)
    return Node("constant", (), array, array.shape, array.dtype.kind, pandas_axes(value))


def pandas_axes(value: Any) -> Any:
    if isinstance(value, list | tuple) and value and hasattr(value[0], "iloc"):
        indexes = [each.index for each in value if hasattr(each, "iloc")]
        if not all(map(indexes[0].equals, indexes)):
            raise InputError("These pandas objects have different labels. Align them with pd.concat first.")
        return None, *pandas_axes(value[0])
    return tuple(map(Axis, value.axes)) if hasattr(value, "iloc") else None


def labels_only(value: Any) -> Node:
    """A node with the labels of data that becomes no expression, such as bounds or a matrix of distances."""
    if node := getattr(value, "node", None):
        return node
    node = Node("argument", (), None, (), "f", pandas_axes(value))
    node.shape = np.shape(value) if node.axes else ()
    return node


def check_is_plain(value: Any) -> None:
    """Refuse what `np.asarray` would strip of its meaning, or could not hold."""
    if isinstance(value, range):
        check_size([max((value.stop - value.start) // value.step, 0)])
    elif isinstance(value, list | tuple):
        if not {int, float, bool}.issuperset(map(type, value)):
            for each in value:
                check_is_plain(each)
    elif isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise InputError(
            "The data has masked entries, which a model cannot compute with. Say what they stand for: "
            ".filled(np.inf) forbids them in a cost to minimise, and .filled(0) leaves them out of a sum."
        )


def numbers_in(value: Any) -> np.ndarray:
    check_is_plain(value)
    try:
        array = np.asarray(value)
        if array.dtype == object:  # Such as a data frame with columns of several types.
            array = np.array(array.tolist())
    except InputTypeError:
        raise
    except ValueError as error:
        raise InputError(f"The data is not a regular array of numbers: {error}") from None
    check_size(array.shape)
    kind = array.dtype.kind
    if kind not in "biuf" or (kind == "u" and array.max(initial=0) >= 2**63):
        raise InputTypeError(
            f"A model takes booleans, 64-bit whole numbers and reals, with none missing, not {value!r:.60}."
        )
    if kind == "f" and np.isnan(array).any():
        where = f" at index {tuple(np.argwhere(np.isnan(array))[0].tolist())}" * bool(array.ndim)
        raise InputError(
            f"The data has NaN{where}. Fill it in first, for example with np.nan_to_num or fillna."
        )
    return array.astype({"b": np.bool_, "f": np.float64}.get(kind, np.int64))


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
    while node.op == "view":
        views.append(node.data)
        node = node.args[0]

    def rearranged(array: np.ndarray) -> np.ndarray:
        for view in reversed(views):
            array = np.asarray(view(array))
        return array

    return node, rearranged
