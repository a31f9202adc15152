"""From a file's columns to features, a target and a task, with an account of what was understood."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from metanneal.errors import InputError, MissingFileError, plural, suggest
from metanneal.learning.datasets import DATASETS, is_built_in, load_dataset
from metanneal.learning.encoding import Categorical, Numeric
from metanneal.learning.tables.features import features_from
from metanneal.learning.tables.identifiers import is_identifier, likely_subject
from metanneal.learning.tables.reading import Reading
from metanneal.learning.tables.sheet import Sheet, listed, naming
from metanneal.learning.tables.target import read_target
from metanneal.learning.tables.times import time_order
from metanneal.learning.training_set import task_of


@attrs.frozen(eq=False)
class Dataset:
    X: Any
    y: Any
    task: str
    notes: list[str]
    """Sentences on what was understood, for the user to check."""
    groups: np.ndarray | None = None
    times: np.ndarray | None = None


def read_dataset(
    source: str,
    reading: Reading,
    target: str | None = None,
    task: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
) -> Dataset:
    """`source` is a file, or the name of a built-in table."""
    path = Path(source)
    if is_built_in(source):
        return _built_in(source, target, task, drop, group, time)
    if not path.exists() and not path.suffix:
        raise MissingFileError(f"There is no file or built-in table {source!r}. {suggest(source, DATASETS)}")
    with naming(path):
        sheet = Sheet(path, reading, [*filter(None, [target, group, time]), *drop])
        group, time = (
            name and sheet.named(name, option) for option, name in (("--group", group), ("--time", time))
        )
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
        mark = _shared_mark(sheet, [name for name in [*wanted, target] if name not in texts])
        X = _features(sheet, wanted, kept, texts, mark, suggests_group=not group)
        y, task = read_target(sheet, target, task, target in texts, mark)
        splits = {
            "groups": group and sheet.categories(group, is_exact=group in texts),
            "times": time and time_order(sheet, time),
        }
        for (role, values), name in zip(splits.items(), (group, time), strict=True):
            if name and (is_empty := pd.isna(values) & y.notna().to_numpy()).any():
                raise InputError(
                    f"Line {sheet.lines[is_empty.argmax()]} has no {name!r}, so the {role} cannot split it. Fill it in."
                )
        table = _labelled(sheet, Dataset(X, y, task, sheet.notes, **splits))  # type: ignore[arg-type]
        _check_classes(table.y)
        return _described(path.name, table)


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
    y, splits = table[target or y.name], [table[name].to_numpy() if name else None for name in (group, time)]
    task = task or task_of(y.to_numpy())
    y = y.astype(str) if task == "classification" and y.dtype.kind == "f" else y
    X = table.drop(columns=list(filter(None, {y.name, group, time, *drop})))
    return _described(source, Dataset(X, y, task, [], *splits))


def read_like(path: Path, reading: Reading, training: Dataset) -> Dataset:
    """A second file with the columns of a first, such as a test set."""
    known = [
        Numeric(name, float(column.abs().mean()))
        if column.dtype.kind in "if"
        else Categorical(name, tuple(column.dropna().unique()))
        for name, column in [*training.X.items(), (training.y.name, training.y)]
    ]
    with naming(path):
        sheet = Sheet(path, reading, [column.name for column in known])
        X = features_from(sheet, known, in_order=False)
        y = X.pop(training.y.name)
        is_whole = training.y.dtype.kind == "i" and (y.dropna() % 1 == 0).all()
        return _described(
            path.name,
            _labelled(sheet, Dataset(X, y.astype("Int64") if is_whole else y, training.task, sheet.notes)),
        )


def _shared_mark(sheet: Sheet, names: Sequence[str]) -> str | None:
    """The decimal mark of the numeric columns in use, if they agree. It settles only what is otherwise refused."""
    columns = [sheet.columns[name] for name in names]
    if not any(
        len(column.texts) and column.holds_numbers and column.doubtful_text(",.") is not None
        for column in columns
    ):
        return None
    marks = {column.decimal_mark() for column in columns if column.holds_numbers} - {None}
    return marks.pop() if len(marks) == 1 else None


def _features(
    sheet: Sheet,
    names: Sequence[str],
    kept: Collection[str],
    texts: Collection[str],
    mark: str | None,
    suggests_group: bool,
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
                columns[name] = sheet.numbers(name, mark, "like the other columns")
            else:
                columns[name] = sheet.categories(name, is_exact=name in texts)
            if not is_wanted and is_identifier(name, name == sheet.names[0], columns[name]):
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
    if suggests_group and (subject := likely_subject(columns)):
        sheet.notes.append(
            f"{subject[0]!r} looks like {subject[1]:,} subjects with several rows each. The model may learn to "
            f"recognise them, and then do far worse on new ones than its score says: pass --group {subject[0]!r}."
        )
    columns = {name: values for name, values in columns.items() if name not in left_out["identifiers"]}
    if not columns:
        mend = "Set --separator." if len(sheet.names) == 1 else "Check --keep and --drop."
        raise InputError(f"There are no feature columns besides the target. {mend}")
    return pd.DataFrame(columns, copy=False)


def _labelled(sheet: Sheet, table: Dataset) -> Dataset:
    """Without the rows that have no target."""
    X, y, has_target = table.X, table.y, table.y.notna().to_numpy()
    if not has_target.any():
        raise InputError(f"The target {y.name!r} is empty. Name another with --target.")
    if not has_target.all():
        lines = listed(sheet.lines[~has_target])
        sheet.notes.append(f"Left out {plural((~has_target).sum(), 'row')} with no target, at line {lines}.")
        X, y = X[has_target].reset_index(drop=True), y[has_target].reset_index(drop=True)
    groups, times = (None if each is None else each[has_target] for each in (table.groups, table.times))
    return Dataset(X, y.astype(np.int64) if y.dtype == "Int64" else y, table.task, sheet.notes, groups, times)


def _check_classes(y: Any) -> None:
    if y.dtype.kind == "O" and is_identifier("", False, y.to_numpy(object)):
        raise InputError(
            f"The target {y.name!r} has {y.nunique():,} distinct text values, too many to be classes. "
            "Name another with --target."
        )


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
    if table.groups is not None:
        summary += f" Groups: {len(pd.unique(table.groups)):,}."
    return attrs.evolve(table, notes=[summary, *table.notes])
