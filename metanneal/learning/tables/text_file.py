"""A delimited text file. pandas parses its cells; the csv module tells which lines they came from."""

import csv
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import numpy as np
import pandas as pd

from metanneal.errors import InputError, plural, suggest
from metanneal.learning.limits import check_file_shape
from metanneal.learning.tables import spelling
from metanneal.learning.tables.layout import SAMPLE_ROWS, Row
from metanneal.learning.tables.reading import Reading

_SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_MAY_BE_EMPTY = re.compile(rb"\n[^-+.\w]{2}")
_ROWS_FOR_SEPARATOR = 200
_SAMPLE_CHARACTERS = 4_000_000


class TextFile:
    is_typed = False

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading = path, reading
        self.encoding, encoding_name = _encoding(path, reading.encoding)
        self.first_line = (reading.skip or 0) + 1
        with self._opened(self.first_line) as file:
            head = file.readlines(_SAMPLE_CHARACTERS // 8)
            head += itertools.islice(file, max(20 - len(head), 0))
        self.separator = _separator(head, reading.separator)
        with self._opened(self.first_line) as file:
            rows = (row for row in _split(file, self.separator, self.first_line) if any(row[1]))
            self.sample = list(itertools.islice(rows, min(SAMPLE_ROWS, max(len(head), 20))))
        name = next((name for name, each in _SEPARATORS.items() if each == self.separator), None)
        self.description = (
            f"Read as {encoding_name} (--encoding), with {f'{name}s' if name else repr(self.separator)} "
            "between cells (--separator)."
        )

    @property
    def doubtful_marks(self) -> str:
        """The marks that may as well group thousands. Where semicolons separate cells, a point is one of them."""
        return ",." if self.separator == ";" else ","

    def columns(
        self, first_line: int, width: int, as_text: Collection[int]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The cells of the rows from `first_line` on that hold anything, by column; and those rows' lines."""
        lines, is_filled = self._regular_lines(first_line, width) or self._lines(first_line, width)
        check_file_shape(is_filled.sum(), width)
        kept = np.flatnonzero(is_filled)
        kept = kept[: max(len(kept) - (self.reading.footer or 0), 0)]
        if not len(kept):
            return [], kept
        if self.reading.decimal == "," or (self.separator == ";" and not self.reading.decimal):
            as_text = range(width)
        parse = partial(self._parse, first_line, width, int(kept[-1]) + 1)
        parsed = parse(range(width), as_text)
        # pandas would change how such cells are spelt, as it does with TRUE.
        if unforeseen := [
            at for at, cells in parsed.items() if at not in as_text and cells.dtype.kind not in "if"
        ]:
            parsed |= parse(unforeseen, unforeseen)
        rows = slice(None) if len(kept) == kept[-1] + 1 else kept
        cells = [parsed.pop(at) for at in range(width)]
        return [
            each[rows] if each.dtype == object else each[rows].astype(float, copy=False) for each in cells
        ], lines[kept]

    def _regular_lines(self, first_line: int, width: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The same as `_lines` in a third of the time, for a file in which each line is a full row without quotes."""
        if width < 3 or self.separator == " ":
            return None
        count, kept = 0, f'{self.separator}"\n'.encode()
        others = bytes(set(range(256)) - set(kept))
        with self._opened(first_line) as file:
            while block := f"{file.read(2**18)}{file.readline()}".encode():
                marks = block.translate(None, others).removesuffix(b"\n") + b"\n"
                rows = len(marks) // width
                if marks != (kept[:1] * (width - 1) + b"\n") * rows or _MAY_BE_EMPTY.search(
                    b"\n" + block[:-1]
                ):
                    return None
                count += rows
        return np.arange(first_line, first_line + count), np.ones(count, bool)

    def _lines(self, first_line: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's first line, and whether it holds anything. pandas would pad or cut a row in silence."""
        lines, empty, faults, separator = [], [], [], self.separator
        blank, number = f"{separator} \t\r\n", first_line
        with self._opened(first_line) as file:
            for text in file:
                lines.append(number)
                number += 1
                if separator != " " and text.count(separator) == width - 1 and '"' not in text:
                    if not text.strip(blank):
                        empty.append(len(lines) - 1)
                    continue
                reader = _reader(itertools.chain([text], file), separator)
                row = _next_row(reader, lines[-1]) or []
                number += reader.line_num - 1
                if not any(row):
                    empty.append(len(lines) - 1)
                elif len(row) < width or any(row[width:]):
                    faults.append((len(lines) - 1, len(row), reader.line_num))
                    if len(faults) > (self.reading.footer or 0):
                        break
        is_filled = np.ones(len(lines), bool)
        is_filled[empty] = False
        if faults and is_filled[faults[0][0] :].sum() > (self.reading.footer or 0):
            raise _ragged_error(lines[faults[0][0]], *faults[0][1:], width)
        return np.array(lines), is_filled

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
                    na_values=spelling.MISSING,
                    keep_default_na=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
            except (ValueError, OverflowError) as error:
                raise InputError(
                    f"The file cannot be split into cells ({error}). Look for an unclosed quote."
                ) from None
        if len(frame) != rows:
            raise InputError(
                "The file's quotes or line endings are inconsistent. Save it again as CSV or xlsx."
            )
        return {at: frame.pop(at).to_numpy() for at in list(frame)}

    def _opened(self, first_line: int) -> TextIO:
        file = self.path.open(encoding=self.encoding)
        next(itertools.islice(file, first_line - 1, first_line - 1), None)
        return file


def _ragged_error(line: int, cells: int, spanned: int, width: int) -> InputError:
    mend = (
        "A quote in it is not closed on that line."
        if spanned > 1
        else "Fix that line, set --separator, or leave out what is above or below the table with --skip or --footer."
    )
    return InputError(f"Line {line} has {plural(cells, 'cell')}, but most lines have {width}. {mend}")


def _encoding(path: Path, given: str | None) -> tuple[str, str]:
    """The name for Python, and that for the user. Plain ASCII is never held in memory as a whole."""
    with path.open("rb") as file:
        if not given and all(
            part.isascii() and b"\0" not in part for part in iter(partial(file.read, 2**20), b"")
        ):
            return "utf_8", "UTF-8"
    encodings = [given] if given else list(_ENCODINGS)
    matches = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=10)
    # Valid UTF-8 is never an accident, but the library's ranking prefers Windows-1252 for rare symbols.
    decoded = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if decoded is None:
        raise InputError(
            f"The file is not text in {' or '.join(_ENCODINGS.get(each, each) for each in encodings)}. "
            "Set --encoding, or save it as CSV, xlsx or Parquet."
        )
    if "\0" in (text := str(decoded)):
        raise InputError(
            "The file holds NUL bytes, so it is not text. Remove them, or save it as CSV, xlsx or Parquet."
        )
    name = given or _ENCODINGS.get(decoded.encoding, decoded.encoding)
    if name == "Windows-1252":  # Nearly any bytes are valid in it, so show the user what came of them.
        words = text.translate(dict.fromkeys(map(ord, ',;|"'), " ")).split()
        name += f", which gives {next((word for word in words if not word.isascii()), '')!r:.30}"
    return "utf_8_sig" if decoded.encoding == "utf_8" else decoded.encoding, name


def _separator(head: list[str], given: str | None) -> str:
    if given is None:
        return max(_SEPARATORS.values(), key=partial(_fitness, head))
    separator = _SEPARATORS.get(given, given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise InputError(
            f"--separator must be one character or a separator's name. {suggest(given, _SEPARATORS)}"
        )
    return separator


def _fitness(head: list[str], separator: str) -> tuple[bool, float]:
    """Whether a separator cuts most rows alike, and how cleanly. Ties go to the one rarest inside cells."""
    try:
        filled = (row for _, row in _split(iter(head), separator, 1) if any(row))
        rows = list(itertools.islice(filled, _ROWS_FOR_SEPARATOR))
    except InputError:
        return False, 0.0
    width, count = Counter(map(len, rows[::-1])).most_common(1)[0] if rows else (0, 0)
    if width < 2 or count < 0.5 * len(rows):
        return False, float(separator == ",")
    cells = [cell for row in rows for cell in row[:50]]
    neatness = sum(
        1 if spelling.is_number(cell) else -any(mark in cell for mark in '\t;,|"') for cell in cells
    )
    return True, round(neatness / len(cells) + count / len(rows), 1)


def _reader(lines: Iterator[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _next_row(reader: Any, line: int) -> list[str] | None:
    try:
        return [cell.strip() for cell in next(reader)]
    except StopIteration:
        return None
    except csv.Error as error:
        raise InputError(
            f"Line {line} cannot be split into cells: {error}. Look for an unclosed quote."
        ) from None


def _split(lines: Iterator[str], separator: str, first_line: int) -> Iterator[Row]:
    reader = _reader(lines, separator)
    while (row := _next_row(reader, line := first_line + reader.line_num)) is not None:
        yield line, row
