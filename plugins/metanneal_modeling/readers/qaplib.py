"""QAPLIB: the size n, and then two matrices of n by n whole numbers, with line breaks anywhere.

Some files add the optimum: after the size, perhaps with a bound, or on a last line of its own.
"""

import itertools
from array import array
from typing import Any

import numpy as np

from metanneal import Problem
from metanneal.parts import Lines, lines_of
from metanneal_modeling.model import Model
from metanneal_modeling.readers.rows import LARGEST, cut_short, first_numbers, surplus

MAX_SIZE = 1000


def qaplib(source: Any) -> Problem:
    """The least sum of A[i, j] * B[p[i], p[j]], from a QAPLIB file. The answer's "permutation" counts from 1."""
    with lines_of(source) as lines:
        flow, distance = _read(lines)
    m = Model()
    place = m.permutation(len(flow), name="place")
    m.minimize((flow * m.constant(distance)[place[:, None], place]).sum())
    return m.problem(_answer)


qaplib.suffixes = (".dat", ".qap")  # type: ignore[attr-defined]


def _answer(values: dict[str, Any]) -> dict[str, Any]:
    return {"permutation": (values["place"] + 1).tolist()}


def _may_be_a_cost(lines: Lines, word: str, entries: Any) -> bool:
    """No pairing of the two matrices' entries costs less than in opposite order, or more than in the same."""
    first, second = np.sort(np.reshape(entries, (2, -1))).astype(float)
    return first @ second[::-1] <= lines.number(word, "the optimum") <= first @ second


def _read(lines: Lines) -> tuple[np.ndarray, np.ndarray]:
    first, *words = first_numbers(lines, "the size")
    size = lines.whole(first, "the size", 1, MAX_SIZE)
    expected, entries = 2 * size * size, array("q")
    rows = filter(None, map(lines.words, lines))
    second = next(rows, [])
    # Where numbers are wrapped in lines of two or three, the second line is as long as the first.
    is_wrapped = size != len(second) == 1 + len(words)
    are_costs = len(words) <= 2 and second and not is_wrapped
    for row in itertools.chain([[] if are_costs else words, second], rows):
        is_optimum = len(entries) == expected and len(row) == 1 and _may_be_a_cost(lines, row[0], entries)
        if is_optimum and not next(rows, None):
            break
        if len(entries) + len(row) > expected:
            raise surplus(lines, expected, "matrix entries")
        entries.extend([lines.whole(word, "a matrix entry", -LARGEST, LARGEST) for word in row])
    if len(entries) < expected:
        raise cut_short(lines, len(entries), expected, "matrix entries")
    flow, distance = np.reshape(entries, (2, size, size))
    if float(abs(flow).sum()) * float(abs(distance).max()) >= 2**53:
        raise lines.error(
            "the cost could pass 2**53, and would not be exact. Divide one matrix by a constant."
        )
    return flow, distance
