"""Reads a text file line by line, with errors that name the file and the line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from metanneal.errors import InputError, MissingFileError
from metanneal_graphs.limits import MAX_MAGNITUDE

LONGEST_LINE = 2**26


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


class Lines:
    """Iterates once over the stripped lines, skipping empty ones and comments."""

    def __init__(self, file: TextIO, comments: tuple[str, ...]) -> None:
        self.file, self.comments = file, comments
        self.line_number = 0

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        while line := self.file.readline(LONGEST_LINE):
            self.line_number += 1
            if len(line) == LONGEST_LINE:
                raise self.error(f"it has {LONGEST_LINE:,} characters or more. Break it into shorter lines.")
            if "\0" in line:
                raise self.error("this is not UTF-8 text. Unpack the file, or save it as UTF-8.")
            if (line := line.strip()) and not line.startswith(self.comments):
                return line
        if not self.line_number:
            raise self.error("the file is empty.")
        raise StopIteration

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file.name}, line {max(self.line_number, 1)}: {message}")

    def words(self, line: str) -> list[str]:
        """Split at semicolons or at spaces, or at commas where they cannot be part of a number."""
        words = line.replace(";", " ").split()
        if "," not in line:
            return words
        if len(words) == 1 and ";" not in line:
            return line.rstrip(",").split(",")
        return [word.removesuffix(",") for word in words]

    def number(self, word: str, name: str) -> float:
        try:
            if abs(value := float(word)) <= MAX_MAGNITUDE and "_" not in word:
                return value
        except ValueError:
            pass
        raise self.error(
            f"{name} must be a number up to {MAX_MAGNITUDE:g} in size, with a point as its decimal mark; "
            f"not {word!r:.40}."
        )

    def whole(self, word: str, name: str, least: int, most: int) -> int:
        try:
            if least <= (value := float(word)) <= most and value.is_integer() and "_" not in word:
                return int(value)
        except ValueError:
            pass
        raise self.error(f"{name} must be a whole number from {least:,} to {most:,}, not {word!r:.40}.")


@contextmanager
def lines_of(path: Any, comments: tuple[str, ...] = ("#",)) -> Iterator[Lines]:
    try:
        # Only names and comments can contain non-ASCII characters, and they are not used.
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            yield Lines(file, comments)
    except FileNotFoundError:
        raise MissingFileError(f"There is no file {os.fspath(path)!r}. Check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from None
