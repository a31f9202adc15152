"""Tells a log, whose rows resemble those just before them, from independent rows that may merely be sorted."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from metanneal.learning.dependence.columns import measurements, ranks

_FEWEST_ROWS = 60
_FEWEST_LEVELS, _FEWEST_TURNS = 20, 0.1
"""A sensor has many values and often changes direction. A key to sort by, a grid or a drawn curve does not."""
_PERIODS = 10
_TIMESTAMP = re.compile(
    r"(.*[ _])?(time_?stamp|ts|date_?time|date|epoch|unix_?time|millis|micros|uptime)([ _(\[].*)?"
)
_ELAPSED = re.compile(r"(t|time|clock|elapsed|ticks?|sec(ond)?s?|ms|minutes?|sample|frame)([ _(\[].*)?")
_EPOCH_SECONDS = 1e9


def numeric_clocks(columns: Mapping[str, np.ndarray]) -> Iterator[tuple[str, bool]]:
    """The columns that count time, and for each whether it is a timestamp, which no model has use for."""
    for name, values in columns.items():
        is_stamp, is_elapsed = (bool(each.fullmatch(name.lower())) for each in (_TIMESTAMP, _ELAPSED))
        if (is_stamp or is_elapsed) and values.dtype.kind == "f":
            is_epoch = values.min() > _EPOCH_SECONDS
            if is_epoch or (is_sorted(values) and len(np.unique(values)) > _FEWEST_LEVELS):
                yield name, bool(is_stamp or is_epoch)


def is_sorted(times: np.ndarray) -> bool:
    """Either way, and apart from a few steps such as where files were joined."""
    steps = np.diff(times)
    return min((steps > 0).sum(), (steps < 0).sum()) <= 0.02 * np.count_nonzero(steps)


class Series:
    """A table's rows in one order. `target` holds class numbers, or the ranks of a regression's target."""

    def __init__(
        self, columns: Mapping[str, np.ndarray], target: np.ndarray, order: np.ndarray | slice = slice(None)
    ) -> None:
        self._columns, self._order, self._target = columns, order, target[order]
        self._has_classes = target.dtype.kind == "i"
        self._classes = self._target if self._has_classes else np.zeros(len(target), int)
        self._far = max(len(target) // 25, 8)

    def moves_slowly(self) -> bool:
        """Whether the target and the sensors both change far less from row to row than over many rows.

        That holds of no sorted table: there, rows that are a little apart differ as much as neighbours do.
        """
        if len(self._target) < _FEWEST_ROWS or (target := self._target_change()) > 0.8:
            return False
        changes = [self._change(values, classes) for values, classes in self._sensors()]
        return bool(changes) and (min(changes) < 0.1 or max(float(np.median(changes)), target) < 0.3)

    def has_long_episodes(self) -> bool:
        """Whether classes come and go in long runs, which a clock among the features would give away."""
        is_possible = self._has_classes and len(self._target) >= _FEWEST_ROWS
        return is_possible and not self._is_sorted_by_class() and self._target_change() < 0.3

    def varies_with_time(self) -> bool:
        """Whether the target, a sensor or the relation between them depends on time at all."""
        if len(self._target) < _FEWEST_ROWS:
            return False
        if not self._has_classes:
            series = [self._target]
        elif self._is_sorted_by_class():
            series = []
        else:
            series = [
                1.0 * (self._target == each) for each in np.argsort(-np.bincount(self._target))[:_PERIODS]
            ]
        for values, classes in self._sensors():
            sizes = np.bincount(classes)
            series.append(values - (np.bincount(classes, values) / np.maximum(sizes, 1))[classes])
            series += [] if self._has_classes else [values * self._target]
        return any(map(_depends_on_position, series))

    def _is_sorted_by_class(self) -> bool:
        return int(np.count_nonzero(np.diff(self._target))) < len(np.unique(self._target))

    def _target_change(self) -> float:
        if not self._has_classes:
            return self._change(self._target, self._classes)
        near, far = ((self._target[lag:] != self._target[:-lag]).mean() for lag in (1, self._far))
        # Classes may take turns with just that period.
        return float(near / (max(far, (self._target[3:] != self._target[:-3]).mean()) or np.inf))

    def _sensors(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each one's ranks and their classes, class by class, so that a change of class is not a change in time."""
        by_class = np.argsort(self._classes, kind="stable")
        for values in measurements(self._columns.values()):
            values = values[self._order]
            if (
                _fluctuates(values)
                and _fluctuates(values[by_class])
                and len(np.unique(values)) >= _FEWEST_LEVELS
            ):
                yield ranks(values[by_class]), self._classes[by_class]

    def _change(self, values: np.ndarray, classes: np.ndarray) -> float:
        """The variogram at one row over that at many rows: 1 for independent rows, and near 0 for a slow signal."""

        def at(lag: int) -> float:
            squares = np.square(values[lag:] - values[:-lag])[classes[lag:] == classes[:-lag]]
            return float(squares.mean()) if len(squares) > _FEWEST_LEVELS else 0.0

        far = np.mean([at(lag) for lag in (self._far, self._far * 2 // 3 + 1, self._far // 2 + 1)])
        return float(at(1) / far) if far else 1.0


def _fluctuates(values: np.ndarray) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    rises = steps[steps != 0] > 0
    return int(np.count_nonzero(rises[1:] != rises[:-1])) > _FEWEST_TURNS * len(rises)


def _depends_on_position(values: np.ndarray) -> bool:
    """By the correlation of neighbours, or the differences of periods. Chance passes either once in a million."""
    rows, values = len(values), values - values.mean()
    if not (total := values @ values):
        return False
    periods = np.arange(rows) * _PERIODS // rows
    between = (np.bincount(periods, values) ** 2 / np.bincount(periods)).sum() / total
    return values[1:] @ values[:-1] / total > max(0.2, 5 / np.sqrt(rows)) or between > max(0.05, 45 / rows)
