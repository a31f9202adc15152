"""What an operation's kernel reads and writes. Every array here is flat."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import unsigned
from metanneal_modeling.expressions.nodes import DTYPES
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.program.memory import DIRTY, WORK, Memory

_BLOCK, _FIRST = range(2)


class Input(NamedTuple):
    """Booleans are held as the whole numbers 0 and 1."""

    values: np.ndarray
    """In the state that is being tried."""
    before: np.ndarray
    """In the current state."""
    memory: Memory
    sources: np.ndarray
    buffer: np.ndarray

    def changed(self) -> np.ndarray:
        """The positions that the change may have touched, each once. In a fresh evaluation, all."""
        count = 0
        for source in range(len(self.sources)):
            for cell in self.memory.dirty_in(self.sources[source, _BLOCK]):
                position = cell - self.sources[source, _FIRST]
                if 0 <= position < len(self.values):
                    self.buffer[unsigned(count)] = position
                    count += 1
        return self.buffer[:count]


class Output(NamedTuple):
    values: np.ndarray
    before: np.ndarray
    memory: Memory
    first: int

    def set(self, position: int, value: Any) -> None:
        """Later stages hear of it, and a rejected change undoes it."""
        self.values[unsigned(position)] = value
        self.memory.counts[DIRTY] = self.memory.mark(self.first + position, self.memory.counts[DIRTY])

    def is_set(self, position: int) -> bool:
        """Whether this update has set it already. In a fresh evaluation every position counts as set."""
        return self.memory.is_marked[unsigned(self.first + position)] != 0

    def count_work(self, terms: int) -> None:
        """Tell the engine of work that is not one term for each change, so that it can weigh the moves."""
        self.memory.counts[WORK] += terms


class Journal(NamedTuple):
    """Whole numbers of the kernel's own, which a rejected change undoes. A fresh evaluation begins with zeros."""

    values: np.ndarray
    before: np.ndarray
    memory: Memory
    first: int

    def set(self, position: int, value: int) -> None:
        self.memory.write(self.first + position, value)


class Operand(NamedTuple):
    block: int
    first: int
    shape: tuple[int, ...]
    dtype: str


@attrs.frozen(eq=False)
class Placement:
    """Where an operation's cells lie in every chain's memory."""

    inputs: Sequence[Operand]
    output: Operand
    journaled_words: int
    scratch_words: int
    watched: np.ndarray


@attrs.frozen(eq=False)
class Place:
    """One chain's cells for one use of an operation."""

    placement: Placement
    memory: Memory

    @property
    def inputs(self) -> list[Input]:
        return [self._input([each]) for each in self.placement.inputs]

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the inputs."""
        return [each.shape for each in self.placement.inputs]

    @property
    def any_input(self) -> Input:
        """The first input, but its `changed()` lists those of every input. All must be of one size."""
        return self._input(self.placement.inputs)

    @property
    def output(self) -> Output:
        return Output(*self._arrays(self.placement.output), self.memory, self.placement.output.first)

    @property
    def watched(self) -> np.ndarray:
        """The positions of the result that later stages read. Only those need to be kept up to date."""
        return read_only(self.placement.watched)

    @property
    def journal(self) -> Journal:
        first = self.output.first + len(self.output.values)
        words = Operand(0, first, (self.placement.journaled_words,), "i")
        return Journal(*self._arrays(words), self.memory, first)

    @property
    def scratch(self) -> np.ndarray:
        """Whole numbers that nothing undoes, and that a move may share with the kernel."""
        first = self.journal.first + self.placement.journaled_words
        return self.memory.new[first : first + self.placement.scratch_words]

    def recomputing(self, value: Callable[..., Any]) -> Any:
        return _Recomputing(value, self.placement.inputs, self.inputs, self.output)

    def _arrays(self, cells: Operand) -> tuple[np.ndarray, np.ndarray]:
        memory, span = self.memory, slice(cells.first, cells.first + int(np.prod(cells.shape)))
        new, old = (memory.new_reals, memory.old_reals) if cells.dtype == "f" else (memory.new, memory.old)
        return new[span], old[span]

    def _input(self, operands: Sequence[Operand]) -> Input:
        values, before = self._arrays(operands[0])
        sources = read_only(np.array([(each.block, each.first) for each in operands], np.int64))
        return Input(values, before, self.memory, sources, np.zeros(len(values) * len(operands), np.int64))


@attrs.frozen(eq=False)
class _Recomputing:
    """It is no named tuple, so the run is interpreted."""

    value: Callable[..., Any]
    operands: Sequence[Operand]
    inputs: Sequence[Input]
    output: Output

    def update(self, fresh: bool) -> None:
        pairs = zip(self.inputs, self.operands, strict=True)
        arrays = [each.values.reshape(cells.shape).astype(DTYPES[cells.dtype]) for each, cells in pairs]
        for position, value in enumerate(np.ravel(self.value(*arrays))):
            self.output.set(position, value)


class KernelStage(NamedTuple):
    """An operation's kernel as a stage of the program."""

    kernel: Any

    def run(self, memory: Memory, count: int, fresh: bool) -> int:
        memory.counts[DIRTY] = count
        self.kernel.update(fresh)
        return memory.counts[DIRTY]
