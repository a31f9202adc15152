"""What all moves on a schedule share."""

from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.parts import Setup
from metanneal_modeling.expressions.tables import read_only, with_read_only_arrays
from metanneal_modeling.kinds.schedules.order import Order
from metanneal_modeling.kinds.schedules.timetables import timetables_in
from metanneal_modeling.kinds.schedules.timing import DURATIONS, MACHINES, NOT_BEFORE, PRESENT
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.cells import Place
from metanneal_modeling.search.editor import POSITIONS, Editor
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

_FLEXIBLE = 4
"""Where machines are chosen, these moves outweigh those on arrays, which mostly give tasks slower ones."""


@attrs.frozen(kw_only=True)
class ScheduleMove(ModelMove):
    recalls: ClassVar[bool] = False
    builder_for: ClassVar[Any]
    """Makes the builder from an `Order`, where that is all it needs."""
    weight_for_a_maximum: ClassVar[float] = 1.0
    """The engine underrates moves on the critical path, since a makespan seldom changes."""
    weight_otherwise: ClassVar[float] = 1.0
    factors_for_a_maximum: ClassVar[tuple[float, float]] = 1.0, 1.0
    """For the first and the last temperature."""

    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Schedule)

    def suits(self, variable: Schedule, place: Any, space: ModelSpace) -> bool:
        """Whether it has anything to do for a schedule that it edits, given its placement in the finished model."""
        return True

    def default_weight(self, space: ModelSpace) -> float:
        weight = self.weight_for_a_maximum if self._is_for_a_maximum(space) else self.weight_otherwise
        return weight * (
            1 if all(each.machines.is_constant for each in self._placements(space)) else _FLEXIBLE
        )

    def temperature_factors(self, space: ModelSpace) -> tuple[float, float]:
        return self.factors_for_a_maximum if self._is_for_a_maximum(space) else (1.0, 1.0)

    def _is_for_a_maximum(self, space: ModelSpace) -> bool:
        return any(space.guides[each.name] for each in self._placements(space))

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        ranges = [np.arange(each.cells.start, each.cells.stop) for each in self._placements(space)]
        cells = np.concatenate([[], *ranges]).astype(np.int32)
        return cells[np.isnan(space.fixed[cells])]

    def builder(self, variable: Schedule, setup: Setup) -> Any:
        place = Place(self._placements(setup.space)[variable], setup.space_kernel.memory)
        return self.builder_with(_new_order(setup.space_kernel, variable, place), variable, place, setup)

    def builder_with(self, order: Order, variable: Schedule, place: Place, setup: Setup) -> Any:
        return self.builder_for(order)

    def _placements(self, space: ModelSpace) -> dict[Schedule, Any]:
        """Where the times lie of each schedule that it edits, and that the objective or a constraint looks at."""
        watched = {procedure: place for procedure, place in space.program.procedures if len(place.watched)}
        schedules: list[Any] = list(filter(self.edits, space.variables))
        placements = {each: watched[each.timing] for each in schedules if each.timing in watched}
        return {each: place for each, place in placements.items() if self.suits(each, place, space)}


@attrs.frozen(kw_only=True)
class MachineMove(ScheduleMove):
    def edits(self, variable: VariableKind) -> bool:
        return isinstance(variable, Schedule) and variable.timing.shop.has_machines


def _new_order(editor: Editor, variable: Schedule, place: Place) -> Order:
    size, timing, shop, inputs = variable.size, variable.timing, variable.timing.shop, place.inputs
    has_setups = timing.is_plain and shop.setups.tables.size
    return Order(
        tables=timetables_in(place.scratch, size),
        version=place.journal.before,
        knows_causes=not timing.is_plain,
        may_overlap=bool(
            (shop.lags < 0).any() or timing.waiting.pins.variable or timing.waiting.may_lack_room
        ),
        setups=read_only(shop.setups.tables[0] if has_setups else np.zeros((0, 0), np.int32)),
        watched=read_only(np.unique(place.watched % size)),
        predecessors=with_read_only_arrays(shop.precedences.predecessors),
        successors=with_read_only_arrays(shop.precedences.successors),
        first=variable.first,
        positions=editor.positions[editor.domains.detail(variable.first, POSITIONS) :][:size],
        machines=inputs[MACHINES].before,
        machines_at=place.placement.inputs[MACHINES].first,
        durations=inputs[DURATIONS].before,
        present=inputs[PRESENT].before,
        not_before=inputs[NOT_BEFORE].before,
        path=np.zeros(size, np.int64),
        buffer=np.zeros(size, np.int64),
        keys=np.zeros(size),
        task_marks=np.zeros(size, np.int64),
        machine_marks=np.zeros(shop.machine_count, np.int64),
        edits=np.zeros(1, np.int64),
    )
