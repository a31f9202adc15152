"""QAPLIB: the size n, and then two matrices of n by n whole numbers, with line breaks anywhere."""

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


def _read(lines: Lines) -> tuple[np.ndarray, np.ndarray]:
    first, *words = first_numbers(lines, "the size")
    size = lines.whole(first, "the size", 1, MAX_SIZE)
    expected, entries = 2 * size * size, array("q")
    while words is not None:
        if len(entries) + len(words) > expected:
            raise surplus(lines, expected, "matrix entries")
        entries.extend([lines.whole(word, "a matrix entry", -LARGEST, LARGEST) for word in words])
        words = next(map(lines.words, lines), None)  # type: ignore[arg-type]
    if len(entries) < expected:
        raise cut_short(lines, len(entries), expected, "matrix entries")
    flow, distance = np.reshape(entries, (2, size, size))
    if float(abs(flow).sum()) * float(abs(distance).max()) >= 2**53:
        raise lines.error(
            "the cost could pass 2**53, and would not be exact. Divide one matrix by a constant."
        )
    return flow, distance
