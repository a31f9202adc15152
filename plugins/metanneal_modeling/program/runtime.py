"""The functions that generated stages call, and the stages that are the same for every model.

A block's cells may be followed by further planes of the same size, which hold its stage's own words.
"""

import math
from typing import Any

import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.program.memory import BLOCK, DETAILS, FIRST, SIZE, WORK, Memory

LARGEST = 2**63 - 1
_SMALLEST = -LARGEST
_NOT_FINITE_AMOUNT = 1e12


def index_within(index: int, length: int) -> int:
    return min(max(index + length if index < 0 else index, 0), length - 1)


def sort_key(value: float) -> int:
    """A whole number in the same order as the reals, with NaN first."""
    bits: Any = np.float64(value).view(np.int64)
    return _SMALLEST if value != value else bits ^ ((bits >> 63) & LARGEST)


def from_sort_key(key: int) -> float:
    return np.int64(key ^ ((key >> 63) & LARGEST)).view(np.float64)


def finite_amount(amount: float) -> float:
    """A row that is NaN or infinite counts as badly broken, so that mending one of several still pays."""
    if abs(amount) < math.inf:
        return amount
    return -_NOT_FINITE_AMOUNT if amount < 0 else _NOT_FINITE_AMOUNT


# A real sum is held in twice the precision, which is exact unless its terms differ by a factor of about 1e15.
# Terms that are huge or not finite are counted apart, so that they leave no trace when they go.
# Those that stand for infinity would in turn swallow the other huge ones, so they have a sum and a count of their own.
HIGH, LOW, HUGE_SUM, VAST_SUM, HUGE_COUNT, VAST_COUNT, ABOVE_COUNT, BELOW_COUNT = range(1, 9)
REAL_SUM_PLANES = 9
HUGE, VAST = 2.0**53, 2.0**256


def two_sum(first: float, second: float) -> tuple[float, float]:
    """The rounded sum and its exact error (Knuth)."""
    total = first + second
    part = total - first
    return total, (first - (total - part)) + (second - part)


def with_term_replaced(high: float, low: float, was: float, now: float) -> tuple[float, float]:
    change, first_error = two_sum(now, -was)
    high, second_error = two_sum(high, change)
    return high, low + (first_error + second_error)


def add_to_real_sum(memory: Memory, cell: int, size: int, first: float, second: float) -> None:
    reals, high, low = memory.new_reals, unsigned(cell + HIGH * size), unsigned(cell + LOW * size)
    reals[high], reals[low] = with_term_replaced(reals[high], reals[low], -first, second)
    memory.note(cell + HIGH * size)
    memory.note(cell + LOW * size)


def replace_real_term(memory: Memory, cell: int, size: int, was: float, now: float) -> None:
    if not abs(was) < HUGE:
        was = _count_huge_term(memory, cell, size, was, -1)
    if not abs(now) < HUGE:
        now = _count_huge_term(memory, cell, size, now, 1)
    add_to_real_sum(memory, cell, size, -was, now)


def _count_huge_term(memory: Memory, cell: int, size: int, term: float, sign: int) -> float:
    for plane in range(HUGE_SUM, REAL_SUM_PLANES):
        memory.note(cell + plane * size)
    memory.new[cell + HUGE_COUNT * size] += sign
    memory.new[cell + ABOVE_COUNT * size] += sign * int(not term < math.inf)  # NaN counts as both.
    memory.new[cell + BELOW_COUNT * size] += sign * int(not term > -math.inf)
    is_vast = int(not abs(term) < VAST)
    memory.new[cell + VAST_COUNT * size] += sign * is_vast
    vast_count, word = memory.new[cell + VAST_COUNT * size], cell + (HUGE_SUM + is_vast) * size
    total = memory.new_reals[word] + (sign * term if abs(term) < math.inf else 0.0)
    remaining = vast_count if is_vast else memory.new[cell + HUGE_COUNT * size] - vast_count
    memory.new_reals[word] = total if remaining else 0.0
    return 0.0


def finish_real_sums(memory: Memory, at: int, count: int) -> None:
    new, reals, size = memory.new, memory.new_reals, int(memory.links[at + SIZE])
    for index in range(memory.ends[memory.links[at + BLOCK]], count):
        cell = int(memory.dirty[unsigned(index)])
        high, low = unsigned(cell + HIGH * size), unsigned(cell + LOW * size)
        value, reals[low] = two_sum(reals[high], reals[low])
        reals[high] = value
        if new[unsigned(cell + HUGE_COUNT * size)]:
            value += reals[cell + HUGE_SUM * size] + reals[cell + VAST_SUM * size]
            value += math.inf if new[cell + ABOVE_COUNT * size] else 0.0
            value -= math.inf if new[cell + BELOW_COUNT * size] else 0.0
        reals[unsigned(cell)] = value


# A minimum remembers its runner-up, or LARGEST where that is out of date. The other planes last for one trial:
# how many terms up to the runner-up have changed, how many of them were the minimum, and their least new value.
RUNNER_UP, REMOVED, REMOVED_LEAST, ADDED = range(1, 5)
MINIMUM_PLANES = 5


def note_low_term(memory: Memory, cell: int, size: int, was: int, now: int, count: int) -> int:
    new = memory.new
    removed, least = unsigned(cell + REMOVED * size), unsigned(cell + REMOVED_LEAST * size)
    added, is_first = unsigned(cell + ADDED * size), not memory.is_marked[unsigned(cell)]
    if is_first:
        new[removed], new[least], new[added] = 0, 0, LARGEST
    new[removed] += int(was <= memory.old[unsigned(cell + RUNNER_UP * size)])
    new[least] += int(was == memory.old[unsigned(cell)])
    new[added] = min(new[added], now)
    return memory.mark(cell, count)


def minimum_without_scan(memory: Memory, cell: int, size: int) -> bool:
    """Find the new minimum from the noted terms, or return False if that takes a scan of all."""
    new, least = memory.new, memory.old[unsigned(cell)]
    added = new[unsigned(cell + ADDED * size)]
    if new[unsigned(cell + REMOVED_LEAST * size)] and added > least:
        if new[unsigned(cell + REMOVED * size)] > 1:
            return False
        least = memory.old[unsigned(cell + RUNNER_UP * size)]
    new[unsigned(cell)] = min(least, added)
    memory.write(cell + RUNNER_UP * size, LARGEST)
    return True


# The details of a gather, an accumulation and an application.
INPUT_BLOCK, INPUT_FIRST, LENGTH, SOURCE_BLOCK, SOURCE_FIRST = range(5)
# A gather links the cells that read each source cell into a list. The lists' heads follow its planes.
NEXT, PREVIOUS = 1, 2
GATHER_PLANES = 3


def gather(kernel: Any, at: int, count: int, fresh: bool) -> int:
    """An expression indexed by an expression. Its inputs are positions in the source block."""
    memory = kernel.memory
    links, new, ends = memory.links, memory.new, memory.ends
    first, size, details = int(links[at + FIRST]), int(links[at + SIZE]), links[at + DETAILS]
    heads, source_first = first + GATHER_PLANES * size, int(links[details + SOURCE_FIRST])
    block = links[details + INPUT_BLOCK]
    for position in memory.dirty[ends[block] : ends[block + 1]]:
        cell, head = first + int(position - links[details + INPUT_FIRST]), heads + new[position]
        if not fresh:
            following, before = new[cell + NEXT * size], new[cell + PREVIOUS * size]
            memory.write(before + NEXT * size if before else heads + memory.old[position], following)
            if following:
                memory.write(following + PREVIOUS * size, before)
        if new[head]:
            memory.write(new[head] + PREVIOUS * size, cell)
        memory.write(cell + NEXT * size, new[head])
        memory.write(cell + PREVIOUS * size, 0)
        memory.write(head, cell)
        new[cell] = new[source_first + new[position]]
        count = memory.mark(cell, count)
    block = links[details + SOURCE_BLOCK]
    for source in memory.dirty[ends[block] : ends[block + 1]]:
        cell = new[heads + source - source_first]
        while cell:
            new[cell] = new[source]
            count = memory.mark(cell, count)
            cell = new[cell + NEXT * size]
    return count


def _accumulate(memory: Memory, values: np.ndarray, is_sum: bool, at: int, count: int, fresh: bool) -> int:
    """Each row starts again at its first changed input, and stops once it is past the last and as it was."""
    links, new = memory.links, memory.new
    first, size, details = int(links[at + FIRST]), int(links[at + SIZE]), links[at + DETAILS]
    inputs, length = int(links[details + INPUT_FIRST]), int(links[details + LENGTH])
    block = links[details + INPUT_BLOCK]
    changed = memory.dirty[memory.ends[block] : memory.ends[block + 1]]
    # Two words for each row, which are 0 between calls: how far its changes are from its end and from its start.
    for cell in changed:
        row, column = divmod(int(cell) - inputs, length)
        reach = first + size + 2 * row
        new[reach], new[reach + 1] = max(new[reach], length - column), max(new[reach + 1], column)
    for cell in changed:
        row = (int(cell) - inputs) // length
        reach, start = first + size + 2 * row, row * length
        for column in range(length - new[reach], length):
            value, output = values[unsigned(inputs + start + column)], first + start + column
            if column:
                before = values[unsigned(output - 1)]
                value = before + value if is_sum else min(before, value)
            values[unsigned(output)] = value
            if new[unsigned(output)] != memory.old[unsigned(output)]:
                count = memory.mark(output, count)
            elif column >= new[reach + 1] and not fresh:
                break
        new[reach] = new[reach + 1] = 0
    return count


def running_sum(kernel: Any, at: int, count: int, fresh: bool) -> int:
    return _accumulate(kernel.memory, kernel.memory.new, True, at, count, fresh)


def running_real_sum(kernel: Any, at: int, count: int, fresh: bool) -> int:
    return _accumulate(kernel.memory, kernel.memory.new_reals, True, at, count, fresh)


def running_minimum(kernel: Any, at: int, count: int, fresh: bool) -> int:
    return _accumulate(kernel.memory, kernel.memory.new, False, at, count, fresh)


def apply_function(memory: Memory, values: np.ndarray, call: Any, at: int, count: int) -> int:
    """`call` has the user's function and a buffer for a row, so that the function cannot edit the cells."""
    links, details = memory.links, memory.links[at + DETAILS]
    first, inputs = int(links[at + FIRST]), int(links[details + INPUT_FIRST])
    length, block = int(links[details + LENGTH]), links[details + INPUT_BLOCK]
    for cell in memory.dirty[memory.ends[block] : memory.ends[block + 1]]:
        count = memory.mark(first + (int(cell) - inputs) // length, count)
    for cell in memory.dirty[memory.ends[links[at + BLOCK]] : count]:
        start = inputs + (int(cell) - first) * length
        for column in range(length):
            call.flat_row[column] = values[unsigned(start + column)]
        memory.new_reals[cell] = call.function.evaluate(call.row)
        memory.counts[WORK] += length
    return count
