"""The two kinds of ordering."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.parts import check_whole
from metanneal_modeling.expressions.nodes import MAX_TERMS
from metanneal_modeling.variables import VariableKind


@attrs.frozen(eq=False, kw_only=True)
class Ordering(VariableKind):
    is_distinct = True

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(int(self.high) + 1, self.size, replace=False)

    def default_moves(self) -> Sequence[Any]:
        return "modeling.exchange", "modeling.reverse", "modeling.insert", "modeling.replace"

    @property
    def is_fixable(self) -> bool:
        return True

    def with_fixed(self, values: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """A free element that held one of the fixed values takes a value that those displace."""
        is_fixed = ~np.isnan(fixed)
        result = np.where(is_fixed, fixed, values)
        clashes = ~is_fixed & np.isin(values, fixed[is_fixed])
        displaced = values[is_fixed & ~np.isin(values, fixed[is_fixed])]
        result[clashes] = displaced[: clashes.sum()]
        return result


@attrs.frozen(eq=False, kw_only=True)
class Permutation(Ordering):
    pass


@attrs.frozen(eq=False, kw_only=True)
class Subset(Ordering):
    pass


def permutation(size: int) -> Permutation:
    """An ordering of `range(size)`."""
    size = check_whole("size", size, 1, MAX_TERMS)
    return Permutation(shape=size, low=0, high=size - 1)


def subset(size: int, count: int) -> Subset:
    """`count` different members of `range(size)`."""
    size = check_whole("size", size, 1, MAX_TERMS)
    return Subset(shape=check_whole("count", count, 0, size), low=0, high=size - 1)
