"""A move on a model: two people trade some days in a row, which leaves every day's cover as it is."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Random, Setup, whole
from metanneal_modeling.extending import Editor, ModelMove, VariableKind


class TradeBuilder(NamedTuple):
    first: int
    people: int
    days: int
    longest: int

    def build(self, editor: Editor, state: np.ndarray, cell: int, wanted: int, rng: Random) -> None:
        person, day = divmod(cell - self.first, self.days)
        other = (person + 1 + rng.below(self.people - 1)) % self.people
        length = 1 + rng.below(self.longest)
        begin = day - rng.below(length)
        for each in range(self.first + max(begin, 0), self.first + min(begin + length, self.days)):
            editor.swap_if_allowed(state, each + person * self.days, each + other * self.days)


@attrs.frozen
class Trade(ModelMove):
    """Two rows of a table exchange up to `longest` entries in a row."""

    longest: int = attrs.field(default=7, validator=whole(1))

    def edits(self, variable: VariableKind) -> bool:
        return variable.is_categorical and len(variable.shape) == 2 and variable.shape[0] > 1

    def builder(self, variable: VariableKind, setup: Setup) -> Any:
        return TradeBuilder(variable.first, *variable.shape, self.longest)
