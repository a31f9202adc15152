"""The time between consecutive tasks of a machine: by tasks or by families, and for all machines or for each."""

from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import unsigned
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.expressions.tables import square_table
from metanneal_modeling.kinds.matrices import is_stack
from metanneal_modeling.notation.expression import node_of, owner_of


class Setups(NamedTuple):
    tables: np.ndarray
    """Machines by families by families. It is empty if there are none, and has one table if all machines share it."""
    families: np.ndarray

    def between(self, machine: int, earlier: int, later: int) -> float:
        if not self.tables.shape[1]:
            return 0.0
        first, second = self.families[unsigned(earlier)], self.families[unsigned(later)]
        return float(
            self.tables[unsigned(min(machine, len(self.tables) - 1)), unsigned(first), unsigned(second)]
        )


def checked_setups(given: Any, families: Any, size: int, machine_labels: np.ndarray) -> Setups:
    if given is None:
        if families is not None:
            raise InputError("families says which row of setups each task has. Give setups too.")
        return Setups(np.zeros((1, 0, 0), np.int32), np.arange(size))
    if owner_of(given, families):
        raise InputTypeError("setups and families must be constants, but they depend on a variable.")
    groups = np.arange(size) if families is None else numbers_in(families)
    if groups.shape != (size,) or groups.dtype.kind != "i" or groups.min() < 0:
        raise InputError(f"families has a whole number from 0 up for each of the {size:,} tasks.")
    given, side = node_of(given).data if hasattr(given, "node") else given, int(groups.max()) + 1
    if not is_stack(given):
        tables = square_table("setups", given, side)[None]
    elif len(given) <= machine_labels[-1]:
        raise InputError(
            f"setups has tables for {len(given):,} machines, but a task can be on machine {machine_labels[-1]}."
        )
    else:
        each = [square_table("Each table of setups", given[label], side) for label in machine_labels]
        if len(set(map(len, each))) > 1:
            raise InputError("The tables of setups differ in size. Give every machine the same rows.")
        tables = np.stack(each)
    if families is None and tables.shape[1] > size:
        raise InputError(
            f"setups has {tables.shape[1]:,} rows, but there are {size:,} tasks. Index it by task, or give families."
        )
    return Setups(tables, groups)
