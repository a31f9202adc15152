"""Every move by its name, and the choice of those that suit a model."""

from typing import Any

from metanneal_modeling.kinds.lists.moves import ExchangeTails, Relocate, ReverseItems, SwapItems
from metanneal_modeling.kinds.lists.ruin_recreate import RuinRecreate
from metanneal_modeling.kinds.schedules.moves import AdvanceTask, ReassignTask, ShiftTask, ShortenLongestPath
from metanneal_modeling.search.moves.base import ModelMove, Stay
from metanneal_modeling.search.moves.elements import Assign, Eject, Swap, SwapRelated
from metanneal_modeling.search.moves.grids import Fill, SwapLines, SwapStretches
from metanneal_modeling.search.moves.groups import Regroup
from metanneal_modeling.search.moves.orderings import Exchange, Insert, Replace, Reverse
from metanneal_modeling.search.moves.quantities import Extrapolate, Shift, Transfer
from metanneal_modeling.search.space import ModelSpace

MOVES: dict[str, Any] = {
    "assign": Assign,
    "swap": Swap,
    "swap_related": SwapRelated,
    "eject": Eject,
    "regroup": Regroup,
    "fill": Fill,
    "swap_lines": SwapLines,
    "swap_stretches": SwapStretches,
    "exchange": Exchange,
    "reverse": Reverse,
    "insert": Insert,
    "replace": Replace,
    "shift": Shift,
    "transfer": Transfer,
    "extrapolate": Extrapolate,
    "relocate": Relocate,
    "swap_items": SwapItems,
    "reverse_items": ReverseItems,
    "exchange_tails": ExchangeTails,
    "ruin_recreate": RuinRecreate,
    "shorten_longest_path": ShortenLongestPath,
    "advance_task": AdvanceTask,
    "shift_task": ShiftTask,
    "reassign_task": ReassignTask,
}
_GRID_MOVES = Fill, SwapLines, SwapStretches
_GRID_AXES = 3
# The engine judges moves by how much they change the cost, which underrates those that find rare, deep changes.
_WEIGHTS: dict[type, float] = {RuinRecreate: 40, Regroup: 0.25}
_WEIGHTS_FOR_A_MAXIMUM = _WEIGHTS | {ShortenLongestPath: 15, ReassignTask: 15}


def suitable_moves(minimises_a_maximum: bool, space: ModelSpace) -> list[Any]:
    """Every move that has something to edit. The engine finds out which of them pay."""
    moves: list[ModelMove] = []
    for move in MOVES.values():
        moves += [move(axis=axis) for axis in range(_GRID_AXES)] if move in _GRID_MOVES else [move()]
    weights = _WEIGHTS_FOR_A_MAXIMUM if minimises_a_maximum else _WEIGHTS
    if not any(each.kind == "choices" for each in space.variables):
        moves = [move for move in moves if not isinstance(move, Regroup)]
    return [(move, weights.get(type(move), 1)) for move in moves if len(move.own_cells(space))] or [Stay()]
