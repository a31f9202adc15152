"""From a file's columns to features, a target and a task, with an account of what was understood."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from metanneal.errors import InputError, MissingFileError, plural, suggest
from metanneal.learning.datasets import DATASETS, is_built_in, load_dataset
from metanneal.learning.tables.features import features_from
from metanneal.learning.tables.reading import Reading
from metanneal.learning.tables.sheet import Sheet, naming
from metanneal.learning.training_set import task_of

_ID_NAME = re.compile(r"(^|[^a-z])(?i:id|index|key|no|nr|number|unnamed)\b|[a-z](Id|ID)$|_(?i:id)$")
_FEWEST_ROWS_FOR_IDS = 10


@attrs.frozen(eq=False)
class Dataset:
    X: Any
    y: Any
    task: str
    notes: list[str]
    """Sentences on what was understood, for the user to check."""


def read_dataset(
    source: str,
    reading: Reading,
    target: str | None = None,
    task: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> Dataset:
    """`source` is a file, or the name of a built-in table."""
    path = Path(source)
    if is_built_in(source):
        X, y = load_dataset(source.lower())
        table = X.assign(**{y.name: y})
        for name in (target or y.name, *drop):
            if name not in table:
                raise InputError(f"{source} has no column {name!r}. {suggest(name, table.columns)}")
        y = table.pop(target or y.name)
        return _described(source, table.drop(columns=list(drop)), y, task, [])
    if not path.exists() and not path.suffix:
        raise MissingFileError(f"There is no file or built-in table {source!r}. {suggest(source, DATASETS)}")
    with naming(path):
        sheet = Sheet(path, reading, [*filter(None, [target]), *drop])
        target = list(sheet.columns)[-1] if target is None else sheet.named(target, "--target")
        X = _features(sheet, target, drop, keep)
        is_text = target in [sheet.named(name, "--text") for name in reading.text]
        y = _target(sheet, target, sheet.columns[target].holds_numbers and not is_text)
        return _described(path.name, *_labelled(sheet, X, y), task, sheet.notes)


def read_like(path: Path, reading: Reading, training: Dataset) -> Dataset:
    """A second file with the columns of a first, such as a test set."""
    known = {
        name: _categories(column) for name, column in [*training.X.items(), (training.y.name, training.y)]
    }
    with naming(path):
        sheet = Sheet(path, reading, list(known))
        X = features_from(sheet, known, in_order=False)
        y = _tidy(X.pop(training.y.name))
        return _described(path.name, *_labelled(sheet, X, y), training.task, sheet.notes, is_training=False)


def _categories(column: Any) -> tuple[str, ...] | None:
    return None if column.dtype.kind in "if" else tuple(column.dropna().unique())


def _features(sheet: Sheet, target: str, drop: Sequence[str], keep: Sequence[str]) -> Any:
    dropped, kept = (
        {sheet.named(name, option) for name in names}
        for option, names in (("--drop", drop), ("--keep", keep))
    )
    texts = {sheet.named(name, "--text") for name in sheet.reading.text}
    columns: dict[str, Any] = {}
    left_out: dict[str, list[str]] = {"identifiers": [], "dates": [], "empty": []}
    for position, (name, cells) in enumerate(sheet.columns.items()):
        if name == target or name in dropped:
            continue
        is_wanted = name in kept | texts
        holds_numbers = cells.holds_numbers and name not in texts
        if not cells.distinct:
            left_out["empty"].append(name)
        elif cells.holds_dates and not is_wanted:
            left_out["dates"].append(name)
        else:
            columns[name] = sheet.numbers(name) if holds_numbers else cells.categories()
            if not is_wanted and _is_identifier(name, position, columns[name]):
                left_out["identifiers"].append(name)
    if len(left_out["identifiers"]) == len(columns):
        left_out["identifiers"] = [name for name in columns if columns[name].dtype == object]
    for reason, names in left_out.items():
        if names:
            mend = "" if reason == "empty" else " (--keep brings one back)"
            sheet.notes.append(f"Left out as {reason}: {_listed(names)}{mend}.")
    columns = {name: values for name, values in columns.items() if name not in left_out["identifiers"]}
    if not columns:
        mend = "Set --separator." if len(sheet.columns) == 1 else "Check --keep and --drop."
        raise InputError(f"There are no feature columns besides the target {target!r:.60}. {mend}")
    return pd.DataFrame(columns)


def _is_identifier(name: str, position: int, values: np.ndarray) -> bool:
    distinct, rows = pd.Series(values).nunique(), len(values)
    if rows < _FEWEST_ROWS_FOR_IDS:
        return False
    if values.dtype == object:
        return bool(distinct > 0.5 * rows)
    if distinct < 0.9 * rows or not (values == np.round(values)).all():
        return False
    is_unnamed_first = position == 0 and name == "x0"
    counts_rows = distinct == rows == np.ptp(values) + 1 and values.min() in (0, 1)
    is_serial = is_unnamed_first and (np.median(values) > 100 * rows or (np.diff(values) > 0).all())
    return bool(counts_rows or is_serial or _ID_NAME.search(name))


def _target(sheet: Sheet, name: str, holds_numbers: bool) -> Any:
    return _tidy(
        pd.Series(sheet.numbers(name) if holds_numbers else sheet.columns[name].categories(), name=name)
    )


def _tidy(y: Any) -> Any:
    """Whole numbers as such, so that the label 3 does not come back as 3.0."""
    is_whole = y.dtype.kind == "f" and (y.dropna() % 1 == 0).all() and not (y.abs() > 2**53).any()
    return y.astype("Int64") if is_whole else y


def _labelled(sheet: Sheet, X: Any, y: Any) -> tuple[Any, Any]:
    missing = y.isna().to_numpy()
    if missing.all():
        raise InputError(f"The target {y.name!r} is empty. Name another with --target.")
    if missing.any():
        lines = _listed([str(line) for line in sheet.lines[missing]])
        sheet.notes.append(f"Left out {plural(missing.sum(), 'row')} with no target, at line {lines}.")
    y = y[~missing].reset_index(drop=True)
    return X[~missing].reset_index(drop=True), y.astype(np.int64) if y.dtype == "Int64" else y


def _described(
    title: str, X: Any, y: Any, task: str | None, notes: list[str], is_training: bool = True
) -> Dataset:
    task = task or task_of(y.to_numpy())
    if task == "classification" and y.dtype.kind == "f":
        y = y.astype(str)
    sort = (
        f"classification, {y.nunique():,} class{'es' * (y.nunique() > 1)}"
        if task == "classification"
        else task
    )
    if is_training and y.dtype.kind == "O" and _is_identifier("", -1, y.to_numpy(object)):
        raise InputError(
            f"The target {y.name!r} has {y.nunique():,} distinct text values, too many to be classes. "
            "Name another with --target."
        )
    summary = (
        f"{title}: {plural(len(X), 'row')}, {plural(X.shape[1], 'feature')}, target {y.name!r} ({sort})."
    )
    if texts := [name for name, column in X.items() if column.dtype.kind == "O"]:
        summary += f" Text: {_listed(texts)}."
    if gaps := int(X.isna().to_numpy().sum()):
        summary += f" Missing: {plural(gaps, 'cell')}."
    return Dataset(X, y, task, [summary, *notes])


def _listed(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")
