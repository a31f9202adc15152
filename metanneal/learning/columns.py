"""Reads the columns of a data frame, an array or nested lists as NumPy arrays."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError, suggest
from metanneal.learning.categories import category_name
from metanneal.learning.limits import MAX_COLUMNS, check_limit
from metanneal.learning.markers import declared_markers

_EXACT_WHOLE_NUMBERS = 2**53


def is_frame(table: Any) -> bool:
    return hasattr(table, "columns") and hasattr(table, "iloc")


def as_pandas(table: Any) -> Any:
    """A data frame of another library as one of pandas, with its names and types. Anything else as it is."""
    if isinstance(table, np.ndarray | list | tuple) or is_frame(table):
        return table
    import narwhals
    import pandas as pd

    frame = narwhals.from_native(table, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        raise InputTypeError("The data frame is lazy. Collect it first, as with X.collect().")
    if not isinstance(frame, narwhals.DataFrame):
        return table

    def converted(column: Any) -> Any:
        if not column.dtype.is_numeric():
            return (
                column.to_numpy() if column.dtype.is_temporal() else pd.Series(column.to_list(), dtype=object)
            )
        ends = (column.min() or 0, column.max() or 0) if column.dtype.is_integer() else (0, 0)
        if max(-ends[0], ends[1]) < _EXACT_WHOLE_NUMBERS:
            return column.cast(narwhals.Float64).to_numpy()
        # As floats, neighbouring identifiers would be one category.
        return pd.array(column.to_list(), "Int64" if ends[0] < 0 else "UInt64")

    return pd.DataFrame({name: converted(frame[name]) for name in frame.columns})


def is_missing(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "O":
        return values != values
    import pandas as pd

    return pd.isna(values)


class Columns:
    """Column access to a table. `names` is None unless every column's name is a string."""

    def __init__(self, table: Any) -> None:
        table = as_pandas(table)
        self.markers = declared_markers(table)
        self.units: Mapping[str, str] = table.attrs.get("units", {}) if is_frame(table) else {}
        self._table: Any = table if is_frame(table) else _as_matrix(table)
        dtypes = list(table.dtypes) if is_frame(table) else []
        self._kinds = [dtype.kind for dtype in dtypes]
        if dtypes and all(dtype == np.float64 for dtype in dtypes):  # Slicing an array is much faster.
            self._table = table.to_numpy()
        self.rows, self.count = self._table.shape
        if not self.rows or not self.count:
            raise InputError(
                f"The table is empty: it has {self.rows} rows and {self.count} feature columns. "
                "Pass at least one of each."
            )
        check_limit(self.count, MAX_COLUMNS, "columns", "Leave some out.")
        named = is_frame(table) and all(isinstance(name, str) for name in table.columns)
        self.names: list[str] | None = list(table.columns) if named else None
        if self.names and len(set(self.names)) < self.count:
            duplicate = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"Two columns are named {duplicate!r}. Rename one.")

    def name(self, position: int) -> str:
        return self.names[position] if self.names else f"x{position}"

    def values(self, position: int) -> np.ndarray:
        if is_frame(self._table):
            return self._table.iloc[:, position].to_numpy()
        return self._table[:, position]

    def numbers(self, position: int) -> np.ndarray:
        """A column as float64, with NaN for what is missing."""
        values, name = self.values(position), self.name(position)
        if values.dtype.kind in "cmM":
            raise InputError(
                f"The column {name!r} holds {values.dtype} values. Turn them into plain numbers."
            )
        try:
            converted = _as_floats(values)
        except ValueError as error:
            raise InputError(
                f"The column {name!r} should hold numbers, but: {error}. Fix that cell, or name the "
                "column in categorical_features when fitting."
            ) from None
        except TypeError as error:
            raise InputTypeError(
                f"The column {name!r} holds an unsupported value: {error}. Convert it to numbers or text."
            ) from None
        if np.isinf(converted).any():
            raise InputError(
                f"The column {name!r} is infinite in data row {np.isinf(converted).argmax() + 1}. "
                "Replace it with a number, or leave it missing."
            )
        return converted

    def categories(self, position: int) -> tuple[list[str], np.ndarray]:
        """The distinct values' names, and each row's index among them, or -1 where it is missing."""
        import pandas as pd

        # A nullable column of integers would reach NumPy as floats, which merge large ones.
        is_integer = is_frame(self._table) and self._kinds[position] in "iu"
        try:
            indices, distinct = pd.factorize(
                self._table.iloc[:, position] if is_integer else self.values(position)
            )
        except TypeError as error:
            raise InputTypeError(
                f"The column {self.name(position)!r} holds an unsupported value: {error}. "
                "Convert it to numbers or text."
            ) from None
        return [category_name(value) for value in distinct], indices

    def categorical(self, chosen: Any) -> list[bool]:
        """For each column, whether `chosen` ("from_dtype", None, names, positions or a mask) picks it."""
        if isinstance(chosen, str) and chosen == "from_dtype":
            return [self._holds_text(position) for position in range(self.count)]
        listed = [] if chosen is None else [chosen] if np.ndim(chosen) == 0 else list(chosen)
        if listed and all(isinstance(each, bool | np.bool_) for each in listed):
            if len(listed) != self.count:
                raise InputError(f"The mask categorical_features needs {self.count} entries, one per column.")
            return listed
        positions = {self._position(each) for each in listed}
        return [position in positions for position in range(self.count)]

    def positions_of(self, names: Sequence[str], by_name: bool) -> Sequence[int]:
        """Return the positions in this table of the columns that a model was trained on."""
        if by_name and self.names:
            found = {name: position for position, name in enumerate(self.names)}
            if absent := [name for name in names if name not in found]:
                raise InputError(
                    f"The table has no column {' or '.join(map(repr, absent[:10]))}"
                    f", which the model needs. It has: {', '.join(self.names[:20])}."
                )
            return [found[name] for name in names]
        if self.count != len(names):
            raise InputError(
                f"The table has {self.count} columns, but the model was trained on {len(names)}. "
                "Pass the same columns as in training."
            )
        return range(self.count)

    def _position(self, column: Any) -> int:
        if isinstance(column, numbers.Integral) and 0 <= int(column) < self.count:
            return int(column)
        if self.names and column in self.names:
            return self.names.index(column)
        known = self.names or map(str, range(self.count))
        raise InputError(
            f"categorical_features lists {column!r}, which is not a column. {suggest(column, known)}"
        )

    def _holds_text(self, position: int) -> bool:
        if self._kinds:
            return self._kinds[position] in "bOSU" and not self._holds_decimals(position)
        try:
            _as_floats(self.values(position))
        except ValueError:
            return True
        except TypeError:  # Reported when the column is read.
            pass
        return False

    def _holds_decimals(self, position: int) -> bool:
        import pandas as pd

        column = self._table.iloc[:, position]
        return column.dtype != "category" and pd.api.types.infer_dtype(column.to_numpy()) == "decimal"


def _as_floats(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "O":
        values = np.where(is_missing(values), np.nan, values)
    return values.astype(np.float64)


def _as_matrix(table: Any) -> np.ndarray:
    if hasattr(table, "toarray"):
        raise InputTypeError("Sparse input is not supported. Pass X.toarray().")
    try:
        matrix = np.asarray(table)
    except ValueError:
        raise InputError(
            "The rows of the table differ in length. Give each row one value per column."
        ) from None
    if matrix.ndim != 2:
        raise InputError(
            f"The table must have two dimensions, but has shape {matrix.shape}. "
            "Reshape your data, as in X.reshape(-1, 1) for one feature."
        )
    return matrix.astype(object) if matrix.dtype.kind in "SU" else matrix
