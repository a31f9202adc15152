"""From a file's columns to features, a target and a task, with an account of what was understood."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from metanneal.errors import InputError, MissingFileError, listed, plural, suggest
from metanneal.learning.datasets import DATASETS, is_built_in, load_dataset
from metanneal.learning.dependence import Dependence, dependence_of
from metanneal.learning.encoding import Categorical, Numeric
from metanneal.learning.markers import marker_notes, markers_in, spelt_markers
from metanneal.learning.tables.features import features_from
from metanneal.learning.tables.identifiers import is_identifier
from metanneal.learning.tables.logs import Log, recording_starts
from metanneal.learning.tables.reading import Reading
from metanneal.learning.tables.sheet import Sheet, naming
from metanneal.learning.tables.spelling import numbers_among
from metanneal.learning.tables.splitting import given_splits, possible_splits
from metanneal.learning.tables.target import read_target
from metanneal.learning.targets import target_markers, task_of


@attrs.frozen(eq=False)
class Dataset:
    X: Any
    """Its `attrs` hold the columns' markers, whose cells are already missing, and their units."""
    y: Any
    task: str
    notes: list[str]
    """Sentences on what was understood, for the user to check."""
    dependence: Dependence = attrs.field(factory=Dependence)


class _Shared(dict[str, Any]):
    """pandas copies a frame's `attrs` whenever a column is read, which takes quadratic time in a wide table."""

    def __deepcopy__(self, memo: Any) -> "_Shared":
        return self


def read_dataset(
    source: str,
    reading: Reading,
    target: str | None = None,
    task: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    independent: bool = False,
    window: int | None = None,
    hop: int | None = None,
) -> Dataset:
    """`source` is a file, or the name of a built-in table."""
    path = Path(source)
    if independent and (group or time):
        raise InputError("--independent shuffles the rows. Pass it without --group and --time.")
    if hop and not window:
        raise InputError("--hop is the step from one window to the next. Pass --window too.")
    if is_built_in(source) and window:
        raise InputError(f"{source} is a table, and no log. Leave out --window.")
    if is_built_in(source):
        return _built_in(source, target, task, drop, group, time)
    if not path.exists() and not path.suffix:
        raise MissingFileError(f"There is no file or built-in table {source!r}. {suggest(source, DATASETS)}")
    with naming(path):
        sheet = Sheet(path, reading, [*filter(None, [target, group, time]), *drop])
        group, time = group and sheet.named(group, "--group"), time and sheet.named(time, "--time")
        others = [name for name in sheet.names if name not in (group, time)] or sheet.names
        target = others[-1] if target is None else sheet.named(target, "--target")
        if target in (group, time):
            raise InputError(
                f"{target!r} is the target, so it cannot also split the rows. Name another column."
            )
        dropped, kept, texts = (
            {sheet.named(name, option) for name in names}
            for option, names in (("--drop", drop), ("--keep", keep), ("--text", reading.text))
        )
        may_hold_labels = task == "classification" or not sheet.looks_continuous(target)
        sheet.load({*texts, *filter(None, [group, target if may_hold_labels else None])})
        wanted = [name for name in sheet.names if name not in {target, *dropped, *({group, time} - kept)}]
        y, task = read_target(sheet, target, task, target in texts)
        rows = _labelled_rows(sheet, y, task, may_hold_markers=target not in kept)
        target_attrs = {"unit": sheet.columns[target].unit * (task == "regression")}
        if window:
            channels, starts = _channels(sheet, wanted, kept | texts, y, window)
            splits = given_splits(sheet, np.ones(len(y), bool), group, time)
            log = Log(sheet, channels, starts, splits, has_classes=task == "classification")
            windows = log.windows(y, rows, window, hop or (window + 1) // 2)
            y = _plain(y.iloc[windows.lasts])
            y.attrs, dependence = target_attrs, log.dependence(windows, y, independent)
            summary = (
                f"{path.name}: {plural(len(windows), 'window')} of {window:,} rows, every {windows.hop:,}, "
                f"target {y.name!r} ({task}). Channels: {listed(windows.channels)}."
            )
            return Dataset(windows, y, task, [summary, *sheet.notes, *dependence.notes], dependence)
        X = _features(sheet, wanted, kept, texts, y.where(rows).to_numpy())
        X, y = X if rows.all() else X[rows].reset_index(drop=True), _plain(y[rows])
        splits = {"groups": False} if independent else given_splits(sheet, rows, group, time)
        splits = splits or possible_splits(sheet, rows, sorted({*sheet.names} - {target, *X}))
        dependence = dependence_of(X, y.to_numpy(), task == "classification", **splits)
        found = [name for name in dependence.columns if name in X and name not in kept]
        if 0 < len(found) < X.shape[1]:
            sheet.notes.append(f"Left out as subjects or clocks: {listed(found)} (--keep brings one back).")
            X = X.drop(columns=found)
        if dependence.times is not None and task == "classification" and len(_numeric(X)) == X.shape[1]:
            sheet.notes.append("Each row is judged alone. For a signal, --window N lets a model see N rows.")
        units = {name: sheet.columns[name].unit for name in _numeric(X) if sheet.columns[name].unit}
        X.attrs = {"markers": _Shared(_take_out_markers(sheet, X, kept)), "units": _Shared(units)}
        y.attrs = target_attrs
        return _described(path.name, Dataset(X, y, task, [*sheet.notes, *dependence.notes], dependence))


def _channels(
    sheet: Sheet, names: list[str], kept: set[str], y: Any, window: int
) -> tuple[Any, dict[str, np.ndarray]]:
    """A log's channels, and the `recording_starts` of its other columns."""
    starts = recording_starts(sheet, [name for name in names if name not in kept], window)
    X = _features(sheet, [name for name in names if name not in starts], kept, (), y.to_numpy())
    if texts := [name for name in X if name not in _numeric(X)]:
        raise InputError(
            f"A channel must hold numbers, which {listed(texts)} does not. Leave it out with --drop."
        )
    _take_out_markers(sheet, X, kept)
    return X, starts


def _built_in(
    source: str,
    target: str | None,
    task: str | None,
    drop: Sequence[str],
    group: str | None,
    time: str | None,
) -> Dataset:
    X, y = load_dataset(source.lower())
    table = X.assign(**{y.name: y})
    for name in filter(None, (target, group, time, *drop)):
        if name not in table:
            raise InputError(f"{source} has no column {name!r}. {suggest(name, table.columns)}")
    y, groups = table[target or y.name], table[group] if group else False
    X = table.drop(columns=list(filter(None, {y.name, group, time, *drop})))
    task = task or task_of(X, y.to_numpy())
    y = y.astype(str) if task == "classification" and y.dtype.kind == "f" else y
    dependence = dependence_of(X, y, task == "classification", groups, table[time] if time else None)
    return _described(source, Dataset(X, y, task, [], dependence))


def read_like(path: Path, reading: Reading, training: Dataset) -> Dataset:
    """A second file with the columns of a first, such as a test set."""
    units = {**training.X.attrs.get("units", {}), training.y.name: training.y.attrs.get("unit", "")}
    known = [
        Numeric(name, float(column.abs().mean()), unit=units.get(name, ""))
        if column.dtype.kind in "if"
        else Categorical(name, tuple(column.dropna().unique()))
        for name, column in [*training.X.items(), (training.y.name, training.y)]
    ]
    with naming(path):
        sheet = Sheet(path, reading, [column.name for column in known])
        X = features_from(sheet, known, in_order=False)
        y = X.pop(training.y.name)
        were_kept = bool(target_markers(training.y.to_numpy(), has_classes=False))
        rows = _labelled_rows(sheet, y, training.task, may_hold_markers=not were_kept)
        X, y = X[rows].reset_index(drop=True), y[rows]
        y = y.astype("Int64") if training.y.dtype.kind == "i" and not (y % 1).any() else y
        return _described(path.name, Dataset(X, _plain(y), training.task, sheet.notes))


def _features(
    sheet: Sheet, names: Sequence[str], kept: Collection[str], texts: Collection[str], target: np.ndarray
) -> Any:
    columns: dict[str, np.ndarray] = {}
    left_out: dict[str, list[str]] = {"identifiers": [], "dates": [], "empty": []}
    for name in names:
        column, is_wanted = sheet.columns[name], name in kept or name in texts
        if column.is_empty:
            left_out["empty"].append(name)
        elif column.holds_dates and not is_wanted:
            left_out["dates"].append(name)
        else:
            if column.holds_numbers and name not in texts:
                columns[name] = sheet.numbers(name)
            else:
                columns[name] = sheet.categories(name, is_exact=name in texts)
            if not is_wanted and is_identifier(name, name == sheet.names[0], columns[name], target):
                left_out["identifiers"].append(name)
    if len(left_out["identifiers"]) == len(columns):
        left_out["identifiers"] = [name for name in columns if columns[name].dtype == object]
    mends = {
        "identifiers": " (--keep brings one back)",
        "dates": " (--keep brings one back, and --time splits by one)",
    }
    sheet.notes += [
        f"Left out as {why}: {listed(each)}{mends.get(why, '')}." for why, each in left_out.items() if each
    ]
    columns = {name: values for name, values in columns.items() if name not in left_out["identifiers"]}
    if not columns:
        mend = "Set --separator." if len(sheet.names) == 1 else "Check --keep and --drop."
        raise InputError(f"There are no feature columns besides the target. {mend}")
    return pd.DataFrame(columns, copy=False)


def _labelled_rows(sheet: Sheet, y: Any, task: str, may_hold_markers: bool) -> np.ndarray:
    """For each row, whether it has a target."""
    if (is_empty := y.isna().to_numpy()).all():
        raise InputError(f"The target {y.name!r} is empty. Name another with --target.")
    values = _plain(y[~is_empty]).to_numpy()
    markers = target_markers(values, task == "classification") if may_hold_markers else ()
    is_marked = y.isin(markers).to_numpy(bool)
    marked = f"whose target is the marker {spelt_markers(markers)} (--keep {y.name!r} makes it a reading)"
    sheet.note_left_out(is_empty, "with no target")
    sheet.note_left_out(is_marked, marked)
    return ~is_empty & ~is_marked


def _plain(y: Any) -> Any:
    return (y.astype(np.int64) if y.dtype == "Int64" else y).reset_index(drop=True)


def _numeric(X: Any) -> list[str]:
    return [name for name, dtype in X.dtypes.items() if dtype.kind == "f"]


def _take_out_markers(sheet: Sheet, X: Any, kept: Collection[str]) -> dict[str, tuple[float, ...]]:
    """Make their cells missing, and return each column's markers, with the numbers given to --missing."""
    numeric, given = _numeric(X), numbers_among(sheet.reading.missing)
    found = {name: () if name in kept else markers_in(X[name].to_numpy()) for name in numeric}
    for name in filter(found.get, found):
        X[name] = X[name].mask(X[name].isin(found[name]))
    sheet.notes += marker_notes(found, "--keep makes it a reading")
    return {name: markers + given for name, markers in found.items() if markers + given}


def _described(title: str, table: Dataset) -> Dataset:
    X, y, sort = table.X, table.y, table.task
    if sort == "classification":
        sort += f", {y.nunique():,} class{'es' * (y.nunique() > 1)}"
    summary = (
        f"{title}: {plural(len(X), 'row')}, {plural(X.shape[1], 'feature')}, target {y.name!r} ({sort})."
    )
    if texts := [name for name, column in X.items() if column.dtype.kind == "O"]:
        summary += f" Text: {listed(texts)}."
    if gaps := sum(int(column.isna().sum()) for _, column in X.items()):
        summary += f" Missing: {plural(gaps, 'cell')}."
    if (groups := table.dependence.groups) is not None:
        summary += f" Groups: {groups.max() + 1:,}."
    return attrs.evolve(table, notes=[summary, *table.notes])
