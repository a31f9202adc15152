"""A model's cost: its objective, with its constraints as rows."""

from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Cost, Setup, function_kernel, when_compiled
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.operations import DTYPES
from metanneal_modeling.program.program import Call, Program, ProgramKernel
from metanneal_modeling.program.runtime import finite_amount
from metanneal_modeling.program.source import stage_runner
from metanneal_modeling.search.editor import REALS
from metanneal_modeling.search.space import ModelSpace


def _evaluate_by_stages(kernel: ProgramKernel, state: np.ndarray) -> float:
    return kernel.try_state(state)


@attrs.frozen(eq=False)
class ModelCost(Cost):
    program: Program
    evaluator: Evaluator
    """Of the objective, and then of each array of rows."""

    space_type = ModelSpace

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if space.program is not self.program:
            raise InputError(
                "This cost belongs to another model. Take the space and the cost from one m.problem()."
            )

    def constraint_rows(self, space: Any) -> dict[str, int]:
        return self.program.row_counts

    def kernel(self, setup: Setup) -> ProgramKernel:
        program, evaluator = self.program, self.evaluator

        # In Python it is NumPy's own evaluation, so that `check=True` holds the stages against that.
        @when_compiled(_evaluate_by_stages)
        def reference(kernel: ProgramKernel, state: np.ndarray) -> float:
            objective, *amounts = evaluator(state)
            for row, amount in enumerate(np.concatenate([[], *(each.ravel() for each in amounts)]).tolist()):
                kernel.rows.report(row, finite_amount(amount), True)
            return float(objective)

        rows = [np.zeros(shape, DTYPES[dtype]) for _, shape, dtype in program.functions]
        return ProgramKernel(
            memory=setup.space_kernel.memory,
            rows=setup.rows,
            calls=tuple(
                Call(function_kernel(function, row), row, row.reshape(-1))
                for (function, _, _), row in zip(program.functions, rows, strict=True)
            ),
            run_stage=stage_runner(program.source),
            reference=reference,
            is_real=setup.space.domains.kind_of == REALS,
            stage_count=program.stage_count,
            objective_cell=program.objective_cell,
            objective_is_real=int(program.objective_is_real),
        )
