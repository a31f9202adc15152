"""Encodes a table's raw columns as a network's inputs: imputation, scaling and one-hot encoding."""

import math
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, suggest
from metanneal.learning.categories import match_spellings
from metanneal.learning.columns import Columns
from metanneal.learning.limits import MAX_CATEGORIES, MAX_CELLS, check_limit
from metanneal.learning.markers import markers_in
from metanneal.learning.outliers.gaps import median
from metanneal.learning.seen import SeenCategories, SeenNumbers, as_float32

SCALINGS = ("standard", "range", "none")
MAX_INPUT = 1e15
"""Inputs are clipped to this, so that an extreme value cannot overflow a product."""
_UNKNOWN_CODE = -1
_RARE_MARKERS = 0.01
"""Markers in fewer rows than this are glitches, which do not make a dead sensor ordinary."""


def _state(column: Any) -> dict[str, Any]:
    return attrs.asdict(column, recurse=False)


def _restore(column: Any, state: dict[str, Any]) -> None:
    """Unpickle. A field that the release which pickled it did not have gets its default."""
    for field in attrs.fields(type(column)):
        object.__setattr__(column, field.name, state.get(field.name, field.default))


@attrs.frozen(getstate_setstate=False)
class Numeric:
    """A numeric column. It gives one input: (value - center) / scale, with `fill` in place of a missing value."""

    name: str
    fill: float = 0.0
    center: float = 0.0
    scale: float = 1.0
    limit: float = attrs.field(default=math.inf, kw_only=True)
    """A value is first clipped to within this distance of `fill`."""
    markers: tuple[float, ...] = attrs.field(default=(), kw_only=True)
    """Numbers that stand for a missing value. They are compared as 32-bit floats."""
    unit: str = attrs.field(default="", kw_only=True)
    seen: SeenNumbers | None = attrs.field(default=None, kw_only=True)

    __getstate__, __setstate__ = _state, _restore

    @property
    def input_names(self) -> tuple[str, ...]:
        return (self.name,)

    def features(self, table: Columns, position: int) -> np.ndarray:
        return table.numbers(position)

    def codes(self, features: np.ndarray) -> np.ndarray:
        if not self.markers:
            return features
        return np.where(np.isin(as_float32(features), as_float32(np.array(self.markers))), np.nan, features)

    def is_unlike_training(self, features: np.ndarray) -> np.ndarray:
        assert self.seen is not None
        return self.seen.is_unlike(self.codes(features))

    def filled(self, codes: np.ndarray) -> np.ndarray:
        """The values as the network reads them, before they are scaled."""
        return _filled(codes, self.fill, self.limit)

    def inputs(self, codes: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            scaled = (self.filled(codes) - self.center) / self.scale
        return scaled.clip(-MAX_INPUT, MAX_INPUT)[:, None]

    def scaled_to(
        self, codes: np.ndarray, weights: np.ndarray, scaling: str, is_glitch: np.ndarray | None = None
    ) -> "Numeric":
        has_gaps = bool(np.isnan(codes).mean() > _RARE_MARKERS * bool(self.markers))
        codes = codes if is_glitch is None else np.where(is_glitch, np.nan, codes)
        present = ~np.isnan(codes)
        fill = median(codes[present], weights[present]) if present.any() else 0.0
        values = _filled(codes, fill, self.limit)
        center, deviation, reach = _moments(values, weights)
        scale = (reach if scaling == "range" else deviation) or 1.0
        glitches = 0 if is_glitch is None else int(is_glitch.sum())
        seen = SeenNumbers.of(
            codes[present] if present.any() else values, deviation or 1.0, has_gaps, glitches
        )
        center, scale = (0.0, 1.0) if scaling == "none" else (center, scale)
        return attrs.evolve(self, fill=fill, center=center, scale=scale, seen=seen)


@attrs.frozen(getstate_setstate=False)
class Categorical:
    """A categorical column. It gives an input of 0 or 1 per category, or one of -1 or 1 for two categories.

    A category's code is its position in `categories`. A missing or unseen category makes every input 0,
    unless it is only another spelling of a known one.
    """

    name: str
    categories: tuple[str, ...]
    seen: SeenCategories | None = attrs.field(default=None, kw_only=True)

    __getstate__, __setstate__ = _state, _restore

    @property
    def input_names(self) -> tuple[str, ...]:
        shown = self.categories[1:] if len(self.categories) == 2 else self.categories
        return tuple(f"{self.name}={category}" for category in shown)

    def features(self, table: Columns, position: int) -> np.ndarray:
        names, indices = table.categories(position)
        known = {name: code for code, name in enumerate(self.categories)}
        names = match_spellings(names, self.categories)
        return np.array([known.get(name, _UNKNOWN_CODE) for name in names] + [np.nan])[indices]

    def codes(self, features: np.ndarray) -> np.ndarray:
        is_known = (features >= 0) & (features < len(self.categories)) & (features == features.round())
        return np.where(is_known, features, np.nan)

    def is_unlike_training(self, features: np.ndarray) -> np.ndarray:
        assert self.seen is not None
        is_new = np.isnan(self.codes(features)) & (not self.seen.is_open)
        return np.where(np.isnan(features), not self.seen.has_gaps, is_new)

    def inputs(self, codes: np.ndarray) -> np.ndarray:
        matches = codes[:, None] == np.arange(len(self.categories))
        return matches[:, 1:] * 1.0 - matches[:, :1] if len(self.categories) == 2 else matches

    def scaled_to(self, codes: np.ndarray, weights: np.ndarray, scaling: str) -> "Categorical":
        return attrs.evolve(self, seen=SeenCategories.of(codes))


@attrs.frozen
class Encoding:
    """The encoding of all columns.

    With `by_name`, a data frame's columns are found by name, in any order, and extra columns are ignored.
    """

    columns: tuple[Numeric | Categorical, ...]
    by_name: bool = False

    @classmethod
    def unscaled(cls, table: Columns, categorical_features: Any, rows: Any = slice(None)) -> "Encoding":
        """Return an encoding with the categories and markers that occur in `rows`, and no scaling yet."""
        columns = [
            (_categorical if is_categorical else _numeric)(table, position, rows)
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
    def windows(self) -> Any:
        """The `Windows` whose features the columns are, or None for a table."""
        return None

    @property
    def input_names(self) -> list[str]:
        return [name for column in self.columns for name in column.input_names]

    @property
    def input_columns(self) -> np.ndarray:
        """For each input, the position of the column that it comes from."""
        return np.repeat(np.arange(len(self.columns)), [len(column.input_names) for column in self.columns])

    def features(self, X: Any) -> np.ndarray:
        """What a device passes to an export: one float for each raw column, in training order.

        That is the number, a category's code, -1 for an unknown category, or NaN for a missing value.
        """
        table = X if isinstance(X, Columns) else Columns(X)
        positions = table.positions_of([column.name for column in self.columns], self.by_name)
        pairs = zip(self.columns, positions, strict=True)
        return np.stack([column.features(table, position) for column, position in pairs]).T

    def codes(self, X: Any) -> np.ndarray:
        """Like `features`, but with NaN also for a marker and for an unknown category."""
        return self.codes_of(self.features(X))

    def codes_of(self, features: np.ndarray) -> np.ndarray:
        return np.stack([column.codes(each) for column, each in zip(self.columns, features.T, strict=True)]).T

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


def _numeric(table: Columns, position: int, rows: Any) -> Numeric:
    name = table.name(position)
    markers = (
        markers_in(table.numbers(position)[rows]) if table.markers is None else table.markers.get(name, ())
    )
    return Numeric(name, markers=tuple(map(float, markers)), unit=table.units.get(name, ""))


def _filled(codes: np.ndarray, fill: float, limit: float) -> np.ndarray:
    values = np.where(np.isnan(codes), fill, codes)
    return values if limit == math.inf else values.clip(fill - limit, fill + limit)


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """The mean, the standard deviation and the largest distance from the mean."""
    if values.min() == values.max():
        return float(values[0]), 0.0, 0.0
    # Divide by the largest value first, so that squares neither overflow nor underflow.
    unit = float(np.abs(values).max())
    values, shares = values / unit, weights / weights.sum()
    center = float(values @ shares)
    offsets = values - center
    return center * unit, float(np.sqrt(offsets**2 @ shares)) * unit, float(np.abs(offsets).max()) * unit
