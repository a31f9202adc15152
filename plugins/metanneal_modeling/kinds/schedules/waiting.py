"""What lets tasks start later than they could: further variables, which a model gains only once it needs them."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.nodes import Leaf, Node, in_order, range_of
from metanneal_modeling.expressions.operation import DISCRETE, Bounds
from metanneal_modeling.kinds.schedules.decoder import UNPINNED
from metanneal_modeling.operations.bincount import Bincount
from metanneal_modeling.operations.variable import VariableValue
from metanneal_modeling.program.lowering import Lowering
from metanneal_modeling.program.terms import Term
from metanneal_modeling.variables import VariableKind

LATEST_TIME = 2.0**51
_MARGIN = 100
"""A task may wait this many times as long as the schedule's data and the model's constants suggest."""


@attrs.frozen(eq=False, kw_only=True)
class NotBefore(VariableKind):
    """A time for each task, before which it does not start. The schedule's moves edit it."""

    is_added_by_model = True

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        return np.full(self.shape, self.low)

    def default_moves(self) -> Sequence[Any]:
        return ()

    def description(self) -> str:
        return f"a time for each of {self.size:,} tasks"

    def value_in(self, state: np.ndarray) -> np.ndarray:
        """A solution from before it was added has none."""
        return super().value_in(state) if len(state) > self.first else np.full(self.shape, self.low)


@attrs.frozen(eq=False, kw_only=True)
class Pins(NotBefore):
    """The time at which `m.fix` has pinned each task."""

    @property
    def is_fixable(self) -> bool:
        return True

    def with_fixed(self, values: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(fixed), UNPINNED, fixed)


@attrs.frozen(eq=False, kw_only=True)
class RealNotBefore(NotBefore):
    is_real: ClassVar[bool] = True


@attrs.frozen(eq=False, kw_only=True)
class RealPins(Pins):
    is_real: ClassVar[bool] = True


@attrs.define(eq=False, slots=False)
class LaterVariable(Leaf):
    """The value of a variable that the model may gain later, and until then a default."""

    size: int
    default: int
    variable: Any = None

    def value(self, *inputs: np.ndarray) -> np.ndarray:
        return np.full(self.size, self.default)

    def bounds(self, *inputs: Node) -> Bounds:
        return self.default, LATEST_TIME

    def lowered(self, node: Node, lowering: Lowering) -> Term:
        if self.variable:
            return VariableValue(self.variable).lowered(node, lowering)
        return lowering.number(np.array(self.default, float if node.dtype == "f" else int))

    def granularity(self, of_inputs: int) -> int:
        return VariableValue(self.variable).granularity(of_inputs) if self.variable else DISCRETE


@attrs.define(eq=False)
class Waiting:
    """The one part of a schedule that changes, as the model learns its objective, its rules and its pins."""

    not_before: LaterVariable
    pins: LaterVariable
    busy_horizon: float
    """No task that has room starts later, unless one waits or is pinned."""
    horizon: float
    may_lack_room: bool
    rewarded: np.ndarray
    """Whether it may pay for each task to wait."""
    latest_pin: float = 0.0
    longest_wait: float = 0.0
    targets: Any = None
    old_starts: Any = None
    """Those of the plan that `m.changes` was last given, with NaN for a new task."""
    reach: float = 0.0
    """The longest step by which a move changes a wait."""
    requires_room: bool = False
    """Whether the model has the rule that every task has room."""

    def extend_horizon(self, times: Node, roots: Sequence[Node]) -> None:
        """As far as tasks may wait, but no further than the tables go that the model indexes by time."""
        nodes, readers = in_order(roots), {times}
        readers.update(node for node in nodes if not readers.isdisjoint(node.args))
        if self.not_before.variable:
            tables = (table for node in nodes if (table := node.op.numbers()) is not None)
            largest = max((abs(each[np.isfinite(each)]).max(initial=0) for each in tables), default=0)
            by_time = [each for each in readers if each.op.key or isinstance(each.op, Bincount)]
            largest = max(
                [largest, *(max((*each.shape, *each.args[0].shape), default=0) for each in by_time)]
            )
            self.reach = math.ceil(min(self.busy_horizon + self.latest_pin + float(largest), LATEST_TIME))
            self.longest_wait = min(_MARGIN * self.reach, LATEST_TIME)
        allowed, refused = self.busy_horizon, self.busy_horizon + max(self.longest_wait, self.latest_pin)
        if not self._try_horizon(refused, readers):
            while refused - allowed > 1:
                middle = max(math.floor((allowed + refused) / 2), math.floor(allowed) + 1)
                allowed, refused = (
                    (middle, refused) if self._try_horizon(middle, readers) else (allowed, middle)
                )
            self._try_horizon(allowed, readers)
            self.reach, self.longest_wait = min(self.reach, allowed), min(self.longest_wait, allowed)
            self.may_lack_room = True

    def _try_horizon(self, horizon: float, readers: set[Node]) -> bool:
        self.horizon = horizon
        for node in readers:
            node.bounds = None
        try:
            for node in readers:
                node.op.outputs(*node.args)
        except InputError:
            return False
        return all(range_of(node.args[0])[1] < node.size for node in readers if isinstance(node.op, Bincount))
