"""Cuts a file's rows into windows, none of which spans two recordings."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from metanneal.errors import InputError, listed, plural
from metanneal.learning.categories import category_name
from metanneal.learning.dependence import Dependence, dependence_of, may_name_subjects
from metanneal.learning.limits import MAX_CELLS, check_limit
from metanneal.learning.tables.sheet import Sheet
from metanneal.learning.tables.splitting import possible_splits, time_order
from metanneal.learning.windows.overlaps import dependence_of_windows, overlaps_of

_LONGEST_STEP = 3
"""Of a clock, in its usual steps. After a longer one, a new recording begins."""
_RISING_SHARE = 0.98
_BLOCK_COUNTS = range(3, 51)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d:\d\d(\.\d+)?")


@attrs.frozen(eq=False)
class LogWindows:
    """Windows that know their channels' names and their places in the log. It serves as an array."""

    values: np.ndarray
    channels: list[str]
    hop: int
    firsts: np.ndarray
    """Each window's first row."""

    @property
    def lasts(self) -> np.ndarray:
        return self.firsts + self.values.shape[1] - 1

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, windows: Any) -> "LogWindows":
        return attrs.evolve(self, values=self.values[windows], firsts=self.firsts[windows])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.values, dtype)


@attrs.frozen(eq=False)
class Log:
    """A file to train on in windows."""

    sheet: Sheet
    channels: Any
    starts: dict[str, np.ndarray]
    """From `recording_starts`."""
    splits: dict[str, np.ndarray]
    """From `given_splits`, for every row."""
    has_classes: bool

    def windows(self, y: Any, is_labelled: np.ndarray, window: int, hop: int) -> LogWindows:
        """A window's target is that of its last row. It spans no change of class."""
        breaks = dict(self.starts)
        if "groups" in self.splits:
            breaks["--group"] = _changes_of(self.splits["groups"])
        if "times" in self.splits:
            breaks["--time"] = _clock_breaks(self.splits["times"])
        if self.has_classes:
            breaks[y.name] = _changes_of(pd.factorize(y)[0])
        windows = cut(self.sheet, self.channels, breaks, window, hop)
        if not is_labelled[windows.lasts].any():
            raise InputError("No window ends at a row with a target. Check --window and --hop.")
        return windows[is_labelled[windows.lasts]]

    def dependence(self, windows: LogWindows, targets: Any, independent: bool) -> Dependence:
        """What the user said; or else the subjects, if a column names some; or else the windows' overlaps."""
        lasts = windows.lasts
        if not (self.splits or independent):
            labels = possible_splits(self.sheet, lasts, self.starts)["labels"]
            found = dependence_of(
                self.channels.iloc[lasts],
                targets.to_numpy(),
                self.has_classes,
                labels=labels,
                subjects=self._blocks(lasts),
                with_copies=False,
            )
            if found.groups is not None and self.starts.keys() & found.columns:
                return found
        given = {role: values[lasts] for role, values in self.splits.items()}
        groups = False if independent else given.get("groups")
        return dependence_of_windows(overlaps_of(windows), targets, groups, given.get("times"))

    def _blocks(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Columns that divide the log into a few long blocks. Whatever their names, they may well name subjects."""
        found = {}
        for name in self.starts:
            codes = pd.factorize(self.sheet.columns[name].labels()[0][rows])[0]
            if codes.max() + 1 in _BLOCK_COUNTS and _is_in_blocks(codes):
                found[name] = codes
        return found


def _changes_of(values: np.ndarray) -> np.ndarray:
    """For each row, whether it differs from the one before."""
    return np.append(False, values[1:] != values[:-1])


def recording_starts(sheet: Sheet, names: Iterable[str], window: int) -> dict[str, np.ndarray]:
    """For each column that labels long runs of rows or counts time, the rows at which it shows a new recording."""
    clocks, labels = _clocks_and_labels(sheet, names, window)
    _note_cuts(sheet, clocks, labels, " Those columns are no channels (--keep makes one a channel).")
    return clocks | labels


def gaps_in_signal(
    sheet: Sheet, names: Iterable[str], window: int, classes: Iterable[Any]
) -> dict[str, np.ndarray]:
    """Like `recording_starts`, but only where a device too would start afresh. It cannot see a class change."""
    clocks, labels = _clocks_and_labels(sheet, names, window)
    known = set(map(category_name, classes))

    def names_recordings(name: str) -> bool:
        column = sheet.columns[name]
        if known.intersection(column.labels()[1]) and not column.holds_numbers:
            return False
        return may_name_subjects(name) or (not column.holds_numbers and _is_in_blocks(column.labels()[0]))

    labels = {name: rows for name, rows in labels.items() if names_recordings(name)}
    _note_cuts(sheet, clocks, labels, "")
    return clocks | labels


def _clocks_and_labels(
    sheet: Sheet, names: Iterable[str], window: int
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    clocks, labels = {}, {}
    for name in names:
        column = sheet.columns[name]
        if not column.holds_numbers and (seconds := _seconds(sheet, name)) is not None:
            clocks[name] = _clock_breaks(seconds)
            continue
        values = column.rough_numbers() if column.holds_numbers else column.labels()[0]
        values = np.nan_to_num(values, nan=np.inf)
        runs = 1 + np.count_nonzero(_changes_of(values))
        # A coarse clock stands still for a few rows.
        is_clock = column.holds_numbers and np.sum(values[1:] > values[:-1]) > _RISING_SHARE * (runs - 1) > 1
        is_label = not column.holds_numbers or may_name_subjects(name)
        is_numbered = (values == values.round()).all() and len(np.unique(values)) == runs
        is_long = runs * window <= len(values) * (1 if is_clock and not is_label else 2)
        if runs > 1 and is_long and (is_label or is_numbered):
            labels[name] = _changes_of(values)
        elif is_clock:
            clocks[name] = _clock_breaks(column.rough_numbers())
    return clocks, labels


def _note_cuts(sheet: Sheet, clocks: Iterable[str], labels: Iterable[str], ending: str) -> None:
    kinds = ("a jump in time in", list(clocks)), ("a change in", list(labels))
    if cuts := [f"{kind} {listed(names)}" for kind, names in kinds if names]:
        sheet.notes.append(f"No window spans {', or '.join(cuts)}.{ending}")


def _is_in_blocks(codes: np.ndarray) -> bool:
    """Whether no value comes back once it has ended."""
    return int(_changes_of(codes).sum()) < len(np.unique(codes))


def _seconds(sheet: Sheet, name: str) -> np.ndarray | None:
    """Of a column of times of day or of dates, or None for any other."""
    codes, texts = sheet.columns[name].labels()
    if len(texts) and all(map(_TIME_OF_DAY.fullmatch, texts)):
        return np.append(pd.to_timedelta(texts, errors="coerce").total_seconds(), np.nan)[codes]
    with suppress(InputError):
        return time_order(sheet, name) if sheet.columns[name].holds_dates else None
    return None


def _clock_breaks(times: np.ndarray) -> np.ndarray:
    steps = np.diff(times, prepend=times[0])
    return (steps < 0) | (steps > _LONGEST_STEP * (np.median(steps[steps > 0]) if (steps > 0).any() else 0))


def cut(sheet: Sheet, X: Any, starts: Mapping[str, np.ndarray], window: int, hop: int) -> LogWindows:
    """`X` has the channels. A row that lacks a value is in no window."""
    values = X.to_numpy(float)
    is_whole, is_start = (
        np.isfinite(values).all(axis=1),
        np.any([np.arange(len(X)) == 0, *starts.values()], axis=0),
    )
    begins = np.flatnonzero(is_start | _changes_of(is_whole))
    ends = np.append(begins[1:], len(X))
    stretches = [(begin, end) for begin, end in zip(begins, ends, strict=True) if is_whole[begin]]
    firsts = np.concatenate(
        [np.zeros(0, int), *(np.arange(begin, end - window + 1, hop) for begin, end in stretches)]
    )
    if not len(firsts):
        longest = max((end - begin for begin, end in stretches), default=0)
        causes = {repr(name): rows.sum() for name, rows in starts.items()}
        causes["missing values"] = np.count_nonzero(_changes_of(is_whole))
        most = max(causes, key=causes.__getitem__)
        mend = f"Most breaks come from {most}. Remove those" if causes[most] else "Use a longer log"
        raise InputError(
            f"No window of {window:,} rows fits: the longest unbroken stretch has {longest:,}. "
            f"{mend}, or fit with a shorter --window."
        )
    check_limit(len(firsts) * window * X.shape[1], MAX_CELLS, "samples in all windows", "Use a longer --hop.")
    if gaps := int((~is_whole).sum()):
        sheet.notes.append(f"No window has the {plural(gaps, 'row')} with a missing value.")
    return LogWindows(values[firsts[:, None] + np.arange(window)], list(X.columns), hop, firsts)
