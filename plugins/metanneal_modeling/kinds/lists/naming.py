"""Turns labelled data into the numbers that lists work with, and gives their results labels.

Labelled items are numbered from 0 in their order. Reloads follow, and then depots as they are first named.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.kinds.matrices import is_stack
from metanneal_modeling.labels import times
from metanneal_modeling.labels.alignment import is_plain, operand_of, order_for
from metanneal_modeling.labels.meaning import AxisLabels, Meaning, Time, is_pandas, listed, positions_in
from metanneal_modeling.labels.selection import positions_without_labels
from metanneal_modeling.labels.values import as_amounts, as_minutes, conformed
from metanneal_modeling.notation.expression import Expression, owner_of


def with_places(items: Any, others: list[Any]) -> Any:
    import pandas as pd

    return items.to_flat_index().append(pd.Index(others, tupleize_cols=False)) if others else items


class Naming:
    def __init__(self, items: Any, lists: Any, reloads: list[Any], count: int) -> None:
        self.items, self.lists, self.others, self.count = items, lists, list(reloads), count

    @property
    def places(self) -> Any:
        return None if self.items is None else with_places(self.items, self.others)

    def of_items(self, values: Expression, options: Any = None, time: Time | None = None) -> Expression:
        return self.along(self.items, values, options, time)

    def of_lists(self, values: Expression, options: Any = None, time: Time | None = None) -> Expression:
        return self.along(self.lists, values, options, time)

    def along(
        self, index: Any, values: Expression, options: Any = None, time: Time | None = None
    ) -> Expression:
        axes = None if index is None else AxisLabels(index[: len(values)]), *[None] * (values.ndim - 1)
        return Expression(values.node, owner_of(values), Meaning(axes, options, time))

    def for_each_list(self, given: Any) -> Any:
        """Data of any type, in the lists' order."""
        if isinstance(given, Mapping) and self.lists is not None:
            import pandas as pd

            given = pd.Series(given)
        if self.lists is None or not is_pandas(given):
            return given
        positions = order_for(AxisLabels(self.lists), AxisLabels(given.index), True)
        return (given if positions is None else given.iloc[positions]).to_numpy()

    def rows_by_list(self, given: Any) -> Any:
        """A table with a row for each list, or a dict of such rows, in the lists' order."""
        rows = self.for_each_list(given)
        return list(rows) if isinstance(given, Mapping) and self.lists is not None else rows

    def breaks_by_list(self, given: Any) -> Any:
        """A table whose index names lists, or a dict from those to rows, becomes as many rows for each list."""
        if self.lists is None or not (isinstance(given, Mapping) or is_pandas(given)):
            return given
        import pandas as pd

        if not isinstance(given, Mapping):
            if isinstance(given.index, pd.RangeIndex) or (positions_in(self.lists, given.index) < 0).all():
                return given
            given = {label: given.loc[[label]] for label in given.index.unique()}
        tables = [np.asarray(each, object) for each in given.values()]
        if any(each.size and each.shape[-1:] != (3,) for each in tables):
            raise InputError("A break is a row of earliest start, latest start and duration.")
        tables = [each.reshape(-1, 3) for each in tables]
        if not (most := max(map(len, tables), default=0)):
            return None
        earliest, latest, length = max(tables, key=len)[0]
        rows = np.tile(np.array([earliest, latest, 0 * length], object), (len(tables), most, 1))
        for own, table in zip(rows, tables, strict=True):
            own[: len(table)] = table
        return rows[self.for_each_list(dict(zip(given, range(len(rows)), strict=True)))].tolist()

    def numbers_of(self, what: str, depots: Any) -> Any:
        depots = self.for_each_list(depots)
        if self.items is None or depots is None:
            return depots
        labels = [depots] if isinstance(depots, tuple) or not np.ndim(depots) else list(depots)
        if (is_item := positions_in(self.items, labels) >= 0).any():
            raise InputError(
                f"The {what} {listed([labels[is_item.argmax()]])} is also an item, so a list would visit it like any "
                "other. Leave it out of the items, as with items.drop(depot)."
            )
        self.others += [each for each in dict.fromkeys(labels) if each not in self.others]
        return len(self.items) + np.array(list(map(self.others.index, labels)))

    def by_place(self, given: Any, default: float, origin: Any = None) -> tuple[Any, Time | None]:
        """Values with a row for each item and depot, in minutes if they are times. A depot may go without."""
        if given is None or (self.items is None and is_plain(given)):
            return given, None
        operand = as_amounts(operand_of(given))
        kind = None if isinstance(operand.value, Node) else times.kind_of(operand.value)
        if self.items is None and not kind:
            plain = given if is_pandas(given) else Expression(operand.value, owner_of(given))
            return plain, operand.meaning.time
        time, rows = operand.meaning.time, None
        if self.items is not None and operand.value.shape:
            rows = self._rows(operand.meaning.axes[0], operand.value.shape[0], operand.is_data)
            operand = operand.taken(0, np.maximum(rows, 0), AxisLabels(self.places))
        if kind:
            time = Time(origin if kind == "M" else None)
            operand = operand._replace(
                value=times.minutes_in(operand.value, origin, default if origin else np.nan)
            )
        values: Any = Expression(
            as_minutes(operand, origin).node() if origin else operand.node(), owner_of(given)
        )
        if rows is not None and (rows < 0).any():
            values = np.where((rows < 0).reshape(-1, *[1] * (values.ndim - 1)), default, values)
        return values, time

    def _rows(self, axis: AxisLabels | None, length: int, is_data: bool) -> np.ndarray:
        """Each place's row in the data, or -1 for a depot that it lacks."""
        if axis:
            order_for(AxisLabels(self.items), axis._replace(source=None), is_data)
        if axis and axis.index is not None:
            return positions_in(axis.index, self.places)
        if length == len(self.items) and positions_without_labels(self.items, length) is None:
            return np.append(np.arange(length), np.full(len(self.others), -1))
        return positions_without_labels(self.places, length, has_own_order=False)

    def matrices(self, given: Any, profile: Any) -> tuple[Any, Any, Time | None]:
        """One matrix or several, each list's, and whether they are durations."""
        profile = self.for_each_list(profile)
        if isinstance(given, Mapping):
            import pandas as pd

            if profile is not None:
                profile = conformed(
                    np.asarray(profile), Meaning((None,), pd.Index(list(given))), (self.count,)
                )
            given = list(given.values())
        if self.items is None and is_plain(given):
            return given, profile, None
        if is_stack(given):
            matrices, kinds = zip(*map(self._matrix, given), strict=True)
            return list(matrices), profile, times.one_unit_of("the distances", matrices, kinds)
        matrix, kind = self._matrix(given)
        return matrix, profile, kind

    def _matrix(self, given: Any) -> tuple[Any, Time | None]:
        if owner_of(given) or np.ndim(given) != 2:
            return given, None
        meaning = getattr(given, "meaning", None)
        array = given.node.data if hasattr(given, "node") else np.asarray(given)
        axes = (
            list(map(AxisLabels, given.axes)) if is_pandas(given) else meaning.axes if meaning else [None] * 2
        )
        for at, axis in enumerate(axes if self.items is not None else ()):
            if axis:
                order = order_for(AxisLabels(self.places), axis._replace(source=None), True)
            else:
                order = positions_without_labels(self.places, array.shape[at], has_own_order=not self.others)
            array = array if order is None else array.take(order, at)
        if times.kind_of(array):
            return times.minutes_in(array, None), times.DURATION
        return given if self.items is None else array, meaning and meaning.time
