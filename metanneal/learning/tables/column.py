"""One column of a file, and what it holds: numbers, dates or categories. No other column bears on that."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metanneal.errors import InputError
from metanneal.learning.categories import category_name
from metanneal.learning.tables import spelling

_NUMERIC_SHARE = 0.9
_MOST_LEVELS, _LEVELS_PER_ROW, _MOST_STRAY_WORDS = 10, 0.25, 5
"""A column that mixes numbers and words is taken for a measurement if it has many numbers and few words."""
_BOUND_OR_PAIR = re.compile(
    r"[<>≤≥~≈]=?\s*[-+]?[\d.,]+\D{0,12}|[\d.,]+\s*[/x\N{MULTIPLICATION SIGN}±]\s*[\d.,]+\D{0,12}"
)
_FIX = "Fix it, pass it to --missing, or name the column in --text or --drop."


def _is_sign(unit: str) -> bool:
    return unit == "%" or spelling.is_currency(unit)


class Column:
    """A cell is a typed number, a text, or missing. Each distinct text is looked at once."""

    def __init__(
        self,
        name: str,
        cells: np.ndarray,
        lines: np.ndarray,
        missing: tuple[str, ...],
        is_typed: bool = False,
        kept: Collection[str] = (),
    ) -> None:
        """`cells` are floats, or objects: floats, texts and None. `is_typed` if the file tells texts from numbers.

        Words such as NA are missing unless they are `kept`, and are listed in `doubtful_words`.
        """
        self.doubtful_words: set[str] = set()
        self.name, self.lines, self._is_typed = name, lines, is_typed
        self._cells, self._missing = cells, missing
        self.codes, self.texts = np.broadcast_to(-1, len(cells)), np.empty(0, object)
        self.typed = cells if cells.dtype != object else np.broadcast_to(np.nan, len(cells))
        if cells.dtype == object:
            if is_typed:
                is_float = np.array([type(cell) is float for cell in cells], bool)
                self.typed, cells = np.where(is_float, cells, np.nan).astype(float), cells.copy()
                cells[is_float] = None
            self.codes, self.texts, self.doubtful_words = _distinct_texts(cells, missing, kept)
        self._missing_numbers = spelling.numbers_among(missing)
        if missing:
            self.typed = np.where(np.isin(self.typed, self._missing_numbers), np.nan, self.typed)

    def of_rows(self, kept: np.ndarray) -> "Column":
        return Column(self.name, self._cells[kept], self.lines[kept], self._missing, self._is_typed)

    def keeping(self, words: Collection[str]) -> "Column":
        return (
            Column(self.name, self._cells, self.lines, self._missing, self._is_typed, words)
            if words
            else self
        )

    @cached_property
    def _spelt(self) -> spelling.Spelt:
        spelt = spelling.spelt(self.texts)
        # A unit on a few cells only, as in 12o, is a slip or a word.
        is_odd = spelt.units != ""
        is_odd[is_odd] = [not _is_sign(unit) for unit in spelt.units[is_odd]]
        if 0 < 2 * self._counts[is_odd].sum() < self._counts[spelt.is_number].sum():
            return spelt._replace(
                by_mark={mark: np.where(is_odd, np.nan, each) for mark, each in spelt.by_mark.items()}
            )
        return spelt

    @cached_property
    def _is_word(self) -> np.ndarray:
        """For each text, whether it is neither a number nor a way to say that one is missing."""
        is_word = ~self._spelt.is_number
        is_word[is_word] = [not spelling.is_gap(text) for text in self.texts[is_word]]
        return is_word

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @property
    def is_empty(self) -> bool:
        return not len(self.texts) and bool(np.isnan(self.typed[0]) and np.isnan(self.typed).all())

    @cached_property
    def holds_numbers(self) -> bool:
        """Also where some cells are not numbers, so that `numbers` refuses them rather than lose a measurement."""
        if not len(self.texts):
            return not self.is_empty
        is_number, typed = self._spelt.is_number, self.typed[~np.isnan(self.typed)]
        numbers, words = self._counts[is_number].sum() + len(typed), self._counts[self._is_word].sum()
        levels = is_number.sum() + len(np.unique(typed))
        has_decimals = _has_fractions(self.rough_numbers())
        if (
            not has_decimals
            and not self.unit
            and self._is_code(is_stored_as_text=self._is_typed and not len(typed))
        ):
            return False
        has_mixed_units = len(set(self._spelt.units[is_number])) > 1 and not self._has_one_kind_of_unit()
        if not has_mixed_units and numbers and numbers >= _NUMERIC_SHARE * (numbers + words):
            return True
        bounds = sum(bool(_BOUND_OR_PAIR.fullmatch(text)) for text in self.texts[self._is_word])
        if levels + bounds <= max(_MOST_LEVELS, 0 if has_decimals else _LEVELS_PER_ROW * len(self.codes)):
            return False
        if has_mixed_units:
            return sum(map(spelling.is_number, self.texts)) > 0.75 * len(self.texts)
        return self._is_word.sum() - bounds <= _MOST_STRAY_WORDS + levels * has_decimals

    def _is_code(self, is_stored_as_text: bool) -> bool:
        """Whole numbers that a float cannot tell apart, or that are text on purpose: they repeat or begin with 0."""
        if len(self.texts) <= _MOST_LEVELS and all(text[:2].lower() == "0x" for text in self.texts):
            return True  # A few addresses or states.
        is_long = np.abs(self._spelt.by_mark["."]) > 2**53
        if len(np.unique(self._spelt.by_mark["."][is_long])) < len(set(map(str.lower, self.texts[is_long]))):
            return not any("." in text for text in self.texts[is_long])
        return is_stored_as_text and (2 * len(self.texts) <= len(self.codes) or self.has_leading_zeros)

    def _has_one_kind_of_unit(self) -> bool:
        """Signs such as $ and % may be on some cells only."""
        units = set(self._spelt.units[self._spelt.is_number]) - {""}
        return len(units) == 1 and all(map(_is_sign, units))

    @property
    def has_leading_zeros(self) -> bool:
        return bool(re.search(r"^0\d+$", "\n".join(self.texts), re.MULTILINE))

    @property
    def holds_dates(self) -> bool:
        if re.search(r"(^|[^a-z])date$", self.name, re.IGNORECASE) and self.holds_numbers:
            return bool(
                (np.abs(self.rough_numbers() - 45_000) < 20_000).mean() > 0.9
            )  # A spreadsheet's days.
        texts = self.texts[self._is_word]
        # A few codes such as 1.2.10 are rather versions or mixtures.
        is_likely = len(texts) > _MOST_LEVELS or (len(texts) and re.search(r"\d{4}|[a-zA-Z/]", texts[0]))
        return bool(is_likely) and not self.holds_numbers and all(map(spelling.is_date, texts))

    def rough_numbers(self) -> np.ndarray:
        """Each cell's value with the likelier decimal mark, and NaN for any other cell."""
        return self._by_row(self._spelt.by_mark[self._likelier_mark()])

    def decimal_mark(self) -> str | None:
        """The mark that some cell can only be read with."""
        mark = self._likelier_mark()
        other = self._spelt.by_mark[".,".replace(mark, "")]
        is_shown = (self._spelt.is_number & np.isnan(other)).any()
        return mark if is_shown or (not self._is_typed and _has_fractions(self.typed)) else None

    def _likelier_mark(self) -> str:
        return max(".,", key=lambda mark: self._counts[~np.isnan(self._spelt.by_mark[mark])].sum())

    def mark_near(self, typical: float) -> str | None:
        """The two readings of 1,234 differ by a factor of 1,000, so at most one is within a factor of 10."""
        sizes = {mark: np.nanmean(np.abs(values)) for mark, values in self._spelt.by_mark.items()}
        return next((mark for mark, size in sizes.items() if typical / 10 < size < typical * 10), None)

    def doubtful_text(self, marks: str) -> int | None:
        """The first row whose number holds one of `marks`, and depends on which is the decimal one."""
        point, comma = self._spelt.by_mark.values()
        differs = (point < comma) | (point > comma)
        if not differs.any() or self.decimal_mark():
            return None
        is_doubtful = differs & [any(mark in text for mark in marks) for text in self.texts]
        return int(self.rows_with(is_doubtful).argmax()) if is_doubtful.any() else None

    def numbers(self, mark: str) -> np.ndarray:
        values, units = self._spelt.by_mark[mark], self._spelt.units
        self.refuse_words(self._spelt.is_number & np.isnan(values))
        if unit := self.unit:
            has_other = (
                (units != unit) & (np.abs(values) > 0) & ((units != "") | (not spelling.is_currency(unit)))
            )
            lack = (
                "has no % sign, but other cells have"
                if unit == "%"
                else f"is not in {unit}, as other cells are"
            )
            self.refuse(
                self.rows_with(has_other),
                f"{lack}. Give all cells the same unit, or name the column in --text.",
            )
        numbers = self._by_row(np.where(np.isin(values, self._missing_numbers), np.nan, values))
        self.refuse(np.isinf(numbers), "is infinite. Replace it with a number, or leave the cell empty.")
        return numbers

    def refuse_words(self, is_unreadable: Any = False) -> None:
        """Raise `InputError` for the first cell that is no number, or whose text is marked as unreadable."""
        is_faulty = self._is_word | is_unreadable
        if not is_faulty.any():
            return
        rows = self.rows_with(is_faulty)
        if _BOUND_OR_PAIR.fullmatch(self.text_at(int(rows.argmax()))):
            self.refuse(rows, f"is a limit or a pair of values, not one number. {_FIX}")
        if not rows[:-1].any():
            mend = "If that last row holds totals or a note, pass --footer 1. Otherwise fix the cell."
        elif not rows[1:].any():
            mend = (
                "Fix the cell. If its row holds units, remove it; if it is the header, --skip what is above."
            )
        else:
            mend = _FIX
        self.refuse(rows, f"is not a number like the others. {mend}")

    @cached_property
    def unit(self) -> str:
        """The commonest unit of the numbers, if any has one."""
        has_unit = self._spelt.is_number & (self._spelt.units != "")
        units = pd.Series(self._counts[has_unit], self._spelt.units[has_unit])
        return str(units.groupby(level=0).sum().idxmax()) if len(units) else ""

    @property
    def gaps(self) -> list[str]:
        """The words that count as missing only because they stand among numbers."""
        return list(self.texts[~self._spelt.is_number & ~self._is_word])

    def labels(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index among the distinct cells, or -1 where it is missing; and those cells as text."""
        codes, numbers = pd.factorize(self.typed)
        return np.where(codes < 0, self.codes, codes + len(self.texts)), [
            *self.texts,
            *map(category_name, numbers),
        ]

    def text_at(self, row: int) -> str:
        return self.texts[self.codes[row]] if self.codes[row] >= 0 else category_name(self.typed[row])

    def refuse(self, is_faulty: np.ndarray, complaint: str) -> None:
        if is_faulty.any():
            row = int(is_faulty.argmax())
            raise InputError(
                f"In line {self.lines[row]}, {self.text_at(row)!r:.40} in the column {self.name!r} {complaint}"
            )

    def rows_with(self, is_text_chosen: Any) -> np.ndarray:
        return np.append(is_text_chosen, False).astype(bool)[self.codes]

    def _by_row(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.codes < 0, self.typed, values[self.codes]) if len(values) else self.typed


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values > np.floor(values)).any())


def _distinct_texts(
    cells: Any, missing: tuple[str, ...], kept: Collection[str]
) -> tuple[np.ndarray, np.ndarray, set[str]]:
    """Without the spaces around them. A missing cell has the code -1. Last come the doubtful words."""
    codes, raw = pd.factorize(cells)
    texts = pd.Series(list(map(str.strip, raw)), dtype=object)
    lowered = pd.Series(list(map(str.lower, texts)), dtype=object)
    is_sure = texts.isin(spelling.SURELY_MISSING) | lowered.isin([word.lower() for word in missing])
    is_doubtful = lowered.isin([word.lower() for word in spelling.MISSING]) & ~is_sure & ~texts.isin(kept)
    merged, distinct = pd.factorize(texts.mask(is_sure | is_doubtful).to_numpy())
    return np.append(merged, -1)[codes], distinct, set(texts[is_doubtful])
