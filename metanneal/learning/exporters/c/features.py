"""What a header does with raw features besides predicting: markers, and the checks of NAME_is_guess."""

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np

from metanneal.learning.encoding import Categorical, Numeric
from metanneal.learning.markers import spelt_markers
from metanneal.learning.network import Network
from metanneal.learning.seen import SeenNumbers, as_float32
from metanneal.learning.windows.features import FRACTION_BITS

INT16_MAX = 2**15 - 1
_MASK_BITS = 32


class Check(NamedTuple):
    """One column's test in NAME_is_guess. `low` and `high` are `bounds` as the integers that C compares."""

    position: int
    low: int
    high: int
    if_missing: int
    is_code: bool
    bounds: np.ndarray


def guess_checks(network: Network, is_float: bool) -> list[Check] | None:
    if not network.knows_training_data:
        return None
    checks = []
    for position in np.flatnonzero(network.used_columns).tolist():
        column = network.encoding.columns[position]
        assert column.seen is not None
        if isinstance(column.seen, SeenNumbers):
            bounds, is_code = column.seen.bounds(), False
        else:
            assert isinstance(column, Categorical)
            is_code = not column.seen.is_open
            bounds = np.array([0, len(column.categories) - 1] if is_code else [-np.inf, np.inf], np.float32)
        if network.encoding.windows:
            low, high = _whole_bounds(bounds * 2**FRACTION_BITS, 2**24)
        else:
            low, high = map(_rank, bounds) if is_float else _whole_bounds(bounds, INT16_MAX)
        checks.append(Check(position, low, high, int(not column.seen.has_gaps), is_code, bounds))
    return checks


def _rank(value: np.float32) -> int:
    """An integer that sorts as the float does, like NAME_rank in C."""
    return int(np.abs(value).view(np.int32)) * (-1 if value < 0 else 1)


def _whole_bounds(bounds: np.ndarray, largest: int) -> tuple[int, int]:
    low, high = bounds.clip(-largest - 1, largest + 1).tolist()
    return math.ceil(low), math.floor(high)


def marker_conditions(network: Network, read: list[int], is_float: bool) -> list[tuple[str, str]]:
    """Each marker, and the C condition under which the feature at `column` is that marker. `read` is sorted."""
    positions: dict[float, set[int]] = {}
    for position in read:
        markers = getattr(network.encoding.columns[position], "markers", ())
        for marker in as_float32(np.array(markers)).tolist():
            if is_float or fits_int16(np.array(marker)):
                positions.setdefault(marker, set()).add(position)
    return [
        (spelt_markers((marker,)), _equals(marker, is_float) + _is_among(columns, read))
        for marker, columns in positions.items()
    ]


def fits_int16(values: np.ndarray) -> np.ndarray:
    return values == values.round().clip(-INT16_MAX, INT16_MAX)


def _equals(marker: float, is_float: bool) -> str:
    if not is_float:
        return f"value == {int(marker)}"
    return f"both.bits == 0x{int(np.float32(marker).view(np.uint32)):08X}" if marker else "!(both.bits << 1)"


def _is_among(columns: set[int], read: list[int]) -> str:
    """A further clause, which need be right only for the columns that are read."""
    if len(columns) == len(read):
        return ""
    if len(columns) > 1 and read[-1] < _MASK_BITS:
        return f" && (0x{sum(1 << each for each in columns):X}UL >> column & 1)"
    runs = [list(run) for is_in, run in groupby(read, columns.__contains__) if is_in]
    tests = [
        f"column == {run[0]}" if len(run) == 1 else f"(column >= {run[0]} && column <= {run[-1]})"
        for run in runs
    ]
    return f" && {tests[0]}" if len(tests) == 1 else f" && ({' || '.join(tests)})"


def remarks(column: Numeric | Categorical) -> str:
    """What the header's comment says of a column's numbers."""
    if not isinstance(column, Numeric):
        return ""
    seen = f", trained on {column.seen.least:.7g} to {column.seen.most:.7g}" if column.seen else ""
    return seen + (f"; {spelt_markers(column.markers)} for missing" if column.markers else "")
