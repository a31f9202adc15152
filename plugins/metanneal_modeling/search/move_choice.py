"""A model's moves: those that its variables and operations offer, or those that the user names."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, resolve
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.variables import VariableKind

Weighted = list[tuple[Any, float]]


def offered_moves(sources: Iterable[Any]) -> Weighted:
    """The default moves of these variables and operations. Each comes once, however many of them offer it."""
    offered: Weighted = []
    for source in sources:
        for given, weight in _with_weights(source.default_moves()):
            move = resolve(given, "moves", ModelMove)
            if all(move != known for known, _ in offered):
                offered.append((move, weight))
    return offered


def suitable_moves(offered: Weighted, space: ModelSpace) -> Weighted:
    """Every move that has something to edit. The engine finds out which of them pay."""
    suitable = [
        (move, weight * move.default_weight(space)) for move, weight in offered if len(move.own_cells(space))
    ]
    return suitable or [(Stay(), 1)]


def chosen_moves(moves: Any) -> Weighted:
    """From what `Problem` takes as `moves`, where "swap" may stand for "modeling.swap"."""
    return [(resolve(move, "moves", prefer="modeling"), weight) for move, weight in _with_weights(moves)]


def _with_weights(moves: Any) -> Weighted:
    if isinstance(moves, Mapping):
        return list(moves.items())
    listed = moves if isinstance(moves, list | tuple) else [moves]
    return [each if isinstance(each, tuple) and len(each) == 2 else (each, 1) for each in listed]


class _Stay(NamedTuple):
    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        pass


@attrs.frozen(kw_only=True)
class Stay(ModelMove):
    """Proposes nothing. It is the move of a model whose variables are all fixed."""

    def edits(self, variable: VariableKind) -> bool:
        return False

    def own_cells(self, space: ModelSpace) -> np.ndarray:
        """The engine needs a move that can be proposed, so it starts at any cell."""
        return np.zeros(1, np.int32)

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return _Stay()
