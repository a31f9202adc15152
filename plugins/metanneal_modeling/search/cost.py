"""A model's cost: its objective, with its constraints as rows."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError, MetannealError
from metanneal.parts import (
    CompiledApart,
    Cost,
    Rows,
    Setup,
    function_kernel,
    not_inlined,
    unsigned,
    when_compiled,
)
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.nodes import DTYPES
from metanneal_modeling.program.cells import KernelStage, Place
from metanneal_modeling.program.memory import HEADER, WORK, Memory
from metanneal_modeling.program.program import Call, Program, Stages
from metanneal_modeling.program.runtime import finite_amount
from metanneal_modeling.program.source import function_in
from metanneal_modeling.search.editor import REAL
from metanneal_modeling.search.space import ModelSpace

INFINITE_COST = "finite objective"
"""The rule that a state with an infinite objective breaks."""
_TERMS_IN_A_STEP = 25
"""A step with no terms takes about as long as this many terms."""


class _Kernel(NamedTuple):
    memory: Memory
    rows: Rows
    run_stages: Any
    reference: Any
    """Evaluates a state afresh, and leaves the current one as it is."""
    has_reals: bool
    traits: np.ndarray

    def set_cell(self, cell: int, value: Any, count: int) -> int:
        if self.has_reals and self.traits[unsigned(cell)] & REAL:
            self.memory.new_reals[unsigned(cell)] = value
        else:
            self.memory.new[unsigned(cell)] = value
        return self.memory.mark(cell, count)

    def try_state(self, state: np.ndarray) -> float:
        self.memory.end_trial(self.memory.old, self.memory.new)
        count = 0
        for cell in range(len(state)):
            count = self.set_cell(cell, state[cell], count)
        return self.run_stages(self.memory.mark(len(state), count), True, math.inf)

    def evaluate(self, state: np.ndarray) -> float:
        return self.reference(self, state)

    def refresh(self, state: np.ndarray) -> float:
        objective = self.try_state(state)
        self.memory.end_trial(self.memory.new, self.memory.old)
        self.memory.counts[WORK] = 0  # No move is to blame for it.
        return objective

    @not_inlined
    def cost_after_edit(self, state: np.ndarray, change: np.ndarray, limit: float) -> float:
        self.memory.end_trial(self.memory.old, self.memory.new)
        count = 0
        for at in range(1, 2 * int(change[0]), 2):
            count = self.set_cell(int(change[unsigned(at)]), change[unsigned(at + 1)], count)
        return self.run_stages(count, False, limit)

    def commit_edit(self, state: np.ndarray, change: np.ndarray) -> None:
        self.memory.end_trial(self.memory.new, self.memory.old)

    def last_work(self) -> float:
        terms, self.memory.counts[WORK] = self.memory.counts[WORK], 0
        return terms / _TERMS_IN_A_STEP


def _evaluate_by_stages(kernel: _Kernel, state: np.ndarray) -> float:
    return kernel.try_state(state)


@attrs.frozen(eq=False)
class ModelCost(Cost):
    program: Program
    evaluator: Evaluator
    """Of the objective, and then of each array of rows."""

    sign: int = 1
    stated: Evaluator | None = None
    """Of the objective as it was stated, without stand-ins."""
    is_damped: bool = False
    slack: float = 0.0

    space_type = ModelSpace
    row_tolerance = 0.0

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if space.program is not self.program:
            raise InputError(
                "This cost belongs to another model. Take the space and the cost from one m.problem()."
            )

    def constraint_rows(self, space: Any) -> dict[str, int]:
        return self.program.row_counts

    def correction(self, space: Any, state: np.ndarray) -> tuple[float | None, dict[str, float]]:
        if self.stated is None:
            return None, {}
        cost = float(self.stated(state)[0])
        if not cost < math.inf:
            return None, {INFINITE_COST: 1.0}
        return cost if self.is_damped and cost > -math.inf else None, {}

    def kernel(self, setup: Setup) -> _Kernel:
        program, evaluator = self.program, self.evaluator

        # In Python it is NumPy's own evaluation, so that `check=True` holds the stages against that.
        @when_compiled(_evaluate_by_stages)
        def reference(kernel: _Kernel, state: np.ndarray) -> float:
            objective, *amounts = evaluator(state)
            for row, amount in enumerate(np.concatenate([[], *(each.ravel() for each in amounts)]).tolist()):
                kernel.rows.report(row, finite_amount(amount))
            return float(objective)

        rows = [np.zeros(shape, DTYPES[dtype]) for _, shape, dtype in program.functions]
        memory = setup.space_kernel.memory
        stages = Stages(
            memory=memory,
            rows=setup.rows,
            calls=tuple(
                Call(function_kernel(function, row), row, row.reshape(-1))
                for (function, _, _), row in zip(program.functions, rows, strict=True)
            ),
            procedures=tuple(
                KernelStage(_kernel_of(each, Place(placement, memory)))
                for each, placement in program.procedures
            ),
            run_stage=function_in(program.source, "run_stage"),
            allowance=np.zeros(1),
            stage_count=program.stage_count,
            objective_known_at=program.objective_stage_count * HEADER,
            objective_cell=program.objective_cell,
            objective_is_real=int(program.objective_is_real),
        )
        # Apart, so that a new model needs no new loop.
        run_stages = CompiledApart(stages.run_quietly, 0, False, 0.0, directly=True)
        has_reals = setup.state.dtype == np.float64
        return _Kernel(memory, setup.rows, run_stages, reference, has_reals, setup.space.domains.traits)


def _kernel_of(operation: Any, place: Place) -> Any:
    if not hasattr(kernel := operation.kernel(place), "update"):
        raise MetannealError(
            f"{operation.title}'s kernel() must return an object with update(fresh), not {kernel!r:.60}."
        )
    return kernel
