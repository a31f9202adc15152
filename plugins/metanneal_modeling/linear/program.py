"""What a model offers to an exact solver."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import clock_stopped
from metanneal_modeling.expressions.conditions import Condition
from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.variables import VariableKind

_WORK_IN_A_SECOND, _FEW_VALUES = 2e7, 20


class LinearProgram(NamedTuple):
    """Minimise `cost @ x + offset`, where `row_low <= matrix @ x <= row_high` and `low <= x <= high`."""

    cost: np.ndarray
    offset: float
    matrix: Any
    row_low: np.ndarray
    row_high: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_whole: np.ndarray
    is_rule: np.ndarray
    """For each row, whether it is one of the model's rules. Any state meets the others."""
    has_whole_cost: bool
    """Whether every state's cost is a whole number."""
    blocks: Sequence[np.ndarray]
    """Columns in the shapes of the expressions that they stand for, with -1 for none."""
    decisions: np.ndarray
    """The columns that hold the model's variables. The others follow from them."""
    encode: Callable[[np.ndarray], np.ndarray]
    """From a state to the values of `decisions`."""
    decode: Callable[[np.ndarray], np.ndarray]
    """From the values of all columns to a state."""


@attrs.frozen(eq=False)
class LinearModel:
    """Every feasible state of the model is a solution of its program at the same cost. The reverse may fail."""

    _variables: Sequence[VariableKind]
    _fixed: np.ndarray
    _cost: Node
    _conditions: Sequence[Condition]
    cost_of: Callable[[np.ndarray], float]
    """By the model's own evaluation. It is infinite for a state that is not feasible."""

    @property
    def has_quantities(self) -> bool:
        """Whether it has reals, or integers of more than 20 values."""
        own = (each for each in self._variables if each.is_quantity and not each.is_added_by_model)
        return any(each.is_real or np.max(each.high - each.low, initial=0) >= _FEW_VALUES for each in own)

    def program(self, seconds: float, around: np.ndarray | None = None) -> LinearProgram | None:
        """None if there is none, or if by an estimate it would take longer than `seconds` to derive.

        `around` is a state. Then only the quantities are free, and the rest need not be linear.
        """
        nodes = in_order([self._cost, *(node for node, _ in self._conditions)])
        if around is None and any(node.args and type(node.op).linear is Operation.linear for node in nodes):
            return None
        with clock_stopped():
            from metanneal_modeling.linear.affine import NotLinearError

        fixed = self._fixed.copy()
        for each in self._variables if around is not None else ():
            if not each.is_quantity or each.is_added_by_model:
                fixed[each.cells] = around[each.cells]  # type: ignore[index]
        try:
            with np.errstate(all="ignore"):
                return self._derived(fixed, seconds * _WORK_IN_A_SECOND)
        except NotLinearError:
            return None

    def _derived(self, fixed: np.ndarray, work: float) -> LinearProgram | None:
        from metanneal_modeling.linear.affine import Affine, Cases, widened
        from metanneal_modeling.linear.translation import Translation

        form = Translation(self._variables, fixed, work)
        decisions = np.arange(form.width)
        rules = []
        for condition in self._conditions:
            form.add_condition(condition)
            rules.append(len(form.rows) - 1)
        form.visit([self._cost])
        total = form.affine(self._cost)
        form.finish(total)
        if not len(decisions):
            return None
        rows = Affine.joined([total[np.arange(0)], *(each for each, _ in form.rows)])
        group = np.repeat(np.arange(len(form.rows)), [len(each) for each, _ in form.rows])
        is_equality = np.array([flag for _, flag in form.rows], bool)[group]
        (low, high, is_whole), cost = np.hstack(form.bounds), widened(total.matrix, form.width).toarray()[0]
        is_forbidden = (cost == math.inf) & (low == 0) & (high == 1) & (is_whole > 0)
        cost[is_forbidden] = high[is_forbidden] = 0
        is_sound = (
            not np.isnan([*low, *high]).any()
            and not (np.isnan(rows.constant) | (rows.constant == math.inf)).any()
        )
        if not is_sound or not all(
            np.isfinite(each).all()
            for each in (cost, total.constant, rows.matrix.data, rows.constant[is_equality])
        ):
            return None
        free = {each: own for each, own in form.variables.items() if not isinstance(own, np.ndarray)}
        dtype = np.float64 if any(each.is_real for each in self._variables) else np.int64

        def encode(state: np.ndarray) -> np.ndarray:
            values = np.zeros(len(decisions) + 1)
            for variable, own in free.items():
                if isinstance(own, Cases):
                    values[own.columns] = own.values == state[variable.cells, None]
                else:
                    values[own.matrix.indices] = state[variable.cells]
            return values[:-1]

        def decode(values: np.ndarray) -> np.ndarray:
            state = fixed.copy()
            for variable, own in free.items():
                if isinstance(own, Cases):
                    state[variable.cells] = np.append(values, -1)[own.columns].argmax(axis=1)
                else:
                    found = values[own.matrix.indices].clip(own.low, own.high)
                    state[variable.cells] = found + 0.0 if variable.is_real else np.rint(found)
            return state.astype(dtype)

        return LinearProgram(
            cost=cost,
            offset=float(total.constant[0]),
            matrix=widened(rows.matrix, form.width),
            row_low=np.where(is_equality, -rows.constant, -math.inf),
            row_high=-rows.constant,
            low=low,
            high=high,
            is_whole=is_whole > 0,
            is_rule=np.isin(group, rules),
            has_whole_cost=form.is_whole(self._cost),
            blocks=form.blocks,
            decisions=decisions,
            encode=encode,
            decode=decode,
        )
