"""How people write numbers, dates and missing values in cells."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

SURELY_MISSING = ("", "#N/A", "NaN", "<NA>")
MISSING = (*SURELY_MISSING, "?", "NA", "N/A", "nan", "null", "NULL")
"""Among words, the others may also be a category: NA for North America, or a null class."""
_MISSING = {marker.lower() for marker in MISSING}
_GAP = re.compile(
    r"--?|[\N{EN DASH}\N{EM DASH}.]|none|missing|unknown|n\.a\.|#(div/0!|value!|ref!|num!|null!|name\?)",
    re.IGNORECASE,
)
_SPACES = " '\N{RIGHT SINGLE QUOTATION MARK}"
_PLAIN_FORMS = {0x2212: "-"} | {ord(narrow) + 0xFEE0: narrow for narrow in "0123456789.,+-%"}
"""For the minus sign, and for full-width forms."""
_CURRENCY = "".join(each for each in map(chr, range(0x2100)) if unicodedata.category(each) == "Sc")
_CELL = re.compile(
    rf"""(?P<open>\()?\s?(?P<early>[-+])?\s?
    (?P<currency>[A-Z]{{0,3}}[{_CURRENCY}] | [A-Z]{{3}}(?=\s[-\d,.{_SPACES}]*[.,]\d))?\s?
    (?P<late>[-+(])?\s?
    (?P<digits>[\d.,][\d.,{_SPACES}]*?(?:[eE][-+]?\d+)? | - | (?i:inf(?:inity)?))
    (?P<last>-)?\s?(?P<close>\))?\s?
    (?P<unit>[%‰°{_CURRENCY}] | °?\s?[^\W\d_][^\s\d()]{{0,11}}[23]?)?(?P<end>\))?""",
    re.VERBOSE,
)
_DIGITS = {
    mark: re.compile(
        rf"""((\d+ | [1-9]\d{{0,2}}([{grouping}{_SPACES}]\d{{3}})+ {lakhs})([{mark}]\d*)? | [{mark}]\d+)(e[-+]?\d+)?
        | inf | infinity""",
        re.IGNORECASE | re.VERBOSE,
    )
    for mark, grouping, lakhs in ((".", ",", r"| [1-9]\d?(,\d\d)+,\d{3}"), (",", ".", ""))
}
_WITHOUT_GROUPING = {
    mark: str.maketrans({mark: "."} | dict.fromkeys(_SPACES + grouping)) for mark, grouping in (".,", ",.")
}
_NOT_PLAIN = re.compile(r"[^-+0-9.,eE\n]")
_SURELY_DECIMAL = re.compile(r"^(?![-+]?[1-9]\d{0,2}[.,]\d{3}$).*[.,]", re.MULTILINE)
_HEXADECIMAL_OR_BINARY = re.compile(r"[-+]?0(x[\da-f]{1,16}|b[01]{1,64})", re.IGNORECASE)
_DATE = re.compile(
    r"""(\d{1,4}([-/.])\d{1,2}\2\d{1,4} | \d{1,2}\.?[- ][^\W\d]{3,9}\.?[-, ]+\d{2,4}
    | [^\W\d]{3,9}\.?\s\d{1,2},?\s\d{4})([T, ].*)?""",
    re.VERBOSE,
)


class Spelt(NamedTuple):
    """What some texts mean as numbers, with either decimal mark. NaN stands for no number."""

    by_mark: dict[str, np.ndarray]
    units: np.ndarray
    """Each one's currency or unit, or the empty text."""

    @property
    def is_number(self) -> np.ndarray:
        return ~(np.isnan(self.by_mark["."]) & np.isnan(self.by_mark[","]))


def spelt(texts: Any) -> Spelt:
    if plain := _all_plain(texts):
        return Spelt(plain, np.full(len(texts), "", object))
    point, comma, units = zip(*map(_number_in, texts), strict=True) if len(texts) else ((), (), ())
    return Spelt({".": np.array(point, float), ",": np.array(comma, float)}, np.array(units, object))


def numbers_among(texts: Sequence[str]) -> tuple[float, ...]:
    point, comma = spelt(texts).by_mark.values()
    return tuple(each for each in np.where(np.isnan(point), comma, point).tolist() if each == each)


def _all_plain(texts: Sequence[str]) -> dict[str, np.ndarray] | None:
    """Convert a whole column at once, if it has only bare numbers and leaves no doubt about its decimal mark."""
    joined = "\n".join(texts)
    marks = [mark for mark in ".," if mark in joined]
    if len(marks) > 1 or _NOT_PLAIN.search(joined) or (marks and not _SURELY_DECIMAL.search(joined)):
        return None
    try:
        values = np.fromiter((float(text.replace(",", ".")) for text in texts), float, len(texts))
    except ValueError:
        return None
    if not marks:
        return dict.fromkeys(".,", values)
    otherwise = np.where([marks[0] in text for text in texts], np.nan, values)
    return {mark: values if mark in marks else otherwise for mark in ".,"}


def _number_in(text: str) -> tuple[float, float, str]:
    """The value with a decimal point, that with a decimal comma, and the unit."""
    if _HEXADECIMAL_OR_BINARY.fullmatch(text):
        return float(int(text, 0)), float(int(text, 0)), ""
    cell = _CELL.fullmatch(" ".join(text.translate(_PLAIN_FORMS).split())) if len(text) < 100 else None
    if not cell:
        return np.nan, np.nan, ""
    digits, unit = cell["digits"].strip(), cell["currency"] or (cell["unit"] or "").replace(" ", "")
    signs = [sign for sign in cell.group("open", "early", "late", "last") if sign]
    is_balanced = ("(" in signs) == bool(cell["close"] or cell["end"])
    if len(signs) > 1 or not is_balanced or (cell["unit"] and (cell["currency"] or digits[0].isalpha())):
        return np.nan, np.nan, ""
    if digits == "-":  # How accounting formats show 0.
        return (0.0, 0.0, unit) if is_currency(unit) else (np.nan, np.nan, "")
    sign = -1 if signs and signs != ["+"] else 1
    point, comma = (
        sign * float(digits.translate(_WITHOUT_GROUPING[mark])) if _DIGITS[mark].fullmatch(digits) else np.nan
        for mark in ".,"
    )
    return point, comma, unit


def is_currency(unit: str) -> bool:
    return bool(unit) and unit[-1] in _CURRENCY


def is_number(text: str) -> bool:
    """Whether one cell is a number. With a unit it needs a space or decimals, or "2nd" and "3D" would count."""
    if text.removeprefix("-").replace(".", "", 1).isdecimal():
        return True
    point, comma, unit = _number_in(text)
    is_word = unit[:1].isalpha() and not is_currency(unit) and not re.search(r"[\s.,]", text)
    return (point == point or comma == comma) and not is_word


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def is_gap(text: str) -> bool:
    """Whether a cell stands for a missing value among numbers."""
    return is_missing(text) or bool(_GAP.fullmatch(text))


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
