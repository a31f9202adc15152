"""Validated access to the fields of untrusted JSON."""

from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

_TYPE_NAMES = {str: "text", bool: "true or false", int: "a whole number", list: "a list", dict: "an object"}


class FormatError(Exception):
    """A document breaks the format. The message is a clause, which the caller puts into a full sentence."""


@attrs.frozen
class Fields:
    """A JSON object, and its path in the document for error messages."""

    values: dict[str, Any]
    place: str = ""

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def error(self, key: str, problem: str) -> FormatError:
        return FormatError(f"{self.place}{key} {problem}")

    def allow_only(self, *keys: str) -> None:
        """Reject unknown keys, since a misspelt key would otherwise silently drop part of the network."""
        for key in self.values:
            if key not in keys:
                raise self.error(f"{key!r:.40}", "is not a known key")

    def get(self, key: str, expected: type | None = None) -> Any:
        if key not in self.values:
            raise self.error(key, "is missing")
        if expected and type(self.values[key]) is not expected:
            raise self.error(key, f"should be {_TYPE_NAMES[expected]}")
        return self.values[key]

    def choice(self, key: str, known: Collection[str]) -> str:
        if self.get(key, str) not in known:
            raise self.error(key, f"should be one of {', '.join(known)}")
        return self.values[key]

    def whole(self, key: str, most: int, least: int = 1) -> int:
        if not least <= self.get(key, int) <= most:
            raise self.error(key, f"should be from {least} to {most:,}")
        return self.values[key]

    def number(self, key: str) -> float:
        return float(self._finite(key, [self.get(key)])[0])

    def positive(self, key: str) -> float:
        if self.number(key) <= 0:
            raise self.error(key, "should be above 0")
        return self.number(key)

    def entries(self, key: str, least: int, most: int) -> list[Any]:
        entries = self.get(key, list)
        if not least <= len(entries) <= most:
            wanted = f"{least:,}" if least == most else f"from {least:,} to {most:,}"
            raise self.error(key, f"has {len(entries):,} entries, but should have {wanted}")
        return entries

    def distinct(self, key: str, types: set[type], least: int, most: int) -> list[Any]:
        entries = self.entries(key, least, most)
        if not set(map(type, entries)) <= types:
            raise self.error(key, "holds a value of the wrong type")
        if len(set(entries)) < len(entries):
            raise self.error(key, "holds a value twice")
        return entries

    def object(self, key: str) -> "Fields":
        return Fields(self.get(key, dict), f"{self.place}{key}.")

    def objects(self, key: str, most: int) -> list["Fields"]:
        entries = self.entries(key, 1, most)
        if set(map(type, entries)) != {dict}:
            raise self.error(key, "should hold objects")
        return [Fields(entry, f"{self.place}{key}[{at}].") for at, entry in enumerate(entries)]

    def vector(self, key: str, most: int) -> np.ndarray:
        return self._finite(key, self.entries(key, 1, most))

    def matrix(self, key: str, rows: int, columns: int) -> np.ndarray:
        entries = self.entries(key, rows, rows)
        if any(type(row) is not list or len(row) != columns for row in entries):
            raise self.error(key, f"should have {columns:,} numbers in each row")
        return self._finite(key, [value for row in entries for value in row]).reshape(rows, columns)

    def whole_matrix(self, key: str, rows: int, columns: int, least: int, most: int) -> np.ndarray:
        return self._whole(key, self.matrix(key, rows, columns), least, most)

    def whole_vector(self, key: str, length: int, least: int, most: int) -> np.ndarray:
        return self._whole(key, self._finite(key, self.entries(key, length, length)), least, most)

    def _whole(self, key: str, numbers: np.ndarray, least: int, most: int) -> np.ndarray:
        if (numbers != numbers.round().clip(least, most)).any():
            raise self.error(key, f"should hold whole numbers from {least:,} to {most:,}")
        return numbers.astype(np.int64)

    def _finite(self, key: str, values: list[Any]) -> np.ndarray:
        try:
            if set(map(type, values)) <= {int, float}:
                numbers = np.array(values, dtype=np.float64)
                if np.isfinite(numbers).all():
                    return numbers
        except OverflowError:
            pass
        raise self.error(key, "holds something that is not a finite number")
