"""Finds the table among a file's rows: below any title, with or without a header."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from metanneal.errors import InputError, plural, suggest
from metanneal.learning.tables.cells import Cells, folded, is_missing, is_number
from metanneal.learning.tables.formats import Row, read_rows
from metanneal.learning.tables.reading import Reading

_SAMPLE_ROWS = 1000


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class Sheet:
    """A file's columns. Those without a name are called x0, x1 and so on, by position.

    `expected` names settle whether a row that holds them is the header.
    """

    def __init__(self, path: Path, reading: Reading, expected: Sequence[str] = ()) -> None:
        self.reading = reading
        self.notes: list[str] = []
        rows, self.separator = read_rows(path, reading)
        if not rows:
            raise InputError("The file is empty. Check the path, --skip and --footer.")
        width = Counter(len(row) for _, row in rows[::-1]).most_common(1)[0][0]
        rows = self._below_title(rows, width) if reading.skip is None else rows
        if len(rows[0][1]) == width - 1 and not any(
            map(is_number, rows[0][1])
        ):  # R leaves row names unnamed.
            rows[0][1].insert(0, "")
        for line, row in rows:
            if len(row) < width or any(row[width:]):
                raise InputError(
                    f"Line {line} has {plural(len(row), 'cell')}, but most lines have {width}. "
                    "Fix that line, set --separator, or leave out notes at the end with --footer."
                )
        filled = [at for at in range(width) if any(row[at] for _, row in rows)]
        texts = [[row[at] for _, row in rows] for at in range(filled[0], filled[-1] + 1)]
        self.has_header = True if path.suffix.lower() == ".parquet" else reading.header
        if self.has_header is None:
            self.has_header = _starts_with_header(texts, rows[0][0], expected)
        self.lines = np.array([line for line, _ in rows[self.has_header :]])
        if not len(self.lines):
            raise InputError("The file has a header but no rows. Add rows, or pass --no-header.")
        names = [(self.has_header and column[0]) or f"x{at}" for at, column in enumerate(texts)]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"Two columns are named {twice[0]!r}. Rename one, or pass --no-header.")
        self.columns = {
            name: Cells(name, column[self.has_header :], self.lines, reading.missing)
            for name, column in zip(names, texts, strict=True)
        }

    def find(self, wanted: str) -> str | None:
        """The name of the column meant, whatever its letter case."""
        if wanted in self.columns:
            return wanted
        return next((name for name in self.columns if folded(name) == folded(wanted)), None)

    def named(self, wanted: str, option: str) -> str:
        """The same for an option, which may also give a position from 0."""
        names = list(self.columns)
        found = self.find(wanted) or (wanted.isdecimal() and int(wanted) < len(names) and names[int(wanted)])
        if not found:
            raise InputError(f"There is no column {wanted!r} for {option}. {suggest(wanted, names)}")
        return found

    def numbers(self, name: str) -> np.ndarray:
        return self.columns[name].numbers(self.reading.decimal, self._decimal_marks, self.separator == ";")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return {
            mark for cells in self.columns.values() if cells.holds_numbers for mark in cells.decimal_marks()
        }

    def _below_title(self, rows: list[Row], width: int) -> list[Row]:
        for start, (_, row) in enumerate(rows):
            filled = [cell for cell in row if cell]
            is_odd = len(row) != width and not (len(row) > width and not any(row[width:]))
            is_words = sum(map(is_number, filled)) * 2 < len(filled) or len(filled) * 2 < width
            is_sparse = (
                len(filled) <= (width - 1) // 2
                and not is_number(filled[0])
                and bool(row[0] or len(filled) == 1)
            )
            is_r_header = len(row) == width - 1 > 1 and all(row) and not any(map(is_number, row))
            if is_r_header and start + 1 < len(rows) and any(map(is_number, rows[start + 1][1])):
                break
            if not ((is_odd and is_words) or (is_sparse and len(filled) <= 2)) or start == len(rows) - 1:
                break
        if start:
            self.notes.append(
                f"The table starts at line {rows[start][0]}; what is above it was taken as a title."
            )
        return rows[start:]


def _starts_with_header(texts: list[list[str]], line: int, expected: Sequence[str]) -> bool:
    """Each column votes by whether its first cell is unlike the rest."""
    first = [column[0] for column in texts]
    if {name.casefold() for name in expected if not is_number(name)} & {cell.casefold() for cell in first}:
        return True
    numbered = [cell for cell in first if is_number(cell)]
    if len(numbered) >= 3 and numbered == [str(at) for at in range(len(numbered))]:
        return True
    unlike, alike, rare = 0, 0, 0
    for top, *rest in (column[:_SAMPLE_ROWS] for column in texts):
        cells = Cells("", rest, np.empty(0), ()) if rest else None
        if is_missing(top):
            continue
        if cells is None or cells.holds_numbers:
            unlike, alike = unlike + (cells is not None and not is_number(top)), alike + is_number(top)
        elif top.casefold() in map(str.casefold, rest):
            alike += 1
        elif len(cells.distinct) * 20 <= len(rest) < _SAMPLE_ROWS - 1:
            rare += 1
    if alike and (unlike or rare):
        raise InputError(
            f"Line {line} looks partly like a header and partly like data. Pass --header or --no-header."
        )
    return not alike
