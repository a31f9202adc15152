"""From a file to rows of cells, each with its line number."""

import csv
import io
import itertools
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from metanneal.errors import InputError, MetannealError, MissingFileError, suggest
from metanneal.learning.limits import MAX_COLUMNS, MAX_FILE_BYTES, MAX_FILE_CELLS, check_limit
from metanneal.learning.tables.cells import is_number
from metanneal.learning.tables.reading import Reading

Row = tuple[int, list[str]]
_SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
_SAMPLE_ROWS = 200
_TOO_LARGE = "Use a sample of the rows, or load the table in Python."


def read_rows(path: Path, reading: Reading) -> tuple[list[Row], str | None]:
    """The rows that hold anything, with spaces around cells removed, and a text file's separator."""
    try:
        check_limit(path.stat().st_size, MAX_FILE_BYTES, f"bytes in {path.name}", _TOO_LARGE)
        content = path.read_bytes()
    except FileNotFoundError:
        raise MissingFileError(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise InputError(
            f"Could not read {path}: {error.strerror}. Check the path and its permissions."
        ) from None
    reader = {".xlsx": _workbook, ".xlsm": _workbook, ".parquet": _parquet}.get(path.suffix.lower())
    source, separator = (reader(content, reading), None) if reader else _text(content, reading)
    rows, cells = [], 0
    for line, row in source:
        cells += len(row)
        if len(row) > MAX_COLUMNS or cells > MAX_FILE_CELLS:
            check_limit(len(row), MAX_COLUMNS, f"columns in line {line}", "Leave some out.")
            raise InputError(f"The table has more than {MAX_FILE_CELLS:,} cells, the limit. {_TOO_LARGE}")
        if line > (reading.skip or 0) and any(stripped := [cell.strip() for cell in row]):
            rows.append((line, stripped))
    return rows[: max(len(rows) - reading.footer, 0)], separator


def _text(content: bytes, reading: Reading) -> tuple[Iterator[Row], str]:
    encodings = [reading.encoding] if reading.encoding else ["utf_8", "utf_16", "cp1252"]
    decoded = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=10).best()
    if "\0" in (text := str(decoded)):
        raise InputError(
            "The file holds NUL bytes, so it is not text. Remove them, or save it as CSV, xlsx or Parquet."
        )
    if decoded is None:
        raise InputError(
            f"The file is not text in {' or '.join(encodings)}. "
            "Set --encoding, or save it as CSV, xlsx or Parquet."
        )
    separator = _SEPARATORS.get(reading.separator or "", reading.separator)
    if separator is not None and len(separator) != 1:
        raise InputError(
            f"--separator must be one character or a separator's name. {suggest(separator, _SEPARATORS)}"
        )
    separator = separator or max(_SEPARATORS.values(), key=lambda each: _fitness(text[:1_000_000], each))
    return _split(text, separator), separator


def _split(text: str, separator: str) -> Iterator[Row]:
    lines: Any = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} cannot be split into cells: {error}. Look for an unclosed quote."
        ) from None


def _fitness(text: str, separator: str) -> tuple[bool, float]:
    """Whether a separator cuts most rows alike, and how cleanly. Ties go to the one rarest inside cells."""
    try:
        rows = [row for _, row in itertools.islice(_split(text, separator), _SAMPLE_ROWS) if any(row)]
    except InputError:
        return False, 0.0
    width, count = Counter(map(len, rows[::-1])).most_common(1)[0] if rows else (0, 0)
    if width < 2 or count < 0.5 * len(rows):
        return False, float(separator == ",")
    cells = [cell.strip() for row in rows for cell in row[:50]]
    neatness = sum(1 if is_number(cell) else -any(mark in cell for mark in '\t;,|"') for cell in cells)
    return True, round(neatness / len(cells) + count / len(rows), 1)


def _workbook(content: bytes, reading: Reading) -> Iterator[Row]:
    import openpyxl

    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        check_limit(unpacked, MAX_FILE_BYTES, "bytes in the unpacked workbook", _TOO_LARGE)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        if reading.sheet is not None and reading.sheet not in book.sheetnames:
            raise InputError(
                f"There is no sheet {reading.sheet!r}. {suggest(reading.sheet, book.sheetnames)}"
            )
        filled = [sheet for sheet in book.worksheets if any(map(any, itertools.islice(sheet.values, 100)))]
        if reading.sheet is None and len(filled) > 1:
            raise InputError(
                "The workbook has several sheets. "
                f"Pick one with --sheet: {', '.join(sheet.title for sheet in filled)}."
            )
        for sheet in filled if reading.sheet is None else [book[reading.sheet]]:
            sheet.reset_dimensions()  # Some programs record them wrongly.
            rows = [list(map(_as_text, row)) for row in sheet.values]
            width = max(map(len, rows), default=0)
            yield from ((line, row + [""] * (width - len(row))) for line, row in enumerate(rows, 1) if row)
    except MetannealError:
        raise
    except Exception as error:  # A damaged archive surfaces as any sort of error.
        raise InputError(
            f"The file is not a readable workbook ({error}). Save it again as xlsx or CSV."
        ) from None


def _parquet(content: bytes, reading: Reading) -> Iterator[Row]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise MetannealError("Reading Parquet needs pyarrow: pip install pyarrow.") from None
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        check_limit(file.metadata.num_rows * file.metadata.num_columns, MAX_FILE_CELLS, "cells", _TOO_LARGE)
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        yield 1, names
        for line, row in enumerate(zip(*(column.to_pylist() for column in file.read(names)), strict=True), 2):
            yield line, list(map(_as_text, row))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"The file is not a readable Parquet file ({error}). Write it again.") from None


def _as_text(value: Any) -> str:
    return "" if value is None else str(value)
