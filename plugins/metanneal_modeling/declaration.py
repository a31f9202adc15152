"""Takes the labels out of a variable's shape, and puts the data that comes with it in their order."""

from collections.abc import Sequence
from typing import Any

import attrs

from metanneal_modeling.labels.alignment import order_for
from metanneal_modeling.labels.meaning import AxisLabels, Meaning, declared_index, is_pandas, positions_in
from metanneal_modeling.labels.values import conformed
from metanneal_modeling.variables import VariableKind


def with_plain_data(variable: VariableKind) -> VariableKind:
    is_words = isinstance(variable.shape, list | tuple) and any(
        isinstance(each, str) for each in variable.shape
    )
    given = variable.shape if isinstance(variable.shape, tuple | list) and not is_words else [variable.shape]
    indexes = [declared_index("an axis", each) for each in given]
    axes = tuple(None if each is None else AxisLabels(each) for each in indexes)
    meaning = Meaning(axes, variable.options).unless_empty()
    if meaning is None:
        return variable
    shape = tuple(size if index is None else len(index) for size, index in zip(given, indexes, strict=True))
    low, high = (conformed(each, meaning, shape, are_values=False) for each in (variable.low, variable.high))
    allowed = variable.allowed
    if allowed is not None and variable.options is not None:
        by_option = Meaning((*axes, AxisLabels(variable.options)))
        allowed = conformed(allowed, by_option, (*shape, len(variable.options)), are_values=False)
    elif allowed is not None:
        allowed = conformed(allowed, Meaning((*axes, None)), (*shape, 1), are_values=False)
    return attrs.evolve(variable, shape=shape, low=low, high=high, allowed=allowed, meaning=meaning)


def in_order_of(data: Any, expressions: Sequence[Any]) -> Any:
    """pandas data in the order of the first labelled axis that each of its own shares a label with."""
    if not is_pandas(data):
        return data
    meanings = [
        each.meaning for each in expressions if getattr(each, "meaning", None) and each.meaning.is_declared
    ]
    indexes = [axis.index for each in meanings for axis in each.axes if axis and axis.index is not None]
    indexes += [each.options for each in meanings if each.options is not None]
    for at, own in enumerate(data.axes):
        index = next((each for each in indexes if (positions_in(own.unique(), each) >= 0).any()), None)
        if index is not None and (order := order_for(AxisLabels(index), AxisLabels(own), True)) is not None:
            data = data.take(order, axis=at)
    return data
