"""One chain's cells, with a trial copy, and the layout of the tables that stages read."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import unsigned

# A stage's header in `links`. Its sources are the blocks FROM up to TO, and DETAILS is where its own words begin.
CODE, BLOCK, FROM, TO, FIRST, SIZE, WORDS, OPENS_BLOCK, DETAILS, PARAMETERS = range(10)
HEADER = 10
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
        is_new = not self.is_marked[unsigned(cell)]
        self.dirty[unsigned(count)], self.is_marked[unsigned(cell)] = cell, 1
        return count + is_new

    def note(self, word: int) -> None:
        """Put a word in the journal, unless it is there."""
        if not self.is_marked[unsigned(word)]:
            self.journal[unsigned(self.counts[JOURNALED])], self.is_marked[unsigned(word)] = word, 1
            self.counts[JOURNALED] += 1

    def write(self, word: int, value: int) -> None:
        self.new[unsigned(word)] = value
        self.note(word)

    def dirty_in(self, block: int) -> np.ndarray:
        return self.dirty[self.ends[unsigned(block)] : self.ends[unsigned(block + 1)]]

    def parameter(self, at: int, number: int) -> int:
        return self.links[unsigned(self.links[unsigned(at + PARAMETERS)] + number)]

    def pass_of(self, at: int, number: int, fresh: bool) -> tuple[int, int, int, int, int]:
        """The part of `dirty` that one of a stage's passes reads, and where its words and its tables begin.

        A fresh evaluation reaches every term in the first pass.
        """
        links = self.links
        words = links[unsigned(at + DETAILS)] + number * PASS
        begin = self.ends[unsigned(links[unsigned(words + PASS_FROM)])]
        end = begin if fresh and number else self.ends[unsigned(links[unsigned(words + PASS_TO)])]
        return begin, end, words, links[unsigned(words + PASS_LINKS)], links[unsigned(words + PASS_NUMBERS)]

    def entries_of(self, cell: int, words: int, fresh: bool) -> tuple[int, int]:
        """The range of a pass's entries that read this cell. It is empty unless the cell has changed."""
        links, place = self.links, cell - self.links[unsigned(words + PASS_FIRST)]
        if not 0 <= place < links[unsigned(words + PASS_SPAN)]:
            return 0, 0
        start = links[unsigned(words + PASS_STARTS)] + place
        begin, end = links[unsigned(start)] + 0, links[unsigned(start + 1)] + 0
        end = end if self.new[unsigned(cell)] != self.old[unsigned(cell)] or fresh else begin
        self.counts[WORK] += end - begin
        return begin, end

    def entries_of_target(self, at: int, number: int, target: int) -> tuple[int, int, int, int]:
        """For a pass whose entries are ordered by their target: the range of one's, and where its tables begin."""
        links = self.links
        words = links[at + DETAILS] + number * PASS
        start = links[words + PASS_STARTS] + target - links[at + FIRST]
        self.counts[WORK] += links[start + 1] - links[start]
        return links[start], links[start + 1], links[words + PASS_LINKS], links[words + PASS_NUMBERS]

    def end_trial(self, source: np.ndarray, target: np.ndarray) -> None:
        """Copy what the trial wrote: from `new` to `old` to accept it, and the other way to undo it."""
        for index in range(self.counts[DIRTY]):
            cell = unsigned(self.dirty[index])
            target[cell], self.is_marked[cell] = source[cell], 0
        for index in range(self.counts[JOURNALED]):
            cell = unsigned(self.journal[index])
            target[cell], self.is_marked[cell] = source[cell], 0
        self.counts[DIRTY] = self.counts[JOURNALED] = 0

    def clear_block(self, at: int, count: int) -> int:
        first = int(self.links[at + FIRST])
        for word in range(first, first + self.links[at + WORDS]):
            self.new[word] = 0
            if word < first + self.links[at + SIZE]:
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
        journal=np.zeros(words, np.int32),
        counts=np.zeros(3, np.int64),
        links=links,
        numbers=numbers,
        real_numbers=numbers.view(np.float64),
    )
