"""Category names, and the matching of different spellings of the same category."""

import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np


def category_name(value: Any) -> str:
    """Return a category's name whatever its type, so that 2, 2.0 and "2" are the same category."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def match_spellings(
    names: Collection[str], known: Collection[str], fallback: Iterable[str] = ()
) -> list[str]:
    """Replace each name with the spelling that `known`, or else `fallback`, has for the same category.

    Spellings match if they differ only in letter case, Unicode form or surrounding spaces. A name that is
    in `known`, or that matches nothing, is kept. If several spellings match, the last one is used.
    """
    exact = set(known)
    if exact.issuperset(names):
        return list(names)
    spellings = {_normalized(name): name for name in (*fallback, *known)}
    return [name if name in exact else spellings.get(_normalized(name), name) for name in names]


def _normalized(name: str) -> str:
    """Return the key for matching. A single letter keeps its case, because codes such as a and A may differ."""
    composed = unicodedata.normalize("NFC", name.strip())
    return composed if len(composed) == 1 else composed.casefold()
