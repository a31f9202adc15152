"""The two kinds of ordering."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.parts import check_whole
from metanneal_modeling.expressions.nodes import MAX_TERMS
from metanneal_modeling.labels.meaning import declared_index, is_index
from metanneal_modeling.plans import Plans, Record, places_of
from metanneal_modeling.variables import VariableKind


class _OrderingPlans(Plans):
    def place(self, state: np.ndarray, record: Record, guide: Any) -> None:
        """Elements with labels keep their members. Without, the members keep their order, and new ones come last."""
        cells, size = state[self.variable.cells], int(self.variable.high) + 1
        if self.indexes[0] is not None and record["axes"][0] is not None:
            known, is_first = self.known(record), np.zeros(len(cells), bool)
            is_first[np.unique(known, return_index=True)[1]] = True
            is_kept = is_first & np.isin(known, np.arange(size))
            cells[:] = self.variable.with_fixed(cells, np.where(is_kept, known, np.nan))
            return
        values = np.ravel(record["values"]).astype(int)
        kept = places_of(record["options"], values.max(initial=0) + 1, self.meaning.options, size)[values]
        cells[:] = list(dict.fromkeys([*kept[kept >= 0].tolist(), *cells.astype(int).tolist()]))[: len(cells)]


@attrs.frozen(eq=False, kw_only=True)
class Ordering(VariableKind):
    is_distinct = True
    plans_type = _OrderingPlans

    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(int(self.high) + 1, self.size, replace=False)

    def default_moves(self) -> Sequence[Any]:
        return (
            "modeling.exchange",
            "modeling.reverse",
            "modeling.insert",
            "modeling.replace",
            "modeling.screen",
        )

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


def _size_and_labels(size: Any) -> tuple[int, Any]:
    labels = declared_index("an ordering", size, takes_words=True)
    return check_whole("size", size if labels is None else len(labels), 1, MAX_TERMS), labels


def permutation(size: Any) -> Permutation:
    """An ordering of `range(size)`, or of the labels in an index."""
    size, labels = _size_and_labels(size)
    return Permutation(shape=size, low=0, high=size - 1, options=labels)


def subset(size: Any, count: Any) -> Subset:
    """`count` different members of `range(size)`, or of the labels in an index."""
    size, labels = _size_and_labels(size)
    check_whole("count", len(count) if is_index(count) else count, 0, size)
    return Subset(shape=count, low=0, high=size - 1, options=labels)
