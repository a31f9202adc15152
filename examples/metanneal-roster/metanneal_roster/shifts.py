"""A kind of variable: a roster in which every day has exactly the shifts that it needs."""

from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.extending import VariableKind


@attrs.frozen(eq=False, kw_only=True)
class Shifts(VariableKind):
    duties: np.ndarray
    """One roster that covers every day. Any other has the same columns, each in another order."""

    is_categorical = True

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permuted(self.duties, axis=0)

    def check(self, values: np.ndarray) -> None:
        if (np.sort(values.reshape(self.shape), axis=0) != self.duties).any():
            raise InputError(f"Each day of {self.name} must have exactly the shifts that it needs.")

    def default_moves(self) -> list[Any]:
        return ["roster.trade"]


def shifts(people: int, needed: Any) -> Shifts:
    """A table of people by days. `needed[day]` says how many work each of the shifts 1, 2 and so on; 0 is off."""
    needed = np.array(needed, int)
    if needed.ndim != 2 or needed.min() < 0 or needed.sum(axis=1).max() > people:
        raise InputError(f"needed must have a row for each day, of counts that add up to {people} or fewer.")
    counts = np.column_stack([people - needed.sum(axis=1), needed])
    duties = np.column_stack([np.repeat(np.arange(len(day)), day) for day in counts])
    return Shifts(shape=duties.shape, low=0, high=needed.shape[1], duties=duties)
