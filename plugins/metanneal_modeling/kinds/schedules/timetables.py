"""The times that a schedule's kernel has found, which its moves read too."""

from typing import NamedTuple

import numpy as np

START, END = range(2)


class Timetables(NamedTuple):
    """There are two. A trial fills the one that is not current, and accepting it makes it so.

    Times are real, which is exact for whole numbers. One more task, which ends at 0, stands for none.
    """

    times: np.ndarray
    blockers: np.ndarray
    """For each task, the one before it on its machine; from the decoder, the one whose place it had to wait for."""
    awaited: np.ndarray
    """From the decoder only: the predecessor that it had to wait for."""


def words_for_timetables(size: int) -> int:
    return 8 * (size + 1)


def timetables_in(words: np.ndarray, size: int) -> Timetables:
    times, blockers, awaited = np.split(words[: words_for_timetables(size)], [4 * (size + 1), 6 * (size + 1)])
    return Timetables(
        times.view(np.float64).reshape(2, -1, 2), blockers.reshape(2, -1), awaited.reshape(2, -1)
    )


def new_timetables(size: int) -> Timetables:
    return timetables_in(np.zeros(words_for_timetables(size), np.int64), size)
