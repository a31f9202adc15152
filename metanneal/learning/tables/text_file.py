"""A delimited text file. pandas parses its cells; the csv module tells which lines they came from."""

import csv
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import numpy as np
import pandas as pd

from metanneal.errors import InputError, plural, suggest
from metanneal.learning.limits import check_file_shape
from metanneal.learning.tables import spelling
from metanneal.learning.tables.layout import SAMPLE_ROWS
from metanneal.learning.tables.reading import Reading

_SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_QUOTES: dict[str, dict[str, Any]] = {
    "doubled": {},
    "backslash": {"escapechar": "\\"},
    "plain": {"quoting": csv.QUOTE_NONE},
}
_ROWS_FOR_SEPARATOR = 200
_SAMPLE_CHARACTERS = 500_000


class TextFile:
    is_typed = False

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading, self.first_line = path, reading, (reading.skip or 0) + 1
        self.encoding, encoding_name = _encoding(path, reading.encoding)
        with self._opened(self.first_line) as file:
            head = file.readlines(_SAMPLE_CHARACTERS)
            head += itertools.islice(file, max(20 - len(head), 0))
        self.separator = _separator(head, reading.separator)
        self.quotes, (self._lines, self._cells, self._filled) = self._shape()
        with self._opened(self.first_line) as file:
            rows = zip(self._lines.tolist(), _rows(file, self.separator, self.quotes), strict=False)
            filled = (row for row in rows if any(row[1]))
            self.sample = list(itertools.islice(filled, min(SAMPLE_ROWS, max(len(head), 20))))
        name = next((f"{name}s" for name, each in _SEPARATORS.items() if each == self.separator), None)
        self.description = (
            f"Read as {encoding_name} (--encoding), with {name or repr(self.separator)} between cells (--separator)"
            + ("." if self.quotes == "doubled" else f", and {self.quotes} quotes (--quotes).")
        )

    def columns(
        self, first_line: int, width: int, as_text: Collection[int]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The cells of the rows from `first_line` on that hold anything, by column; and those rows' lines."""
        lines, counts, filled = (
            each[self._lines >= first_line] for each in (self._lines, self._cells, self._filled)
        )
        kept = np.flatnonzero(filled)
        check_file_shape(len(kept), width)
        kept = kept[: max(len(kept) - (self.reading.footer or 0), 0)]
        if not len(kept):
            return [], kept
        if len(
            ragged := kept[(counts[kept] < width) | (filled[kept] > width)]
        ):  # pandas would pad or cut them.
            raise InputError(
                f"Line {lines[ragged[0]]} has {plural(counts[ragged[0]], 'cell')}, but most lines have {width}. Fix "
                "that line, set --separator, or leave out what is above or below the table with --skip or --footer."
            )
        parse = partial(self._parse, first_line, width, int(kept[-1]) + 1)
        parsed = parse(range(width), as_text)
        # pandas would change how TRUE is spelt, and a float would round a long whole number.
        if unforeseen := [
            at
            for at, cells in parsed.items()
            if at not in as_text and (cells.dtype.kind not in "if" or (np.abs(cells) > 2**53).any())
        ]:
            parsed |= parse(unforeseen, unforeseen)
        rows = slice(None) if len(kept) == kept[-1] + 1 else kept
        cells = (parsed.pop(at)[rows] for at in range(width))
        return [each if each.dtype == object else each.astype(float, copy=False) for each in cells], lines[
            kept
        ]

    def _shape(self) -> tuple[str, np.ndarray]:
        """The first use of quotes under which the whole file is well formed, and the file's `_measured` rows."""
        faults = []
        for quotes in [self.reading.quotes] if self.reading.quotes else _QUOTES:
            try:
                return quotes, np.fromiter(
                    itertools.chain.from_iterable(self._measured(quotes)), np.int32
                ).reshape(-1, 3).T
            except csv.Error as error:
                faults.append(error)
        raise InputError(
            f"{faults[0]} Fix it, leave it out with --skip, or say what quotes mean with --quotes: doubled inside "
            "a quoted cell, after a backslash there, or plain characters."
        )

    def _measured(self, quotes: str) -> Iterator[tuple[int, int, int]]:
        """Each row's first line, its number of cells, and how far those are filled."""
        separator, is_guess, number = self.separator, not self.reading.quotes, self.first_line
        blank, is_spaced = f"{separator} \t\r\n", separator == " "
        between = "[ \t]" if is_spaced else re.escape(separator)
        padding, quoted = (
            re.compile(f'" +(?={between}|$)'),
            re.compile(f'(^|{between}) *"[^"]*" *({between}|$)'),
        )
        with self._opened(self.first_line) as file:
            for text in file:
                if not is_spaced and '"' not in text and (quotes != "backslash" or "\\" not in text):
                    cells, end = text.count(separator) + 1, len(text.rstrip(blank))
                    yield number, cells, end and cells - text.count(separator, end)
                    number += 1
                    continue
                lines, read = itertools.tee(itertools.chain([text], file))
                try:
                    unpadded = (padding.sub('" ' if is_spaced else '"', line) for line in lines)
                    row = next(reader := _reader(unpadded, separator, quotes, strict=True))
                except csv.Error:
                    raise csv.Error(f"Line {number} has a quote that does not enclose a cell.") from None
                if is_guess and reader.line_num > 1 and len(row) > 1:
                    alone = _rows(itertools.islice(read, reader.line_num), separator, "plain")
                    if all(len(cells) == len(row) for cells in alone if any(cells)):
                        raise InputError(
                            f"A quote in line {number} joins {reader.line_num} lines that each look like a row. "
                            "Pass --quotes plain if they are rows, or --quotes doubled if they are one."
                        )
                if is_guess and quotes == "plain" and quoted.search(text):
                    raise csv.Error("Other cells are quoted.")
                yield number, len(row), next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)
                number += reader.line_num

    def _parse(
        self, first_line: int, width: int, rows: int, wanted: Collection[int], as_text: Collection[int]
    ) -> dict[int, np.ndarray]:
        with self._opened(first_line) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            try:
                frame = pd.read_csv(
                    file,
                    sep=r"\s+" if self.separator == " " else self.separator,
                    header=None,
                    names=range(width),
                    usecols=list(wanted),
                    index_col=False,
                    nrows=rows,
                    dtype=dict.fromkeys(as_text, object),
                    na_values={at: [""] if at in as_text else spelling.MISSING for at in wanted},
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    **_QUOTES[self.quotes],
                )
            except (ValueError, OverflowError) as error:
                raise InputError(f"The file cannot be split into cells ({error}). Check --quotes.") from None
        if len(frame) != rows:
            raise InputError(
                "The file's quotes or line endings are inconsistent. Save it again as CSV or xlsx."
            )
        return {at: cells.to_numpy() for at, cells in frame.items()}

    def _opened(self, first_line: int) -> TextIO:
        file = self.path.open(encoding=self.encoding)
        next(itertools.islice(file, first_line - 1, first_line - 1), None)
        return file


def _encoding(path: Path, given: str | None) -> tuple[str, str]:
    """The name for Python, and that for the user."""
    encodings = [given] if given else list(_ENCODINGS)
    # With no sample to judge by how natural it looks, the library takes the first encoding that is valid.
    decoded = charset_normalizer.from_path(
        path, steps=1, chunk_size=1, threshold=10, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(
            f"The file holds NUL bytes or is otherwise not text in {given or ' or '.join(_ENCODINGS.values())}. "
            "Set --encoding, or save it as CSV, xlsx or Parquet."
        )
    name = given or _ENCODINGS[decoded.encoding]
    # Nearly any bytes are valid in it, so show the user what came of them.
    if name == "Windows-1252" and (word := re.search(r'[^\s,;|"]{0,15}[^\0-\x7f][^\s,;|"]{0,15}', text)):
        name += f", which gives {word[0]!r}"
    return "utf_8_sig" if decoded.encoding == "utf_8" else decoded.encoding, name


def _separator(head: list[str], given: str | None) -> str:
    if given is None:
        uses = list(_QUOTES)[: None if any('"' in line for line in head) else 1]
        return max(
            _SEPARATORS.values(), key=lambda each: max(_fitness(head, each, quotes) for quotes in uses)
        )
    separator = _SEPARATORS.get(given, given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(
            f"--separator must be one character or a separator's name. {suggest(given, _SEPARATORS)}"
        )
    return separator


def _fitness(head: list[str], separator: str, quotes: str) -> tuple[bool, float]:
    """Whether a separator cuts most rows alike, and how cleanly. Ties go to the one rarest inside cells."""
    try:
        rows = list(itertools.islice(filter(any, _rows(head, separator, quotes)), _ROWS_FOR_SEPARATOR))
    except csv.Error:
        return False, 0.0
    width, count = Counter(map(len, rows[::-1])).most_common(1)[0] if rows else (0, 0)
    if width < 2 or count < 0.5 * len(rows):
        return False, float(separator == ",")
    cells = [cell for row in rows for cell in row[:50] if cell] or [""]
    neatness = sum(
        1 if spelling.is_number(cell) else -any(mark in cell for mark in '\t;,|"') for cell in cells
    )
    return True, round(neatness / len(cells) + count / len(rows), 1)


def _reader(lines: Iterable[str], separator: str, quotes: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict, **_QUOTES[quotes])


def _rows(lines: Iterable[str], separator: str, quotes: str) -> Iterator[list[str]]:
    return ([cell.strip() for cell in row] for row in _reader(lines, separator, quotes))
