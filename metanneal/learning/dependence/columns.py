"""A table's columns, in the forms that the tests for dependence need."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from metanneal.learning.columns import Columns

_MOST_COLUMNS = 48
"""Of a wider table, this many evenly spaced columns are tested."""


def named_columns(X: Any) -> dict[str, np.ndarray]:
    """Numbers as floats, and anything else as it is."""
    table, columns = Columns(X), {}
    for position in range(table.count):
        values = table.values(position)
        if values.dtype.kind in "iuf" or (values.dtype == object and not hasattr(X, "dtypes")):
            with suppress(TypeError, ValueError):
                values = values.astype(np.float64, copy=False)
        columns[table.name(position)] = values
    return columns


def measurements(columns: Iterable[np.ndarray]) -> list[np.ndarray]:
    numeric = [values for values in columns if values.dtype.kind == "f"]
    return numeric[:: len(numeric) // _MOST_COLUMNS + 1]


def ranks(values: np.ndarray) -> np.ndarray:
    """Centred ranks, on which a glitch or a heavy tail has no effect. A missing value ranks in the middle."""
    return np.nan_to_num(pd.Series(values).rank(pct=True).to_numpy() - 0.5)


def codes_of(values: np.ndarray) -> np.ndarray:
    """Equal cells get equal numbers from 0, in the order of their values."""
    try:
        return pd.factorize(values, sort=True, use_na_sentinel=False)[0]
    except TypeError:  # Cells that cannot be hashed are refused when the table is encoded.
        return np.arange(len(values))
