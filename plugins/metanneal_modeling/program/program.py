"""A model's objective and constraints as tables and source, and the kernel that runs them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Rows, unsigned, when_compiled
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.program.cells import Placement
from metanneal_modeling.program.dependencies import Dependencies, dependencies_of
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.memory import (
    BLOCK,
    CODE,
    DIRTY,
    FROM,
    HEADER,
    OPENS_BLOCK,
    TO,
    WORK,
    Memory,
)
from metanneal_modeling.program.tables import Tables
from metanneal_modeling.program.terms import FINITE_AMOUNT, Term

_TERMS_IN_A_CELL = 3
"""Writing and undoing a cell takes about as long as this many terms."""


@attrs.frozen(eq=False)
class Program:
    source: str
    links: np.ndarray
    numbers: np.ndarray
    words: int
    block_count: int
    stage_count: int
    objective_stage_count: int
    term_count: int
    has_objective: bool
    objective_cell: int
    objective_is_real: bool
    functions: Sequence[tuple[Any, tuple[int, ...], str]]
    procedures: Sequence[tuple[Operation, Placement]]
    row_counts: dict[str, int]
    dependencies: Dependencies


def program_of(objective: Node, amounts: Mapping[str, Sequence[Node]], variable_cells: int) -> Program:
    """`amounts` has each constraint's rows under its name."""
    all_amounts = [node for nodes in amounts.values() for node in nodes]
    lowering = Lowering([objective, *all_amounts], variable_cells)
    result, rows = lowering.stored(lowering.terms[objective], ()), 0
    for node in all_amounts:
        term = lowering.terms[node]
        term = Term(FINITE_AMOUNT, "f", [term]) if term.dtype == "f" else term
        lowering.blocks.add_rows(term, node.shape, rows)
        rows += node.size
    blocks = lowering.blocks.in_running_order(result.block)
    tables = Tables(blocks, lowering.numbers)
    return Program(
        source=tables.source,
        links=tables.links.joined(),
        numbers=tables.numbers.joined(),
        words=tables.addresses.words,
        block_count=len(blocks),
        stage_count=tables.stage_count,
        objective_stage_count=tables.stages_up_to(result.block),
        term_count=lowering.blocks.term_count,
        has_objective=not objective.is_constant,
        objective_cell=tables.addresses.first[result.block] + int(result.data),
        objective_is_real=result.dtype == "f",
        functions=lowering.functions,
        procedures=[(block.detail.node.op, placement) for block, placement in tables.placements.items()],
        row_counts={name: sum(node.size for node in nodes) for name, nodes in amounts.items()},
        dependencies=dependencies_of(blocks, tables.addresses, rows),
    )


class Call(NamedTuple):
    """A function of `m.apply`, and the buffer in which it gets a row."""

    function: Any
    row: np.ndarray
    flat_row: np.ndarray


class Stages(NamedTuple):
    """All that differs between two models' compiled code."""

    memory: Memory
    rows: Rows
    calls: tuple[Call, ...]
    procedures: tuple[Any, ...]
    run_stage: Any
    allowance: np.ndarray
    """How much penalty the limit leaves room for, once the objective is known."""
    stage_count: int
    objective_known_at: int
    objective_cell: int
    objective_is_real: int

    def objective(self) -> float:
        cell = unsigned(self.objective_cell)
        return self.memory.new_reals[cell] if self.objective_is_real else float(self.memory.new[cell])

    def run(self, count: int, fresh: bool, limit: float) -> float:
        """Run every stage whose sources changed, given the number of dirty variables.

        Return the objective, or infinity as soon as it and the penalties are certain to exceed `limit`.
        """
        memory = self.memory
        links, ends = memory.links, memory.ends
        ends[1], allowance = count, math.inf
        for at in range(0, self.stage_count * HEADER, HEADER):
            if fresh and links[unsigned(at + OPENS_BLOCK)]:
                count = memory.clear_block(at, count)
            if at == self.objective_known_at:
                self.allowance[0] = allowance = limit - self.objective()
                if allowance < 0:
                    break
            if ends[unsigned(links[unsigned(at + FROM)])] != ends[unsigned(links[unsigned(at + TO)])]:
                count = self.run_stage(links[unsigned(at + CODE)], self, at, count, fresh)
                if self.rows.reported_penalty() > allowance:
                    allowance = -1.0
                    break
            ends[unsigned(links[unsigned(at + BLOCK)] + 1)] = count
        memory.counts[DIRTY] = count
        memory.counts[WORK] += _TERMS_IN_A_CELL * count
        return math.inf if allowance < 0 else self.objective()

    @when_compiled(run)
    def run_quietly(self, count: int, fresh: bool, limit: float) -> float:
        with np.errstate(all="ignore"):
            return self.run(count, fresh, limit)
