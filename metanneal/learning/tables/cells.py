"""One column of text: which cells are missing, and whether the rest are numbers, dates or categories."""

import re
import unicodedata
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metanneal.errors import InputError
from metanneal.learning.categories import match_spellings

_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"}
_MISSING_NUMBER = {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "none", "missing", "unknown", "n.a."}
_NUMERIC_SHARE = 0.9
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_ORNAMENTS = str.maketrans({"\N{MINUS SIGN}": "-", "(": "-", ")": None} | dict.fromkeys("$€£¥%"))
_ORNAMENTS |= {ord(narrow) + 0xFEE0: narrow for narrow in "0123456789.,+-"}  # Their full-width forms.
_DATE = re.compile(
    r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{1,2}[- ][a-z]{3,9}\.?[-, ]+\d{2,4}|[a-z]{3,9}\.? \d{1,2},? \d{4})([T, ].*)?",
    re.IGNORECASE,
)


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}{_SPACES}]\d{{3}})+)"
    return re.compile(
        rf"[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE
    )


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def _bare(text: str) -> str:
    bare = text.translate(_ORNAMENTS).strip()
    return f"-{bare[:-1]}" if bare.endswith("-") else bare  # Accounting programs put the sign last.


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(_bare(text)) for pattern in _NUMBERS.values())


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING or text.lower() in _MISSING_NUMBER


class Cells:
    """Each distinct text is looked at once."""

    def __init__(self, name: str, texts: Any, lines: np.ndarray, missing: tuple[str, ...]) -> None:
        self.name, self.lines = name, lines
        self._codes, self._texts = pd.factorize(np.array(texts, dtype=object))
        self._counts = np.bincount(self._codes)
        markers = _MISSING | {marker.lower() for marker in missing}
        self._is_missing = np.array([text.lower() in markers for text in self._texts])

    @cached_property
    def _readable(self) -> dict[str, np.ndarray]:
        """For each decimal mark, which texts are numbers with it."""
        bare = [_bare(text) for text in self._texts]
        return {
            mark: np.array([bool(pattern.fullmatch(text)) for text in bare]) & ~self._is_missing
            for mark, pattern in _NUMBERS.items()
        }

    @cached_property
    def _is_gap(self) -> np.ndarray:
        return self._is_missing | [text.lower() in _MISSING_NUMBER for text in self._texts]

    @property
    def holds_numbers(self) -> bool:
        numbers = self._counts[self._readable["."] | self._readable[","]].sum()
        return bool(numbers and numbers >= _NUMERIC_SHARE * self._counts[~self._is_gap].sum())

    @property
    def holds_dates(self) -> bool:
        texts = self._texts[~self._is_gap]
        return bool(len(texts)) and all(map(_DATE.fullmatch, texts)) and not self.holds_numbers

    @property
    def distinct(self) -> list[str]:
        return list(self._texts[~self._is_missing])

    def decimal_marks(self) -> set[str]:
        """The marks that some cell can only be read with."""
        point, comma = self._readable["."], self._readable[","]
        return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}

    def numbers(self, decimal: str | None, elsewhere: set[str], is_continental: bool) -> np.ndarray:
        """`elsewhere` is the other columns' decimal marks, which settle whether 1,234 is over a thousand.

        Where semicolons separate cells, 1.234 is as doubtful.
        """
        marks = {decimal} if decimal else self.decimal_marks() or elsewhere
        if len(marks) > 1 and self.decimal_marks():
            marks = {max(marks, key=lambda mark: self._counts[self._readable[mark]].sum())}
        if len(marks) != 1:
            doubtful = (
                self._readable["."]
                & self._readable[","]
                & np.array(["," in text or (is_continental and "." in text) for text in self._texts])
            )
            self._refuse(
                doubtful, "may hold a decimal mark or a thousands mark. Pass --decimal , or --decimal ."
            )
            marks = {"."}
        (mark,) = marks
        mend = "Fix it, pass it to --missing, or name the column in --text."
        unreadable = ~(self._readable[mark] | self._is_gap)
        if not unreadable[self._codes[:-1]].any():
            mend = "If that last row holds totals or a note, pass --footer 1. Otherwise fix the cell."
        self._refuse(unreadable, f"is not a number like the others. {mend}")
        plain = str.maketrans({mark: "."} | dict.fromkeys(_SPACES + ",.".replace(mark, "")))
        values = np.array(
            [
                float(_bare(text).translate(plain)) / (100 if "%" in text else 1) if readable else np.nan
                for text, readable in zip(self._texts, self._readable[mark], strict=True)
            ]
        )
        is_percent = np.array(["%" in text for text in self._texts]) & self._readable[mark]
        if is_percent.any():
            self._refuse(
                ~is_percent & (np.abs(values) > 0),
                "has no % sign, but other cells have. Put it on all of them or on none.",
            )
        self._refuse(np.isinf(values), "is infinite. Replace it with a number, or leave the cell empty.")
        return values[self._codes]

    def categories(self, known: tuple[str, ...] = ()) -> np.ndarray:
        """Words that differ only in case or Unicode form take the `known` spelling, or else the commonest."""
        commonest_last = self._texts[np.argsort(-self._counts, kind="stable")[::-1]]
        names = np.array(match_spellings(self._texts, known, fallback=commonest_last), object)
        names[self._is_missing] = None
        return names[self._codes]

    def _refuse(self, faulty: np.ndarray, complaint: str) -> None:
        if faulty.any():
            row = faulty[self._codes].argmax()
            text = self._texts[self._codes[row]]
            raise InputError(
                f"In line {self.lines[row]}, {text!r:.40} in the column {self.name!r} {complaint}"
            )
