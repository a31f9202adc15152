"""Turns the labelled data and the dates of a schedule into positions and minutes."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.agreement import check_read_by_position
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.expressions.nodes import check_size
from metanneal_modeling.kinds.matrices import is_stack
from metanneal_modeling.labels import times
from metanneal_modeling.labels.alignment import Operand, is_plain, operand_of, order_for
from metanneal_modeling.labels.meaning import AxisLabels, Meaning, Time, is_pandas, known_positions
from metanneal_modeling.labels.values import as_amounts, as_minutes
from metanneal_modeling.notation.expression import Expression, owner_of


class Names(NamedTuple):
    """Each is a pandas index, or None."""

    tasks: Any = None
    machines: Any = None
    resources: Any = None
    time: Time | None = None

    @property
    def meaning(self) -> Meaning | None:
        return Meaning(
            (None if self.tasks is None else AxisLabels(self.tasks),), None, self.time
        ).unless_empty()


def in_numbers(given: dict[str, Any]) -> tuple[dict[str, Any], Names]:
    """The arguments of `m.schedule`, and what their positions stand for."""
    tasks, release = _task_labels(given), given["release"]
    if tasks is None and all(_is_numbers(each) for each in given.values()):
        return given, Names()
    origin = None if is_plain(release) else times.first_moment([np.asarray(release)])
    converter = _Converter(tasks, origin and origin.floor("min"))
    plain = {
        name: converter.by_task(name, given[name]) for name in ("durations", "release", "pausable", "present")
    }
    plain["machines"], machines = converter.options(given["machines"])
    plain["needs"], plain["capacity"], resources = converter.resources(given["needs"], given["capacity"])
    plain["setups"], plain["families"] = converter.setups(given["setups"], given["families"], machines)
    plain["closed"], plain["precedences"] = (
        converter.closed(given["closed"], machines),
        converter.pairs(given["precedences"]),
    )
    plain |= {
        name: converter.by_pair(name, given[name], given["precedences"]) for name in ("lags", "max_lags")
    }
    times.check_one_unit(converter.kinds, plain)
    return plain, Names(
        tasks, machines, resources, Time(converter.origin) if any(converter.kinds.values()) else None
    )


def _is_numbers(value: Any) -> bool:
    if isinstance(value, Mapping) or hasattr(value, "meaning"):
        return not isinstance(value, Mapping) and not (value.meaning and value.meaning.is_declared)
    return is_plain(value.to_numpy() if is_pandas(value) else value)


def _is_by_time(value: Any) -> bool:
    return is_pandas(value) and value.index.dtype.kind in "mM"


def _task_labels(given: dict[str, Any]) -> Any:
    """Those of a variable, or else of the durations unless they just count from 0."""
    for meaning in (
        getattr(given[name], "meaning", None) for name in ("durations", "machines", "present", "needs")
    ):
        if (
            meaning
            and meaning.is_declared
            and meaning.axes
            and (axis := meaning.axes[0])
            and axis.source is None
        ):
            return axis.index
    index = given["durations"].index if is_pandas(given["durations"]) else None
    return (
        None
        if index is None or not index.is_unique or np.array_equal(index, np.arange(len(index)))
        else index
    )


class _Converter:
    def __init__(self, tasks: Any, origin: Any) -> None:
        self.tasks, self.origin = tasks, origin
        self.kinds: dict[str, Time | None] = {}
        """For each argument that is a time, whether it is one of pandas's."""

    def _in_order(self, operand: Operand, index: Any, at: int = 0) -> Operand:
        own = operand.meaning.axes[at] if operand.meaning.axes else None
        order = order_for(AxisLabels(index), own, operand.is_data) if own and index is not None else None
        return operand if order is None else operand.taken(at, order, AxisLabels(index))

    def _minutes(self, name: str, array: np.ndarray, missing: float = math.nan) -> np.ndarray:
        self.kinds[name] = times.DURATION if times.kind_of(array) else None
        return times.minutes_in(array, self.origin, missing) if self.kinds[name] else array

    def by_task(self, name: str, given: Any) -> Any:
        if given is None:
            return None
        operand = as_amounts(self._in_order(operand_of(given), self.tasks))
        if name == "release" and isinstance(operand.value, np.ndarray):
            return self._minutes(name, operand.value, 0)
        operand = as_minutes(operand, self.origin)
        if name in ("durations", "release"):
            self.kinds[name] = operand.meaning.time
        node = operand.node()
        return node.data if node.is_constant else Expression(node, owner_of(given))

    def options(self, given: Any) -> tuple[Any, Any]:
        """Positions for each task, and the labels that they stand for if they are not numbers."""
        if given is None:
            return None, None
        operand = self._in_order(operand_of(given), self.tasks)
        if isinstance(operand.value, np.ndarray) and not is_plain(operand.value):
            import pandas as pd

            positions, labels = pd.factorize(operand.value.ravel())
            if (positions < 0).any():
                raise InputError("A task has no machine or family. Give one that needs none its own.")
            return positions.reshape(operand.value.shape), pd.Index(labels)
        node = operand.node()
        return node.data if node.is_constant else Expression(node, owner_of(given)), operand.meaning.options

    def resources(self, needs: Any, capacity: Any) -> tuple[Any, Any, Any]:
        axes = operand_of(needs).meaning.axes if needs is not None else ()
        resources = axes[1].index if len(axes) == 2 and axes[1] else None
        is_over_time = _is_by_time(capacity)
        if is_over_time and capacity.ndim == 1:
            capacity = [self._row(capacity)]
        elif resources is not None and (isinstance(capacity, Mapping) or is_pandas(capacity)):
            import pandas as pd

            rows = dict(capacity.items() if is_over_time or np.ndim(capacity) < 2 else capacity.iterrows())
            order_for(AxisLabels(resources), AxisLabels(pd.Index(list(rows))), True)
            entries = list(rows.values())
            capacity = [
                self._row(entries[at])
                for at in known_positions(pd.Index(list(rows)), resources, "the capacities")
            ]
        elif is_over_time:
            capacity = [self._row(column) for _, column in capacity.items()]
        elif isinstance(capacity, list | tuple) and any(map(_is_by_time, capacity)):
            capacity = list(map(self._row, capacity))
        return self.by_task("needs", needs), capacity, resources

    def _row(self, levels: Any) -> Any:
        """A Series by time gives the capacity from each time on, and the first also holds before."""
        if not _is_by_time(levels):
            return np.asarray(levels)
        levels = levels.sort_index()
        minutes = self._minutes("capacity", np.asarray(levels.index)).clip(0)
        if minutes.dtype.kind != "i":
            raise InputError("A capacity changes only at whole minutes. Round its index.")
        check_size([minutes[-1] + 1])
        return levels.to_numpy()[
            np.maximum(np.searchsorted(minutes, np.arange(minutes[-1] + 1), "right") - 1, 0)
        ]

    def setups(self, setups: Any, families: Any, machines: Any) -> tuple[Any, Any]:
        positions, labels = self.options(families)
        if setups is None or (isinstance(setups, Mapping) and not setups):
            return None, positions
        if isinstance(setups, Mapping):
            import pandas as pd

            if machines is None:
                raise InputError(
                    "setups can be a dict only where the machines have labels. Give a list instead."
                )
            known_positions(machines, list(setups), "the machines")
            tables = self._tables(setups.values(), families, labels)
            return [
                tables[at] if at >= 0 else 0 * tables[0]
                for at in pd.Index(list(setups)).get_indexer(machines)
            ], positions
        if is_stack(setups):
            return self._tables(setups, families, labels), positions
        return self._table(setups, families, labels), positions

    def _tables(self, given: Any, families: Any, labels: Any) -> list[np.ndarray]:
        tables, kinds = [], []
        for each in given:
            tables.append(self._table(each, families, labels))
            kinds.append(self.kinds["setups"])
        self.kinds["setups"] = times.one_unit_of("setups", tables, kinds)
        return tables

    def _table(self, given: Any, families: Any, labels: Any) -> np.ndarray:
        if labels is not None and not is_pandas(given):
            raise InputError(
                "The families have labels, so setups must be a DataFrame with those as rows and columns, "
                "or a dict from machines to such."
            )
        operand, index = operand_of(given), self.tasks if families is None else labels
        if families is not None and labels is None and is_pandas(given):
            import pandas as pd

            index = pd.RangeIndex(np.max(families) + 1)
        for at in range(len(operand.meaning.axes)):
            operand = self._in_order(operand, index, at)
        value = operand.value
        return self._minutes("setups", value if isinstance(value, np.ndarray) else value.data)

    def closed(self, given: Any, machines: Any) -> Any:
        rows = np.asarray([] if given is None else given, object)
        if rows.shape[1:] != (3,):
            return given
        numbers = rows[:, 0] if machines is None else known_positions(machines, rows[:, 0], "the machines")
        periods = self._minutes("closed", rows[:, 1:], math.inf)
        return np.column_stack([numbers_in(numbers), numbers_in(periods)]).astype(float)

    def pairs(self, given: Any) -> Any:
        rows = np.asarray([] if given is None else given, object)
        if self.tasks is None or rows.shape[1:2] != (2,):
            return given
        if (
            self.tasks.dtype.kind not in "iu"
            and rows.ndim == 2
            and all(isinstance(each, int | np.integer) for each in rows.flat)
        ):
            return given
        labels = [label for row in (given.to_numpy() if is_pandas(given) else given) for label in row]
        positions = known_positions(self.tasks, labels, "the tasks").reshape(-1, 2)
        if self.tasks.dtype.kind in "iu" and max(labels, default=0) < len(self.tasks):
            check_read_by_position(self.tasks, np.array(labels, np.int64))
        return positions

    def by_pair(self, name: str, given: Any, precedences: Any) -> Any:
        if given is None or owner_of(given):
            return given
        value = self._in_order(operand_of(given), precedences.index if is_pandas(precedences) else None).value
        return self._minutes(
            name,
            value if isinstance(value, np.ndarray) else value.data,
            math.inf if name == "max_lags" else 0,
        )
