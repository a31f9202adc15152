"""What the readers share: rows of numbers, and the limit on their size."""

from typing import Any

import numpy as np

from metanneal.parts import Lines

LARGEST = 10**10
"""Sums of numbers up to this size stay exact."""


def first_numbers(lines: Lines, what: str) -> list[str]:
    """The words of the first line that holds only numbers. What stands above it is a title."""
    for line in lines:
        words = lines.words(line)
        if words and all(word.removeprefix("-")[:1].isdigit() and word[-1].isdigit() for word in words):
            return words
    raise lines.error(f"the file has no line with {what}. Is it in another format?")


def whole_if_possible(numbers: Any) -> np.ndarray:
    """Whole numbers keep a model's sums exact."""
    array = np.asarray(numbers, float)
    return array if (array % 1).any() else array.astype(np.int64)


def cut_short(lines: Lines, found: int, expected: int, what: str) -> Exception:
    return lines.error(
        f"the file ends after {found:,} of its {expected:,} {what}. It may have been cut short, or its header is wrong."
    )


def surplus(lines: Lines, expected: int, what: str) -> Exception:
    return lines.error(
        f"there are more than the {expected:,} {what} that the header gives. Remove the rest, or correct the header."
    )
