"""Reads a text file line by line, with errors that name the file and the line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from metanneal.errors import InputError, InputTypeError, MissingFileError

LONGEST_LINE = 2**26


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
        """An error to raise, which names the file and the latest line."""
        return InputError(f"{self.file.name}, line {max(self.line_number, 1)}: {message}")

    def words(self, line: str) -> list[str]:
        """Split at semicolons or at spaces, or at commas where they cannot be part of a number."""
        words = line.replace(";", " ").split()
        if "," not in line:
            return words
        if len(words) == 1 and ";" not in line:
            return line.rstrip(",").split(",")
        return [word.removesuffix(",") for word in words]

    def number(self, word: str, name: str, least: float = -1e100, most: float = 1e100) -> float:
        """The word as a number. `name` says what it is, if it has to be refused."""
        try:
            if least <= (value := float(word)) <= most and "_" not in word:
                return value
        except ValueError:
            pass
        raise self.error(
            f"{name} must be a number from {least:g} to {most:g}, with a point as its decimal mark; "
            f"not {word!r:.40}."
        )

    def whole(self, word: str, name: str, least: int, most: int) -> int:
        """The same for a whole number."""
        try:
            if least <= (value := float(word)) <= most and value.is_integer() and "_" not in word:
                return int(value)
        except ValueError:
            pass
        raise self.error(f"{name} must be a whole number from {least:,} to {most:,}, not {word!r:.40}.")


@contextmanager
def lines_of(path: Any, comments: tuple[str, ...] = ("#",)) -> Iterator[Lines]:
    """Open a UTF-8 text file for a reader. Lines that begin with one of `comments` are skipped."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"The source must be the path of a file, not {path!r:.60}.")
    try:
        # Only names and comments can contain non-ASCII characters, and they are not used.
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            yield Lines(file, comments)
    except FileNotFoundError:
        raise MissingFileError(f"There is no file {os.fspath(path)!r}. Check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from None
