"""Markers: the numbers, such as -200 or -9999, that loggers write where they have no reading."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from metanneal.errors import listed

_MOST_MARKERS = 4
_FEWEST_READINGS = 10
"""With fewer distinct values a column may hold codes or settings, among which a gap means little."""
_WIDE_GAP = 3
"""In ranges of the readings. A cap such as 99999 on incomes is nearer than this, and is a reading."""
_SURE_DIGITS = re.compile(
    r"9{3,}8?|9{2,}[87]|8{3,}|7{3,}|3276[78]|6553[56]|214748364[78]|429496729[56]|27315"
)
"""Runs of a digit, the limits of integer types and absolute zero, wherever the decimal point is."""
_SHORT_CODES = (99, 255, -127, -128)
_FILL_VALUE = 1e20
"""Scientific formats fill gaps with numbers of at least this size."""


def markers_in(values: np.ndarray) -> tuple[float, ...]:
    """The values that are spelt like a code, and lie at an end of the column, well apart from its readings."""
    values = values[~np.isnan(values)]
    if not len(values) or not (_is_code(values.min()) or _is_code(values.max())):
        return ()
    distinct, counts = np.unique(values, return_counts=True)
    low, high = (_codes_at_start(distinct[::step], counts[::step]) for step in (1, -1))
    # Take the most candidates that all lie apart from what is left.
    for below, above in sorted(np.ndindex(low + 1, high + 1), key=sum, reverse=True):
        readings = distinct[below : len(distinct) - above]
        found = np.append(distinct[:below], distinct[len(distinct) - above :])
        if len(readings) > 1 and all(_is_apart(each, readings) for each in found.tolist()):
            return tuple(found.tolist())
    return ()


def declared_markers(table: Any) -> Mapping[str, tuple[float, ...]] | None:
    """The markers by column that a pandas data frame states in its `attrs`. None are then looked for."""
    attributes = getattr(table, "attrs", None)
    return attributes.get("markers") if isinstance(attributes, Mapping) else None


def marker_notes(markers: Mapping[str, tuple[float, ...]], overrule: str) -> list[str]:
    """A sentence for each set of markers, on the columns that have it."""
    notes = []
    for found in sorted(set(markers.values()) - {()}):
        names = [name for name in markers if markers[name] == found]
        notes.append(f"Read {spelt_markers(found)} as missing in {listed(names)} ({overrule}).")
    return notes


def spelt_markers(markers: tuple[float, ...]) -> str:
    return " and ".join(f"{each:.12g}" for each in markers)


def _codes_at_start(distinct: np.ndarray, counts: np.ndarray) -> int:
    """A round or short number could be a reading, so it must repeat."""
    most = min(_MOST_MARKERS, len(distinct))
    for at in range(most):
        if not (_is_sure_code(distinct[at]) or (counts[at] > 1 and _is_code(distinct[at]))):
            return at
    return most


def _digits(value: float) -> str:
    """The significant digits, of which a float32 keeps about seven."""
    return f"{abs(value):.{9 if value % 1 == 0 else 6}e}".partition("e")[0].replace(".", "").rstrip("0")


def _is_sure_code(value: float) -> bool:
    return abs(value) >= _FILL_VALUE or (abs(value) > 9 and bool(_SURE_DIGITS.fullmatch(_digits(value))))


def _is_code(value: float) -> bool:
    if not np.isfinite(value):
        return False
    is_round_negative = value <= -1 and (len(_digits(value)) == 1 or _digits(value) in ("99", "88", "77"))
    return is_round_negative or value in _SHORT_CODES or _is_sure_code(value)


def _is_apart(code: float, readings: np.ndarray) -> bool:
    lowest, highest = float(readings[0]), float(readings[-1])
    gap, span = max(lowest - code, code - highest), highest - lowest
    if abs(code) >= _FILL_VALUE:
        return gap > 1e9 * span
    if len(readings) < _FEWEST_READINGS:
        return abs(code) >= 99 and gap > (_WIDE_GAP if code < 0 else 10) * span
    if code > 0:
        return gap > _WIDE_GAP * span
    # Among readings that are never negative, the gap need only be wider than the lowest twentieth of them.
    if lowest >= 0 and highest > 1:
        return gap > min(span / 2, 2 * (readings[max(len(readings) // 20, 2)] - lowest))
    return gap > (span / 2 if code <= -99 else _WIDE_GAP * span)
