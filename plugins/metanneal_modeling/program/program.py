"""A model's objective and constraints as tables and source, and the kernel that runs them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Rows, compiled, unsigned, when_compiled
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.program.dependencies import Dependencies, dependencies_of
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.memory import (
    BLOCK,
    CODE,
    DIRTY,
    FIRST,
    FLAGS,
    FROM,
    HEADER,
    MAY_STOP_AFTER,
    OPENS_BLOCK,
    SIZE,
    TO,
    WORDS,
    WORK,
    Memory,
)
from metanneal_modeling.program.tables import Tables
from metanneal_modeling.program.terms import Term, converted

_TERMS_IN_A_STEP = 25
"""A step with no terms takes about as long as this many terms."""
_TERMS_IN_A_CELL = 3


@attrs.frozen(eq=False)
class Program:
    source: str
    links: np.ndarray
    numbers: np.ndarray
    words: int
    block_count: int
    stage_count: int
    term_count: int
    objective_cell: int
    objective_is_real: bool
    functions: Sequence[tuple[Any, tuple[int, ...], str]]
    row_counts: dict[str, int]
    dependencies: Dependencies


def program_of(objective: Node, amounts: Mapping[str, Sequence[Node]], variable_cells: int) -> Program:
    """`amounts` has each constraint's rows under its name."""
    all_amounts = [node for nodes in amounts.values() for node in nodes]
    lowering = Lowering([objective, *all_amounts], variable_cells)
    result, rows = lowering.stored(lowering.terms[objective], ()), 0
    for node in all_amounts:
        term = lowering.terms[node]
        term = Term("finite_amount", "f", [term]) if term.dtype == "f" else converted(term, "f")
        lowering.blocks.add_rows(term, node.shape, rows)
        rows += node.size
    blocks = lowering.blocks.in_running_order(result.block)
    tables = Tables(blocks, result.block, lowering.numbers)
    return Program(
        source=tables.source,
        links=tables.links.joined(),
        numbers=tables.numbers.joined(),
        words=tables.addresses.words,
        block_count=len(blocks),
        stage_count=tables.stage_count,
        term_count=lowering.blocks.term_count,
        objective_cell=tables.addresses.first[result.block] + int(result.data),
        objective_is_real=result.dtype == "f",
        functions=lowering.functions,
        row_counts={name: sum(node.size for node in nodes) for name, nodes in amounts.items()},
        dependencies=dependencies_of(blocks, tables.addresses, rows),
    )


class Call(NamedTuple):
    """A function of `m.apply`, and the buffer in which it gets a row."""

    function: Any
    row: np.ndarray
    flat_row: np.ndarray


def _propagate(kernel: Any, count: int, fresh: bool, limit: float) -> float:
    """Run every stage whose sources changed. Return the objective, or infinity once the cost must pass `limit`."""
    memory = kernel.memory
    links, ends = memory.links, memory.ends
    ends[1], memory.counts[WORK] = count, 0
    for at in range(0, kernel.stage_count * HEADER, HEADER):
        flags, has_run = links[at + FLAGS], False
        if fresh and flags & OPENS_BLOCK:
            count = memory.clear_block(
                int(links[at + FIRST]), int(links[at + SIZE]), int(links[at + WORDS]), count
            )
        if ends[unsigned(links[at + FROM])] != ends[unsigned(links[at + TO])]:
            count, has_run = kernel.run_stage(links[at + CODE], kernel, at, count, fresh), True
        ends[unsigned(links[at + BLOCK] + 1)] = memory.counts[DIRTY] = count
        if has_run and flags & MAY_STOP_AFTER and kernel.objective() + kernel.rows.reported_penalty() > limit:
            return math.inf
    memory.counts[DIRTY] = count
    return kernel.objective()


@when_compiled(compiled(_propagate))  # Not inlined, or every move would have a copy of every stage.
def propagate(kernel: Any, count: int, fresh: bool, limit: float) -> float:
    with np.errstate(all="ignore"):
        return _propagate(kernel, count, fresh, limit)


class ProgramKernel(NamedTuple):
    memory: Memory
    rows: Rows
    calls: tuple[Call, ...]
    run_stage: Any
    reference: Any
    """Evaluates a state afresh, and leaves the current one as it is."""
    is_real: np.ndarray
    """For each cell of the state."""
    stage_count: int
    objective_cell: int
    objective_is_real: int

    def objective(self) -> float:
        cell = unsigned(self.objective_cell)
        return self.memory.new_reals[cell] if self.objective_is_real else float(self.memory.new[cell])

    def set_cell(self, cell: int, value: Any, count: int) -> int:
        if self.is_real[unsigned(cell)]:
            self.memory.new_reals[unsigned(cell)] = value
        else:
            self.memory.new[unsigned(cell)] = value
        return self.memory.mark(cell, count)

    def try_state(self, state: np.ndarray) -> float:
        self.memory.end_trial(self.memory.old, self.memory.new)
        count = 0
        for cell in range(len(state)):
            count = self.set_cell(cell, state[cell], count)
        return propagate(self, self.memory.mark(len(state), count), len(state) >= 0, math.inf)

    def evaluate(self, state: np.ndarray) -> float:
        return self.reference(self, state)

    def refresh(self, state: np.ndarray) -> float:
        objective = self.try_state(state)
        self.memory.end_trial(self.memory.new, self.memory.old)
        return objective

    def cost_after_edit(self, state: np.ndarray, change: np.ndarray, limit: float) -> float:
        self.memory.end_trial(self.memory.old, self.memory.new)
        count = 0
        for at in range(1, 2 * int(change[0]), 2):
            count = self.set_cell(int(change[at]), change[at + 1], count)
        return propagate(self, count, len(state) < 0, limit)

    def commit_edit(self, state: np.ndarray, change: np.ndarray) -> None:
        self.memory.end_trial(self.memory.new, self.memory.old)

    def last_work(self) -> float:
        return (self.memory.counts[WORK] + _TERMS_IN_A_CELL * self.memory.counts[DIRTY]) / _TERMS_IN_A_STEP
