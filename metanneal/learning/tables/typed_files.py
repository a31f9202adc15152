"""Workbooks and Parquet files, whose numbers are never turned into text."""

import decimal
import itertools
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from metanneal.errors import InputError, MetannealError, suggest
from metanneal.learning.categories import category_name
from metanneal.learning.limits import MAX_FILE_BYTES, TOO_LARGE, check_file_shape, check_limit
from metanneal.learning.tables.layout import SAMPLE_ROWS
from metanneal.learning.tables.reading import Reading


class Workbook:
    is_typed, separator = True, None

    def __init__(self, path: Path, reading: Reading) -> None:
        self.reading = reading
        try:
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            check_limit(unpacked, MAX_FILE_BYTES, "bytes in the unpacked workbook", TOO_LARGE)
            with path.open("rb") as file:
                sheet = _chosen_sheet(file, reading.sheet)
                self.rows = list(_filled_rows(sheet, reading.skip or 0))
        except MetannealError:
            raise
        except Exception as error:  # A damaged archive surfaces as any sort of error.
            raise InputError(
                f"The file is not a readable workbook ({error}). Save it again as xlsx or CSV."
            ) from None
        self.description = f"Read the sheet {sheet.title!r} (--sheet)."
        width = max((len(row) for _, row in self.rows), default=0)
        check_file_shape(len(self.rows), width)
        for _, row in self.rows:
            row += [None] * (width - len(row))
        self.sample = [
            (line, ["" if cell is None else category_name(cell).strip() for cell in row])
            for line, row in self.rows[:SAMPLE_ROWS]
        ]

    def columns(
        self, first_line: int, width: int, as_text: Collection[int]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        rows = [(line, row) for line, row in self.rows if line >= first_line]
        rows = rows[: max(len(rows) - (self.reading.footer or 0), 0)]
        return list(np.array([row for _, row in rows], object).T), np.array([line for line, _ in rows], int)


def _chosen_sheet(file: Any, name: str | None) -> Any:
    import openpyxl

    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    if name is not None and name not in book.sheetnames:
        raise InputError(f"There is no sheet {name!r}. {suggest(name, book.sheetnames)}")
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs record them wrongly.
    # A sheet of remarks has no row of two cells.
    filled = [
        sheet
        for sheet in book.worksheets
        if any(len(row) - row.count(None) > 1 for row in itertools.islice(sheet.values, 100))
    ]
    if name is None and len(filled) > 1:
        titles = ", ".join(sheet.title for sheet in filled)
        raise InputError(f"The workbook has several sheets. Pick one with --sheet: {titles}.")
    return book[name] if name is not None else (filled or book.worksheets)[0]


def _filled_rows(sheet: Any, skipped: int) -> Iterator[tuple[int, list[Any]]]:
    """Each without the empty cells at its end, which may have been given only a colour."""
    count = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        # A percentage is stored as a fraction, but was typed and is shown with its sign.
        row = [
            f"{100 * cell.value:.15g}%"
            if type(cell.value) in (int, float) and cell.number_format[-1:] == "%"
            else cell.value
            for cell in cells
        ]
        while row and (row[-1] is None or not str(row[-1]).strip()):
            row.pop()
        if row and line > skipped:
            check_file_shape(count := count + 1, len(row))
            yield line, list(map(_as_cell, row))


def _as_cell(value: Any) -> float | str | None:
    """A whole number that a float would round stays text."""
    is_number = type(value) in (float, decimal.Decimal) or (type(value) is int and abs(value) <= 2**53)
    return float(value) if is_number else None if value is None else str(value)


class ParquetFile:
    is_typed, separator, description = True, None, "Read as Parquet."

    def __init__(self, path: Path, reading: Reading) -> None:
        try:
            import pyarrow.parquet
        except ImportError:
            raise MetannealError("Reading Parquet needs pyarrow: pip install pyarrow.") from None
        try:
            with pyarrow.parquet.ParquetFile(path) as file:
                check_file_shape(file.metadata.num_rows, file.metadata.num_columns)
                names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
                table = file.read(names)
        except (pyarrow.ArrowException, OSError) as error:
            raise InputError(f"The file is not a readable Parquet file ({error}). Write it again.") from None
        self.table = table.slice(0, max(len(table) - (reading.footer or 0), 0))
        self.sample = [(1, names)] if names else []

    def columns(
        self, first_line: int, width: int, as_text: Collection[int]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        return list(map(_parquet_cells, self.table)), np.arange(len(self.table)) + 2


def _parquet_cells(column: Any) -> np.ndarray:
    from pyarrow import types

    if types.is_floating(column.type) or types.is_integer(column.type):
        values = column.to_numpy().astype(float)
        if types.is_floating(column.type) or not (np.abs(values) > 2**53).any():
            return values
    return np.array(list(map(_as_cell, column.to_pylist())), object)
