"""Finds the table among a file's first rows: below any title, with or without a header."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from metanneal.errors import InputError, plural
from metanneal.learning.limits import check_file_shape
from metanneal.learning.tables.reading import Reading
from metanneal.learning.tables.spelling import is_gap, is_number

Row = tuple[int, list[str]]
"""A line's number, and its cells as text."""
SAMPLE_ROWS = 1000
_LONGEST_TITLE = 100
_ROWS_FOR_TYPES = 30


class Layout(NamedTuple):
    width: int
    header: list[str] | None
    first_line: int
    """Of the rows below the header."""
    notes: list[str]


def find_layout(rows: list[Row], reading: Reading, expected: Sequence[str]) -> Layout:
    """`rows` are the first that hold anything. `expected` names settle whether a row with them is the header."""
    if len(rows) < SAMPLE_ROWS:
        rows = rows[: max(len(rows) - (reading.footer or 0), 0)]
    if not rows:
        raise InputError("The file is empty. Check the path, --skip and --footer.")
    width = Counter(len(row) for _, row in rows[::-1]).most_common(1)[0][0]
    check_file_shape(1, width)
    start = _title_rows(rows, width) if reading.skip is None else 0
    (line, top), below = rows[start], [row for _, row in rows[start + 1 :] if len(row) >= width]
    notes = [f"Left out the lines above line {line} as a title (--skip sets their number)."] if start else []
    is_short = len(top) == width - 1 and reading.header is not False and not any(map(is_number, top))
    if is_short and not any(row[width - 1] for row in below):  # Only the rows end in a separator.
        top = [*top, ""]
    elif is_short and _are_row_names([row[0] for row in below]):
        top = ["", *top]
        notes.append(
            "The header is one name short, so the first column was taken for row names, as R writes them."
        )
    elif len(top) < width or any(top[width:]):
        raise InputError(
            f"Line {line} has {plural(len(top), 'cell')}, but most lines have {width}. "
            "Fix that line, set --separator, or leave it out with --skip."
        )
    has_header = (
        _is_header(
            top[:width], [row for row in below if row != top or any(map(is_number, row))], line, expected
        )
        if reading.header is None
        else reading.header
    )
    if not has_header:
        if reading.header is None:
            notes.append(f"Line {line} was taken for data, so the columns are x0, x1 and so on (--header).")
        return Layout(width, None, line, notes)
    if start + 1 == len(rows):
        raise InputError("The file has a header but no rows. Add rows, or pass --no-header.")
    return Layout(width, top[:width], rows[start + 1][0], notes)


def _are_row_names(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(cell.isdecimal() or not is_number(cell) for cell in cells)


def _is_numeric(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not is_gap(cell)]
    return bool(filled) and sum(map(is_number, filled)) >= 0.8 * len(filled)


def _title_rows(rows: list[Row], width: int) -> int:
    """How many rows stand above the header, or above the data where there is none."""
    body = [row for _, row in rows[len(rows) // 2 :] if len(row) >= width][:_ROWS_FOR_TYPES]
    numeric = [at for at in range(width) if _is_numeric([row[at] for row in body])]
    used = sum(any(row[at] for row in body) for at in range(width))

    def is_data(row: list[str]) -> bool:
        cells = [row[at] for at in numeric if at < len(row) and not is_gap(row[at])]
        return len(row) >= width and bool(cells) and all(map(is_number, cells))

    def is_full(row: list[str]) -> bool:
        filled = sum(map(bool, row))
        if len(row) == width - 1:  # A header, over row names or over rows that end in a separator.
            return filled == len(row) >= used - 1 and filled > (width > 2) and not any(map(is_number, row))
        return len(row) >= width and not any(row[width:]) and filled >= used - (not row[0])

    above = list(
        itertools.takewhile(lambda row: not is_data(row[1]), rows[: min(_LONGEST_TITLE, len(rows) - 1)])
    )
    full = [index for index, (_, row) in enumerate(above) if is_full(row)]
    if full:
        # Of several rows that could be the header, an empty line tells which one begins the table.
        begins = [index for index in full if numeric and index and rows[index][0] > rows[index - 1][0] + 1]
        start = begins[-1] if begins and len(above) - begins[-1] == 1 else full[0]
        if len(rows[start][1]) < width and start + 1 in full and len(rows[start + 1][1]) >= width and numeric:
            start += 1
        if numeric or all(_is_title(row, width, 0.5) for _, row in rows[:start]):
            return start if not any(_has_numbers_only(row) for _, row in rows[:start]) else 0
    return sum(1 for _ in itertools.takewhile(lambda row: _is_title(row[1], width, 0.0), above))


def _has_numbers_only(row: list[str]) -> bool:
    return sum(map(bool, row)) > 1 and all(is_number(cell) or is_gap(cell) for cell in row)


def _is_title(row: list[str], width: int, filled_share: float) -> bool:
    """Whether a row of words has another length than the table's, or is filled only at its start or sparsely."""
    filled = [cell for cell in row if cell]
    if len(row) < width or any(row[width:]):
        return 2 * sum(map(is_number, filled)) <= len(filled) or 2 * len(filled) < width
    return not is_gap(filled[0]) and len(filled) <= max(filled_share * width, bool(row[0] and width > 2))


def _is_header(top: list[str], below: list[list[str]], line: int, expected: Sequence[str]) -> bool:
    """Each column votes by whether its first cell is unlike the rest."""
    if {name.casefold() for name in expected if not is_number(name)} & {cell.casefold() for cell in top}:
        return True
    numbered = [cell for cell in top if is_number(cell)]
    if len(numbered) >= 3 and numbered == [str(at) for at in range(len(numbered))]:
        return True
    unlike, alike, rare = 0, 0, 0
    for at, first in enumerate(top):
        rest = [row[at] for row in below]
        if is_gap(first):
            continue
        if not rest or _is_numeric(rest[:_ROWS_FOR_TYPES]):
            unlike, alike = unlike + (bool(rest) and not is_number(first)), alike + is_number(first)
        elif first.casefold() in map(str.casefold, rest):
            alike += 1
        elif len(set(rest)) * 20 <= len(rest) < SAMPLE_ROWS - _LONGEST_TITLE:
            rare += 1
    if alike and (unlike or rare):
        raise InputError(
            f"Line {line} looks partly like a header and partly like data. Pass --header or --no-header, "
            "or leave it out with --skip."
        )
    return not alike
