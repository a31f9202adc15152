"""Data from outside as constants. What would lose its meaning as a plain array is refused."""

from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.nodes import Axis, Constant, Node, Placeholder, check_size


def constant(value: Any) -> Node:
    """A copy of numbers from outside, as bool, int64 or float64."""
    if hasattr(value, "toarray"):
        check_size(value.shape)
        value = value.toarray()
    array = numbers_in(value)
    return Node(Constant(array), (), array.shape, array.dtype.kind, pandas_axes(value))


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
    node = Node(Placeholder(), (), (), "f", pandas_axes(value))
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
    check_size(array.shape, is_data=True)
    kind = array.dtype.kind
    if kind == "U" and array.size:
        raise InputTypeError(
            f"A model takes numbers, and not text such as {str(array.flat[0])!r:.40}. Turn times into dates with "
            'pd.to_datetime. Compare other text first, as in m.constant(kinds == "small").'
        )
    if kind not in "biuf" or (kind == "u" and array.max(initial=0) >= 2**63):
        raise InputTypeError(
            f"A model takes booleans, 64-bit whole numbers and reals, with none missing, not {value!r:.60}."
        )
    if kind == "f" and np.isnan(array).any():
        place = np.argwhere(np.isnan(array))[0].tolist()
        where = f" at index {tuple(place)}" * bool(array.ndim)
        if hasattr(value, "iloc"):
            where += (
                f", labelled {', '.join(str(axis[at]) for axis, at in zip(value.axes, place, strict=True))}"
            )
        raise InputError(
            f"The data has NaN{where}. Fill it in first, for example with np.nan_to_num or fillna."
        )
    return array.astype({"b": np.bool_, "f": np.float64}.get(kind, np.int64))
