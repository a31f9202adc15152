"""A file's columns, read as a model or an earlier table needs them. Its other columns have no effect."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from metanneal.errors import InputError, plural, suggest
from metanneal.learning.categories import category_name
from metanneal.learning.datasets import is_built_in, load_dataset
from metanneal.learning.encoding import Categorical, Encoding, Numeric
from metanneal.learning.markers import marker_notes, markers_in
from metanneal.learning.network import Network
from metanneal.learning.tables.logs import cut, gaps_in_signal
from metanneal.learning.tables.reading import Reading
from metanneal.learning.tables.sheet import Sheet, naming
from metanneal.learning.targets import target_markers


def read_features(
    source: str | Path, reading: Reading, encoding: Encoding, classes: Any = None
) -> tuple[Any, list[str]]:
    """A data frame of just the model's columns, in its order, or its windows of a log; and notes for the user."""
    path = Path(source)
    if encoding.windows:
        with naming(path):
            return _read_windows(path, reading, encoding.windows, () if classes is None else classes)
    if is_built_in(source):
        return load_dataset(str(source).lower())[0], []
    with naming(path):
        sheet = Sheet(path, reading, [column.name for column in encoding.columns])
        return features_from(
            sheet, encoding.columns, in_order=not (sheet.has_header and encoding.by_name)
        ), sheet.notes


def _read_windows(path: Path, reading: Reading, windows: Any, classes: Any) -> tuple[Any, list[str]]:
    channels = [Numeric(each.name) for each in windows.channels]
    sheet, is_unnamed = Sheet(path, reading, [each.name for each in channels]), channels[0].name == "x0"
    X = features_from(sheet, channels, in_order=is_unnamed or not sheet.has_header)
    markers = {name: markers_in(values.to_numpy()) for name, values in X.items()}
    sheet.notes += marker_notes(markers, "no window has one")
    own = {sheet.find(name) for name in X}
    others = [name for name in sheet.names if name not in own] if None not in own else []
    starts = gaps_in_signal(sheet, others, windows.samples, classes)
    return cut(sheet, X.mask(X.isin(markers)), starts, windows.samples, windows.hop), sheet.notes


def read_known_target(source: str | Path, reading: Reading, name: str, network: Network) -> Any:
    """A column of true answers. Labels are spelt as `category_name` spells the network's classes."""
    if is_built_in(source):
        X, y = load_dataset(str(source).lower())
        table = X.assign(**{y.name: y})
        if name not in table:
            raise InputError(f"{source} has no column {name!r}. {suggest(name, table.columns)}")
        return table[name] if network.classes is None else table[name].map(category_name)
    known: Numeric | Categorical = (
        attrs.evolve(network.outputs[0], name=name)
        if network.classes is None
        else Categorical(name, tuple(map(category_name, network.classes)))
    )
    with naming(Path(source)):
        columns = network.encoding.windows.channels if network.encoding.windows else network.encoding.columns
        sheet = Sheet(Path(source), reading, [name, *(column.name for column in columns)])
        found = attrs.evolve(known, name=sheet.named(name, "--target"))
        truth = features_from(sheet, [found], in_order=False)[found.name]
    return truth.mask(truth.isin(target_markers(truth.to_numpy(), has_classes=False)))


def features_from(sheet: Sheet, known: Sequence[Numeric | Categorical], in_order: bool) -> Any:
    found = _matched(sheet, [column.name for column in known], in_order)
    sheet.load([found[column.name] for column in known if isinstance(column, Categorical)])
    columns = {
        each.name: _numbers(sheet, found[each.name], each)
        if isinstance(each, Numeric)
        else _categories(sheet, found[each.name], each.categories)
        for each in known
    }
    return pd.DataFrame(columns, copy=False)


def _matched(sheet: Sheet, names: list[str], in_order: bool) -> Mapping[str, str]:
    """The file's name for each of the model's columns."""
    spare, is_numbered = (
        len(sheet.names) - len(names),
        all(name[0] == "x" and name[1:].isdecimal() for name in names if name),
    )
    is_from_start = is_numbered and names == [f"x{at}" for at in range(len(names))]
    if in_order and spare == 0:
        return dict(zip(names, sheet.names, strict=True))
    if in_order and spare == 1 and (is_from_start or not is_numbered):
        sheet.notes.append(
            "Took the columns in the order of training, and the last for the target. A header overrules that."
        )
        return dict(zip(names, sheet.names, strict=False))
    found = {name: sheet.find(name) for name in names}
    if absent := [name for name in names if found[name] is None]:
        has = ", ".join(sheet.names[:20]) if sheet.has_header else "they have no header"
        raise InputError(
            f"There is no column {' or '.join(map(repr, absent[:10]))}, which the model needs. "
            f"The file has {plural(len(sheet.names), 'column')}: {has}."
        )
    return {name: str(own) for name, own in found.items()}


def _numbers(sheet: Sheet, name: str, known: Numeric) -> np.ndarray:
    column = sheet.columns[name]
    if len(column.texts) and {text.lower() for text in column.texts} <= {"true", "false"}:
        return pd.Series(sheet.categories(name, ("0", "1")), dtype=object).astype(float).to_numpy()
    divisor = 100 if column.unit == "%" and known.unit != "%" else 1  # Such a model knows only fractions.
    typical = abs(known.center) + known.scale if known.center else abs(known.fill)
    if column.unit and known.unit and column.unit != known.unit:
        raise InputError(
            f"The column {name!r} is in {column.unit}, but was in {known.unit} in training. Convert it."
        )
    return sheet.numbers(name, typical * divisor) / divisor


def _categories(sheet: Sheet, name: str, categories: tuple[str, ...]) -> Any:
    values = pd.Series(sheet.categories(name, categories), dtype=object)
    is_new = values.notna() & ~values.isin(categories)
    if is_new.any():  # So that 2.0 finds the category 2.
        numbers = pd.Series(sheet.columns[name].rough_numbers()).map(category_name)
        values = values.mask(is_new & numbers.isin(categories), numbers)
    if len(unseen := values[values.notna() & ~values.isin(categories)]):
        sheet.notes.append(
            f"{plural(len(unseen), 'cell')} in {name!r} had values new to the model, like {unseen.iloc[0]!r:.40}."
        )
    return values
