"""A variable's value as people and programs keep it: with its labels, and so that a changed model can start from it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.labels.meaning import Meaning, is_pandas, text_of
from metanneal_modeling.labels.values import conformed, in_pandas
from metanneal_modeling.notation.expression import Expression, without_labels
from metanneal_modeling.values import checked_cells
from metanneal_modeling.variables import VariableKind

Record = dict[str, Any]
"""One variable's part of `Solution.to_dict`. Its values may still be arrays."""


class Plan(NamedTuple):
    state: np.ndarray
    given: tuple[tuple[Any, np.ndarray], ...] = ()
    """Operations whose results a plan made by hand dictates, each with that result."""


def as_json(value: Any) -> Any:
    """Dates become text, and so do infinite numbers."""
    if isinstance(value, np.ndarray):
        return value.tolist() if value.dtype.kind in "biu" else as_json(value.tolist())
    if isinstance(value, dict):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if (
        value is None
        or isinstance(value, bool | int | str)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def recorded(index: Any) -> list[Any] | None:
    return None if index is None else as_json(list(index))


def places_of(labels: Sequence[Any] | None, count: int, index: Any, size: int) -> np.ndarray:
    """Where each of `count` recorded labels is now, or -1. Where either side has no labels, it stays in its place."""
    if labels is None or index is None:
        return np.where(np.arange(count) < size, np.arange(count), -1)
    places = {str(label): at for at, label in enumerate(as_json(list(index)))}
    return np.array([places.get(str(label), -1) for label in labels], np.int64)


def plans_of(variable: VariableKind) -> "Plans":
    return (variable.plans_type or Plans)(variable)


class Plans:
    """For a variable whose value is its array of elements."""

    def __init__(self, variable: Any) -> None:
        self.variable = variable
        self.meaning: Meaning = variable.meaning or Meaning((None,) * len(variable.shape), is_declared=False)
        self.indexes = [axis and axis.index for axis in self.meaning.axes]

    def shown(self, plan: Plan) -> Any:
        answer = self.variable.answer_in(plan.state)
        return in_pandas(answer, self.meaning) if np.shape(answer) == self.variable.shape else answer

    def frame(self, handle: Any, solution: Any) -> Any:
        """A row for each element."""
        meaning = self.meaning._replace(axes=self.meaning.axes or (None,), is_declared=True)
        values = in_pandas(np.atleast_1d(self.variable.value_in(solution.result.state)), meaning)
        return (values.stack() if values.ndim == 2 else values).rename(self.variable.name).reset_index()

    def record(self, plan: Plan) -> Record:
        values, options = self.variable.value_in(plan.state), recorded(self.meaning.options)
        return {"axes": list(map(recorded, self.indexes)), "options": options, "values": values}

    def record_of(self, value: Any) -> Record | None:
        """For a value as users write it, if it may have other elements than the variable. Otherwise None."""
        if (
            not is_pandas(value)
            or value.ndim != len(self.indexes)
            or any(each is None for each in self.indexes)
        ):
            return None
        axes, cells = list(map(recorded, value.axes)), value.to_numpy()
        pairs = zip(axes, self.indexes, strict=True)
        if any((places_of(labels, 0, index, 0) < 0).all() for labels, index in pairs):
            return None
        is_given, values = ~value.isna().to_numpy(), np.full(cells.shape, np.nan)
        values[is_given] = conformed(
            cells[is_given], self.meaning._replace(axes=(None,)), (int(is_given.sum()),)
        )
        return {"axes": axes, "options": None, "values": values}

    def known(self, record: Record) -> np.ndarray:
        """The elements' values, with NaN where the record has none."""
        variable, values = self.variable, np.asarray(record["values"], float)
        if values.ndim != len(variable.shape):
            raise InputError(
                f"The plan has {variable.name} with the shape {values.shape}, where the model has {variable.shape}. "
                "Give the new variable another name."
            )
        if record["options"] is not None and self.meaning.options is not None:
            values = places_of(record["options"], 0, self.meaning.options, 0)[values.astype(int)]
            values = np.where(values < 0, np.nan, values)
        known = np.full(variable.shape, np.nan)
        places = list(map(places_of, record["axes"], values.shape, self.indexes, variable.shape))
        known[np.ix_(*(each[each >= 0] for each in places))] = values[np.ix_(*(each >= 0 for each in places))]
        return known

    def place(self, state: np.ndarray, record: Record, guide: Any) -> None:
        """Overwrite the variable's cells, which hold valid values, with as much of the record as still fits."""
        variable, drawn = self.variable, state[self.variable.cells]
        (low, high), known = variable.flat_bounds(), self.known(record).ravel()
        known = (
            known.clip(low, high)
            if variable.is_quantity
            else np.where((low <= known) & (known <= high), known, np.nan)
        )
        known = known if variable.is_real else np.rint(known)
        if variable.allowed is not None:
            known[~variable.allowed[np.arange(variable.size), np.nan_to_num(known).astype(int)]] = np.nan
        if variable.is_independent:
            drawn[:] = np.where(np.isnan(known), drawn, known)
        elif not np.isnan(known).any():
            drawn[:] = checked_cells(variable, "start", known)

    def cells_for(self, value: Any) -> np.ndarray:
        """For a whole value as users write it."""
        variable = self.variable
        return checked_cells(
            variable, "start", variable.cells_for(conformed(value, variable.meaning, variable.shape))
        )

    def write(self, plan: Plan, record: Record | None, value: Any) -> tuple[Plan, np.ndarray]:
        """Put in exactly a record, or else a value. Also return by how much each element fails to be as given."""
        cells = (
            self.cells_for(value)
            if record is None
            else checked_cells(self.variable, "The plan", self.whole(record))
        )
        plan.state[self.variable.cells] = cells
        return plan, np.zeros(0)

    def whole(self, record: Record, picked: Any = np.asarray) -> np.ndarray:
        known = self.known(record)
        if len(missing := picked(np.arange(known.size).reshape(known.shape))[np.isnan(picked(known))]):
            element = ", ".join(
                map(text_of, self.meaning.describe(np.unravel_index(missing[0], known.shape)))
            )
            raise InputError(f"The plan has no value for {self.variable.name}[{element}]. Add it.")
        return picked(known)

    def changes(self, handle: Any, record: Record) -> Any:
        known = self.known(record)
        before = np.nan_to_num(known).astype(handle.dtype if not (known % 1 > 0).any() else float)
        differs = (without_labels(handle) != before) & ~np.isnan(known)
        return Expression(differs.node, handle._owner, self.meaning._replace(options=None, time=None))

    def absences(
        self, handle: Any, plan: Plan, slopes: dict[Node, np.ndarray]
    ) -> Iterator[tuple[Any, Iterator[np.ndarray]]]:
        """What is left out, each with states that have it in, the most promising first. Here, bits that would pay."""
        variable = self.variable
        if variable.is_binary and variable.is_independent and handle.node in slopes:
            for element in np.flatnonzero((slopes[handle.node] < 0) & (plan.state[variable.cells] == 0)):
                labels = self.meaning.describe(np.unravel_index(element, variable.shape))
                yield (
                    labels[0] if len(labels) == 1 else tuple(labels),
                    _with_bit(plan.state, variable.first + element),
                )


def _with_bit(state: np.ndarray, cell: int) -> Iterator[np.ndarray]:
    yield np.where(np.arange(len(state)) == cell, 1, state)
