"""Encodes a table's raw columns as a network's inputs: imputation, scaling and one-hot encoding."""

from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, suggest
from metanneal.learning.categories import match_spellings
from metanneal.learning.columns import Columns
from metanneal.learning.limits import MAX_CATEGORIES, MAX_CELLS, check_limit

SCALINGS = ("standard", "range", "none")
MAX_INPUT = 1e15
"""Inputs are clipped to this, so that an extreme value cannot overflow a product."""


@attrs.frozen
class Numeric:
    """A numeric column. It gives one input: (value - center) / scale, with `fill` in place of a missing value."""

    name: str
    fill: float = 0.0
    center: float = 0.0
    scale: float = 1.0

    @property
    def input_names(self) -> tuple[str, ...]:
        return (self.name,)

    def codes(self, table: Columns, position: int) -> np.ndarray:
        return table.numbers(position)

    def inputs(self, codes: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            scaled = (np.where(np.isnan(codes), self.fill, codes) - self.center) / self.scale
        return scaled.clip(-MAX_INPUT, MAX_INPUT)[:, None]

    def scaled_to(self, codes: np.ndarray, weights: np.ndarray, scaling: str) -> "Numeric":
        present = ~np.isnan(codes)
        if not present.any():
            return self
        fill = _median(codes[present], weights[present])
        if scaling == "none":
            return Numeric(self.name, fill)
        values = np.where(present, codes, fill)
        if values.min() == values.max():
            return Numeric(self.name, fill, fill)
        # Divide by the largest value first, so that squares neither overflow nor underflow.
        unit = float(np.abs(values).max())
        values, shares = values / unit, weights / weights.sum()
        center = float(values @ shares)
        offsets = values - center
        spread = np.abs(offsets).max() if scaling == "range" else np.sqrt(offsets**2 @ shares)
        return Numeric(self.name, fill, center * unit, float(spread) * unit or 1.0)


@attrs.frozen
class Categorical:
    """A categorical column. It gives an input of 0 or 1 per category, or one of -1 or 1 for two categories.

    A category's code is its position in `categories`. A missing or unseen category makes every input 0,
    unless it is only another spelling of a known one.
    """

    name: str
    categories: tuple[str, ...]

    @property
    def input_names(self) -> tuple[str, ...]:
        shown = self.categories[1:] if len(self.categories) == 2 else self.categories
        return tuple(f"{self.name}={category}" for category in shown)

    def codes(self, table: Columns, position: int) -> np.ndarray:
        names, indices = table.categories(position)
        known = {name: code for code, name in enumerate(self.categories)}
        names = match_spellings(names, self.categories)
        return np.array([known.get(name, np.nan) for name in names] + [np.nan])[indices]

    def inputs(self, codes: np.ndarray) -> np.ndarray:
        matches = codes[:, None] == np.arange(len(self.categories))
        return matches[:, 1:] * 1.0 - matches[:, :1] if len(self.categories) == 2 else matches

    def scaled_to(self, codes: np.ndarray, weights: np.ndarray, scaling: str) -> "Categorical":
        return self


@attrs.frozen
class Encoding:
    """The encoding of all columns.

    With `by_name`, a data frame's columns are found by name, in any order, and extra columns are ignored.
    """

    columns: tuple[Numeric | Categorical, ...]
    by_name: bool = False

    @classmethod
    def unscaled(cls, table: Columns, categorical_features: Any, rows: Any = slice(None)) -> "Encoding":
        """Return an encoding with the categories that occur in `rows`, and no scaling yet."""
        columns = [
            _categorical(table, position, rows) if is_categorical else Numeric(table.name(position))
            for position, is_categorical in enumerate(table.categorical(categorical_features))
        ]
        return cls(tuple(columns), table.names is not None)

    def scaled_to(self, codes: np.ndarray, weights: np.ndarray, scaling: str) -> "Encoding":
        """Fit the medians that fill missing values, and the scaling.

        "standard" centres a column and gives it unit variance, "range" centres it and fits it into [-1, 1],
        and "none" leaves it as it is.
        """
        if scaling not in SCALINGS:
            raise InputError(f"There is no scaling {scaling!r}. {suggest(scaling, SCALINGS)}")
        scaled = [column.scaled_to(codes[:, at], weights, scaling) for at, column in enumerate(self.columns)]
        return Encoding(tuple(scaled), self.by_name)

    @property
    def input_names(self) -> list[str]:
        return [name for column in self.columns for name in column.input_names]

    @property
    def input_columns(self) -> np.ndarray:
        """For each input, the position of the column that it comes from."""
        return np.repeat(np.arange(len(self.columns)), [len(column.input_names) for column in self.columns])

    def codes(self, X: Any) -> np.ndarray:
        """One float for each raw column, in training order: the number or the category's code, or NaN."""
        table = X if isinstance(X, Columns) else Columns(X)
        positions = table.positions_of([column.name for column in self.columns], self.by_name)
        pairs = zip(self.columns, positions, strict=True)
        return np.stack([column.codes(table, position) for column, position in pairs]).T

    def inputs(self, codes: np.ndarray) -> np.ndarray:
        """The network's inputs, as a C-contiguous float64 array with one row for each row of `codes`."""
        advice = "Use a sample of the rows, or leave out columns with many categories."
        check_limit(len(codes) * len(self.input_columns), MAX_CELLS, "cells in the encoded table", advice)
        parts = [column.inputs(codes[:, at]) for at, column in enumerate(self.columns)]
        return np.ascontiguousarray(np.concatenate(parts, axis=1, dtype=np.float64))

    def transform(self, X: Any) -> np.ndarray:
        """The network's inputs for a table of raw features."""
        return self.inputs(self.codes(X))


def _categorical(table: Columns, position: int, rows: Any) -> Categorical:
    names, indices = table.categories(position)
    name, seen = table.name(position), {names[index] for index in np.unique(indices[rows]) if index >= 0}
    advice = "If the column holds identifiers, or numbers as text, leave it out or convert it."
    check_limit(len(seen), MAX_CATEGORIES, f"categories in the column {name!r}", advice)
    return Categorical(name, tuple(sorted(seen, key=lambda text: (len(text) * text.isdecimal(), text))))


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(reached, reached[-1] / 2)]])
