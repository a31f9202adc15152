"""A file's columns, read as a model or an earlier table needs them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from metanneal.errors import InputError, plural
from metanneal.learning.categories import category_name
from metanneal.learning.datasets import is_built_in, load_dataset
from metanneal.learning.encoding import Encoding
from metanneal.learning.tables.cells import is_number
from metanneal.learning.tables.reading import Reading
from metanneal.learning.tables.sheet import Sheet, naming


def read_features(source: str | Path, reading: Reading, encoding: Encoding) -> tuple[Any, list[str]]:
    """A data frame of just the model's columns, in its order, and notes for the user."""
    path = Path(source)
    if is_built_in(source):
        return load_dataset(str(source).lower())[0], []
    known = {column.name: getattr(column, "categories", None) for column in encoding.columns}
    with naming(path):
        sheet = Sheet(path, reading, list(known))
        return features_from(sheet, known, in_order=not (sheet.has_header and encoding.by_name)), sheet.notes


def features_from(sheet: Sheet, known: Mapping[str, tuple[str, ...] | None], in_order: bool) -> Any:
    """`known` has each column's categories, or None for numbers."""
    by_position = in_order and len(sheet.columns) == len(known)
    if in_order and not by_position and all(name == f"x{at}" for at, name in enumerate(known)):
        by_position = len(sheet.columns) == len(known) + 1  # The target, last.
    found = dict(zip(known, sheet.columns if by_position else map(sheet.find, known), strict=False))
    if absent := [name for name, own in found.items() if own is None]:
        has = ", ".join(list(sheet.columns)[:20]) if sheet.has_header else "they have no header"
        raise InputError(
            f"There is no column {' or '.join(map(repr, absent[:10]))}, which the model needs. "
            f"The file has {plural(len(sheet.columns), 'column')}: {has}."
        )
    columns = {name: _column(sheet, str(found[name]), categories) for name, categories in known.items()}
    return pd.DataFrame(columns)


def _column(sheet: Sheet, name: str, categories: tuple[str, ...] | None) -> Any:
    if categories is None:
        return sheet.numbers(name)
    values, cells = pd.Series(sheet.columns[name].categories(categories), dtype=object), sheet.columns[name]
    if cells.holds_numbers and all(map(is_number, cells.distinct)):  # So that 2.0 finds the category 2.
        spelt = pd.Series(sheet.numbers(name)).map(category_name)
        values = values.mask(~values.isin(categories) & spelt.isin(categories), spelt)
    if len(unseen := values[values.notna() & ~values.isin(categories)]):
        sheet.notes.append(
            f"{plural(len(unseen), 'cell')} in {name!r} had values new to the model, like {unseen.iloc[0]!r:.40}."
        )
    return values
