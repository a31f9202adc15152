"""A file's named columns, with a note on everything that was guessed in reading them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from metanneal.errors import InputError, MissingFileError, listed, plural, suggest, unreadable
from metanneal.learning.categories import match_spellings, merge_spellings
from metanneal.learning.limits import MAX_FILE_BYTES, TOO_LARGE, check_limit
from metanneal.learning.tables import extra_rows
from metanneal.learning.tables.column import Column
from metanneal.learning.tables.layout import Layout, find_layout
from metanneal.learning.tables.reading import Reading
from metanneal.learning.tables.spelling import folded, is_missing, spelt
from metanneal.learning.tables.text_file import TextFile
from metanneal.learning.tables.typed_files import ParquetFile, Workbook

_DECIMAL_COMMA = re.compile(r"-?([\d.]+,(\d{1,2}|\d{4,})|0,\d{3})")
_DECIMAL_COMMAS = "Read commas inside numbers as decimal marks (--decimal; --text makes a column categories)."


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class Sheet:
    """It knows its `names` at once, and has `columns` after `load`. Those without a name are x0, x1 and so on.

    `expected` names settle whether a row that holds them is the header.
    """

    columns: dict[str, Column]
    lines: np.ndarray

    def __init__(self, path: Path, reading: Reading, expected: Sequence[str] = ()) -> None:
        self.reading, self._file = reading, _opened(path, reading)
        sample = self._file.sample
        if isinstance(self._file, ParquetFile) and sample:
            self._layout = Layout(len(sample[0][1]), sample[0][1], 2, [])
        else:
            self._layout = find_layout(sample, reading, expected)
        width, header = self._layout.width, self._layout.header
        self.notes, self.has_header = [self._file.description, *self._layout.notes], header is not None
        self._sample = [row for line, row in sample if line >= self._layout.first_line and len(row) >= width]
        # A spreadsheet that opens a file with the wrong separator pads each row with its own.
        self._padding = {width - 1} if header and re.fullmatch(",,+|;;+", header[-1]) else set()
        rows = [header or [""] * width, *self._sample]
        filled = [at for at in range(width - len(self._padding)) if any(row[at] for row in rows)]
        positions = range(filled[0], filled[-1] + 1) if filled else range(width)
        self.names = [(header and header[at]) or f"x{index}" for index, at in enumerate(positions)]
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"Two columns are named {twice[0]!r}. Rename one, or pass --no-header.")
        self._positions = dict(zip(self.names, positions, strict=True))

    def find(self, wanted: str) -> str | None:
        """The name of the column meant, whatever its letter case."""
        if wanted in self._positions:
            return wanted
        alike = [name for name in self.names if folded(name) == folded(wanted.strip())]
        if len(alike) > 1:
            raise InputError(f"{wanted!r} could mean the column {alike[0]!r} or {alike[1]!r}. Rename one.")
        return alike[0] if alike else None

    def named(self, wanted: str, option: str) -> str:
        """The same for an option, which may also give a position from 0."""
        names = self.names
        found = self.find(wanted) or (wanted.isdecimal() and int(wanted) < len(names) and names[int(wanted)])
        if not found:
            raise InputError(f"There is no column {wanted!r} for {option}. {suggest(wanted, names)}")
        return found

    def load(self, as_text: Collection[str]) -> None:
        """Read all rows. The columns `as_text` keep their spelling even if they hold only numbers."""
        layout = self._layout
        as_text = self.names if self.reading.decimal == "," or self._doubtful_marks == ",." else as_text
        texts = {at for name, at in self._positions.items() if name in as_text or not self._looks_plain(at)}
        cells, self.lines = self._file.columns(layout.first_line, layout.width, texts)
        if not len(self.lines):
            raise InputError("The file has a header but no rows. Add rows, or check --footer.")
        names = {at: name for name, at in self._positions.items()}
        columns = {
            at: Column(names.get(at, ""), each, self.lines, self.reading.missing, self._file.is_typed)
            for at, each in enumerate(cells)
        }
        for at in sorted(columns.keys() - names.keys() - self._padding):
            if not columns[at].is_empty:
                line = self.lines[(columns[at].labels()[0] >= 0).argmax()]
                raise InputError(
                    f"Line {line} has a cell beside the table, in column {at + 1}. Remove it, or name that column."
                )
        self.columns = {name: columns[at] for at, name in names.items()}
        self._leave_out(extra_rows.repeated_headers(self.columns.values()), "that repeat the header")
        if self.reading.footer is None:
            self._leave_out(
                extra_rows.summary_rows(self.columns.values()), "of totals or means (--footer 0 keeps them)"
            )

    def looks_continuous(self, name: str) -> bool:
        """Whether the first rows show that the column cannot hold classes, so that its spelling does not matter."""
        at = self._positions[name]
        return self._looks_plain(at) and len({row[at] for row in self._sample if "." in row[at]}) > 100

    @cached_property
    def _doubtful_marks(self) -> str:
        """The marks that may as well group thousands. Beside semicolons or decimal commas, a point is one."""
        has_commas = any(_DECIMAL_COMMA.fullmatch(cell) for row in self._sample[:50] for cell in row)
        return ",." if (has_commas or self._file.separator == ";") and not self.reading.decimal else ","

    @cached_property
    def _shared_mark(self) -> str | None:
        """The decimal mark of the numeric columns, if they agree."""
        columns = (each for name, each in self.columns.items() if name not in self.reading.text)
        marks = {column.decimal_mark() for column in columns if column.holds_numbers} - {None}
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def missing_among_numbers(self) -> set[str]:
        """How the first rows spell a missing number, and so how this file spells any missing value."""
        numeric = [at for name, at in self._positions.items() if self.columns[name].holds_numbers]
        return {row[at] for row in self._sample for at in numeric if is_missing(row[at])}

    def _looks_plain(self, at: int) -> bool:
        """Whether the library's parser is likely to read the column as numbers."""
        cells = [row[at] for row in self._sample[:50] if not is_missing(row[at])]
        return all(
            cell.lstrip("+-").replace(".", "", 1).lower().partition("e")[0].isdecimal() for cell in cells
        )

    def note_left_out(self, rows: np.ndarray, reason: str) -> None:
        if rows.any():
            lines = listed(self.lines[rows])
            self.notes.append(f"Left out {plural(rows.sum(), 'row')} {reason}, at line {lines}.")

    def _leave_out(self, rows: np.ndarray, reason: str) -> None:
        if rows.any() and not rows.all():
            self.note_left_out(rows, reason)
            self.lines = self.lines[~rows]
            self.columns = {name: column.of_rows(~rows) for name, column in self.columns.items()}

    def numbers(self, name: str, typical: float | None = None) -> np.ndarray:
        """Where the column does not show whether 1,234 is over a thousand, its `typical` size or the others do."""
        column = self.columns[name]
        mark = self.reading.decimal or column.decimal_mark()
        if not mark and (row := column.doubtful_text(self._doubtful_marks)) is not None:
            mark = self._shared_mark if typical is None else column.mark_near(typical)
            if not mark:
                doubt = "may hold a decimal mark or a thousands mark. Pass --decimal , or --decimal ."
                column.refuse(np.arange(len(self.lines)) == row, doubt)
            value = spelt([column.text_at(row)]).by_mark[mark or "."][0]
            because = "like the other columns" if typical is None else "which is near the values in training"
            self.notes.append(
                f"Read {column.text_at(row)!r} in {name!r} as {value:g}, {because} (--decimal)."
            )
        values = column.numbers(mark or ".")
        if column.decimal_mark() == "," and not self.reading.decimal and _DECIMAL_COMMAS not in self.notes:
            self.notes.append(_DECIMAL_COMMAS)
        if column.unit:
            self.notes.append(f"Read {name!r} without its unit, {column.unit} (--text makes it categories).")
        if column.gaps:
            self.notes.append(
                f"Read {listed(list(map(repr, column.gaps)))} in {name!r} as missing (--text keeps it)."
            )
        return values

    def categories(
        self, name: str, known: tuple[str, ...] | None = None, is_exact: bool = False
    ) -> np.ndarray:
        """Other spellings of a word take the `known` one, or else the commonest, unless they are to be exact."""
        column = self.columns[name]
        if known is not None:
            kept = {word for word in column.doubtful_words if folded(word) in map(folded, known)}
        else:
            kept = set() if column.holds_numbers else column.doubtful_words
            if not is_exact and (kept := kept - {"?", *self.missing_among_numbers}):
                self.notes.append(f"Read {listed(sorted(kept))} in {name!r} as a category (--missing).")
        codes, texts = column.keeping(kept).labels()
        if known is not None or is_exact:
            names = match_spellings(texts, texts if known is None else known)
        else:
            names = merge_spellings(texts, np.bincount(codes + 1, minlength=len(texts) + 1)[1:])
        if merged := [f"{old!r} as {new!r}" for old, new in zip(texts, names, strict=True) if old != new]:
            flag = "" if known is not None else " (--text keeps them apart)"
            self.notes.append(f"In {name!r}, read {listed(merged)}{flag}.")
        return np.array([*names, None], object)[codes]


def _opened(path: Path, reading: Reading) -> Any:
    try:
        check_limit(path.stat().st_size, MAX_FILE_BYTES, f"bytes in {path.name}", TOO_LARGE)
        path.open("rb").close()
        if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip"):
            raise InputError("The file is compressed. Unpack it first.")
        kind = {".xlsx": Workbook, ".xlsm": Workbook, ".parquet": ParquetFile}.get(
            path.suffix.lower(), TextFile
        )
        return kind(path, reading)
    except FileNotFoundError:
        raise MissingFileError(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise unreadable(path, error) from None
