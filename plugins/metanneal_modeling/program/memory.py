"""One chain's cells, with a trial copy, and the layout of the tables that stages read."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import unsigned

# A stage's header in `links`. Its sources are the blocks FROM up to TO, and DETAILS is where its own words begin.
CODE, BLOCK, FROM, TO, FIRST, SIZE, WORDS, FLAGS, DETAILS, PARAMETERS = range(10)
HEADER = 10
OPENS_BLOCK, MAY_STOP_AFTER = 1, 2
# The words of a pass, which visits the terms that read the changed cells of some blocks.
PASS_FROM, PASS_TO, PASS_FIRST, PASS_SPAN, PASS_STARTS, PASS_LINKS, PASS_NUMBERS = range(7)
PASS = 7
# The entries of `Memory.counts`.
DIRTY, JOURNALED, WORK = range(3)


class Memory(NamedTuple):
    """A change is tried in `new`, while `old` holds the current state's values. A real is stored by its bits."""

    new: np.ndarray
    old: np.ndarray
    new_reals: np.ndarray
    old_reals: np.ndarray
    is_marked: np.ndarray
    dirty: np.ndarray
    """The cells that the trial has written, block by block."""
    ends: np.ndarray
    """Block b's part of `dirty` runs from `ends[b]` to `ends[b + 1]`."""
    journal: np.ndarray
    """The written words that only their own stage reads."""
    counts: np.ndarray
    links: np.ndarray
    numbers: np.ndarray
    real_numbers: np.ndarray

    def mark(self, cell: int, count: int) -> int:
        """Put a cell on the dirty list, unless it is there. Return the list's new length."""
        self.dirty[unsigned(count)] = cell
        count += 1 - int(self.is_marked[unsigned(cell)])
        self.is_marked[unsigned(cell)] = 1
        return count

    def note(self, word: int) -> None:
        """Put a word in the journal, unless it is there."""
        self.journal[unsigned(self.counts[JOURNALED])] = word
        self.counts[JOURNALED] += 1 - int(self.is_marked[unsigned(word)])
        self.is_marked[unsigned(word)] = 1

    def write(self, word: int, value: int) -> None:
        self.new[unsigned(word)] = value
        self.note(word)

    def end_trial(self, source: np.ndarray, target: np.ndarray) -> None:
        """Copy what the trial wrote: from `new` to `old` to accept it, and the other way to undo it."""
        for index in range(self.counts[DIRTY]):
            cell = unsigned(self.dirty[index])
            target[cell], self.is_marked[cell] = source[cell], 0
        for index in range(self.counts[JOURNALED]):
            cell = unsigned(self.journal[index])
            target[cell], self.is_marked[cell] = source[cell], 0
        self.counts[DIRTY] = self.counts[JOURNALED] = 0

    def clear_block(self, first: int, size: int, words: int, count: int) -> int:
        for word in range(first, first + words):
            self.new[word] = 0
            if word < first + size:
                count = self.mark(word, count)
            else:
                self.note(word)
        return count


def new_memory(words: int, blocks: int, links: np.ndarray, numbers: np.ndarray) -> Memory:
    new, old = np.zeros(words, np.int64), np.zeros(words, np.int64)
    for shared in (links, numbers):
        shared.flags.writeable = False
    return Memory(
        new=new,
        old=old,
        new_reals=new.view(np.float64),
        old_reals=old.view(np.float64),
        is_marked=np.zeros(words, np.uint8),
        dirty=np.zeros(words + 1, np.int32),
        ends=np.zeros(blocks + 1, np.int64),
        journal=np.zeros(words + 1, np.int32),
        counts=np.zeros(3, np.int64),
        links=links,
        numbers=numbers,
        real_numbers=numbers.view(np.float64),
    )
