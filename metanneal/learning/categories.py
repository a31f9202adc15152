"""Category names, and the matching of different spellings of the same category."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

_TRUTH = {"false": "0", "true": "1"}
_ALLELES = re.compile(r"((.)\2)+")
_LONGEST_CODE = 4
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_FULL_STOP = re.compile(r"(?<=[^\W\d]{2})\.$")


def category_name(value: Any) -> str:
    """Return a category's name whatever its type, so that 2, 2.0 and "2" are the same category."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def match_spellings(names: Collection[str], known: Collection[str]) -> list[str]:
    """Replace each name that is not `known` with the known one that it is another spelling of, if there is just one.

    Spellings may differ in letter case, Unicode form and surrounding spaces. True and False also match 1 and 0.
    """
    exact = set(known)
    if exact.issuperset(names):
        return list(names)
    spellings: dict[str, list[str]] = {}
    for name in known:
        spellings.setdefault(_key(name), []).append(name)
    matches = (spellings.get(_key(name), ()) for name in names)
    return [
        each[0] if len(each) == 1 and name not in exact else name
        for name, each in zip(names, matches, strict=True)
    ]


def merge_spellings(names: Sequence[str], counts: np.ndarray) -> list[str]:
    """Replace each name with the commonest spelling of the same word."""
    keys = [_composed(name) if _has_meaningful_case(name) else _composed(name).casefold() for name in names]
    commonest = {keys[index]: names[index] for index in np.argsort(-counts, kind="stable")[::-1]}
    return [commonest[key] for key in keys]


def _has_meaningful_case(name: str) -> bool:
    """As in the codes a and A, the genotypes Aa and aa, and the units mW and MW."""
    is_plain = name in (name.lower(), name.upper(), name.capitalize(), name.title())
    return (
        len(name) == 1
        or bool(_ALLELES.fullmatch(name.casefold()))
        or (len(name) <= _LONGEST_CODE and not is_plain)
    )


def _composed(name: str) -> str:
    """With plain spaces and letters, and without a full stop after a word."""
    plain = " ".join(unicodedata.normalize("NFC", name).translate(_FULL_WIDTH).split())
    return _FULL_STOP.sub("", plain)


def _key(name: str) -> str:
    """A single letter keeps its case, because codes such as a and A may differ."""
    composed = _composed(name)
    return composed if len(composed) == 1 else _TRUTH.get(composed.casefold(), composed.casefold())
