"""The moves: a step of the weights on their grid, and four kinds of change to the structure."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from metanneal import use
from metanneal.errors import InputError
from metanneal.parts import Move, Setup
from metanneal_compact.kernels import layout, restructure
from metanneal_compact.kernels.cached_loss import Change
from metanneal_compact.kernels.layout import GAIN, GAIN_STEP, HEADER, MAX_GAIN, OUTPUTS
from metanneal_compact.spaces import Networks

SEARCHES = ("weights", "topology", "both")
_GAIN_SHARE = 0.01


class _WeightKernel(NamedTuple):
    gain_share: float

    def propose(self, state: np.ndarray, now: Any, rng: Any) -> Change:
        sign = 1.0 if rng.uniform() < 0.5 else -1.0
        if rng.uniform() < self.gain_share:
            is_inside = abs(state[HEADER, GAIN] + sign * GAIN_STEP) <= MAX_GAIN
            return HEADER, GAIN, sign * GAIN_STEP * is_inside, GAIN, 0.0
        row, first = _draw_weight(state, rng)
        first_step, draw = _step_inside(state, row, first, sign), rng.uniform()
        second = 0 if draw < 0.25 else rng.below(layout.row_length(state, row))
        if draw > 0.5 or second == first:
            return row, first, first_step, first, 0.0
        second_sign = 1.0 if rng.uniform() < 0.5 else -1.0
        return row, first, first_step, second, _step_inside(state, row, second, second_sign)


def _draw_weight(state: np.ndarray, rng: Any) -> tuple[int, int]:
    output_length, unit_length = layout.row_length(state, OUTPUTS), layout.term_count(state) + 1
    in_outputs = layout.output_count(state) * output_length
    index = rng.below(in_outputs + layout.unit_count(state) * unit_length)
    if index < in_outputs:
        return OUTPUTS + index // output_length, index % output_length
    return layout.first_unit(state) + (index - in_outputs) // unit_length, (index - in_outputs) % unit_length


def _step_inside(state: np.ndarray, row: int, column: int, sign: float) -> float:
    """One step on the grid, which turns back at its end."""
    step, limit = sign * layout.step_at(state, row, column), layout.grid_range(column)
    return step if -limit <= state[row, column] + step < limit else -step


@attrs.frozen
class Weight(Move):
    """Move a weight one step on its grid, alone or with another weight or the bias of the same unit."""

    kind: ClassVar[str] = "weights"
    space_type = Networks

    def kernel(self, setup: Setup) -> Any:
        return _WeightKernel(0.0 if setup.space.data.scaling else _GAIN_SHARE)


@attrs.frozen(kw_only=True)
class _StructureMove(Move):
    refit: str = attrs.field(default="all")
    """"all" weights, or only the "outputs" and those that the move adds."""

    action: ClassVar[int]
    space_type = Networks

    @refit.validator
    def _check(self, _: object, given: str) -> None:
        if given not in ("all", "outputs"):
            raise InputError(f"refit must be 'all' or 'outputs', not {given!r}.")

    def kernel(self, setup: Setup) -> Any:
        return setup.space.editor()._replace(action=self.action, keeps_hidden=int(self.refit == "outputs"))


class Activate(_StructureMove):
    """Add a unit, an input, a product or a threshold, and remove weak ones until the network fits."""

    action = restructure.ACTIVATE


class Deactivate(_StructureMove):
    """Remove a weak unit or term. Half the time, spend its bytes on others."""

    action = restructure.DEACTIVATE


class Swap(_StructureMove):
    """Replace a weak unit or term by a new one."""

    action = restructure.SWAP


class Bits(_StructureMove):
    """Give one layer's weights a bit more or less, and remove or add units or inputs to match."""

    action = restructure.BITS


def moves_of(space: Networks, search: str) -> dict[Any, float]:
    """The moves of one of `SEARCHES`, each with the number of times that a default run makes it."""
    moves = space.default_moves()
    weight_moves = moves.pop("compact.weight")
    if search == "weights":
        return {"compact.weight": 2 * weight_moves}
    if search == "topology":
        return {use(name, refit="outputs"): 2 * count for name, count in moves.items()}
    return {"compact.weight": weight_moves, **moves}
