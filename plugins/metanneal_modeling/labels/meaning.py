"""What an expression's positions and values stand for. It is kept beside the graph, so a step never sees it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError, InputTypeError, suggest

_NAMED = 5


class AxisLabels(NamedTuple):
    index: Any
    """A pandas index, or None where an operation has lost the labels."""
    source: Any = None
    """The index that these were picked from, as by a slice."""

    def picked(self, positions: Any) -> "AxisLabels":
        if self.index is None or (isinstance(positions, slice) and positions == slice(None)):
            return self
        return AxisLabels(self.index[positions], self.whole)

    @property
    def whole(self) -> Any:
        return self.index if self.source is None else self.source


LOST = AxisLabels(None)
Axes = tuple[AxisLabels | None, ...]


class Time(NamedTuple):
    """The values are minutes: since `origin` if they are moments, and else of a duration."""

    origin: Any = None


class Meaning(NamedTuple):
    axes: Axes
    options: Any = None
    """The index whose positions the values are."""
    time: Time | None = None
    is_declared: bool = True
    """Whether it follows from a variable with labels or from times, and not just from data beside plain variables."""
    has_own_order: bool = True
    """Whether the options are in an order that the user gave, which a table without labels can follow."""

    def unless_empty(self) -> "Meaning | None":
        return self if any(self.axes) or self.options is not None or self.time else None

    def describe(self, position: Sequence[Any]) -> list[Any]:
        """The labels of an element, with its numbers where there are none."""
        return [
            axis.index[at] if axis and axis.index is not None else int(at)
            for axis, at in zip(self.axes, position, strict=True)
        ]


def is_index(value: Any) -> bool:
    return hasattr(value, "get_indexer")


def is_pandas(value: Any) -> bool:
    return hasattr(value, "iloc")


def declared_index(what: str, given: Any, takes_words: bool = False) -> Any:
    """The index that stands for a size, or None if it is a plain size."""
    if (
        takes_words
        and isinstance(given, list | tuple | np.ndarray)
        and all(isinstance(each, str) for each in given)
    ):
        import pandas as pd

        given = pd.Index(given)
    if is_pandas(given) or (isinstance(given, list | tuple) and any(isinstance(each, str) for each in given)):
        raise InputTypeError(f"To give {what} labels, pass a pandas.Index, such as pd.Index(labels).")
    if not is_index(given):
        return None
    if not given.is_unique or given.to_frame().isna().any(axis=None):
        raise InputError(
            f"The labels of {what} must all differ and none be missing, but they have "
            f"{listed(given[given.duplicated()].unique()) or 'a gap'}{' twice' * (not given.is_unique)}."
        )
    return given


def text_of(label: Any) -> str:
    if isinstance(label, tuple):
        return f"({', '.join(map(text_of, label))})"
    return str(label).removesuffix(" 00:00:00") if hasattr(label, "date") else str(label)


def listed(labels: Any) -> str:
    shown = [repr(each) if isinstance(each, str) else text_of(each) for each in list(labels[:_NAMED])]
    return ", ".join(each[:60] for each in shown) + f" and {len(labels) - _NAMED:,} more" * (
        len(labels) > _NAMED
    )


def positions_in(index: Any, labels: Any) -> np.ndarray:
    """-1 for a label that it lacks. Numbers also match their text, as which pandas reads a file's header."""
    import pandas as pd

    if not index.is_unique:
        raise InputError(
            f"The label {listed(index[index.duplicated()].unique())} is given twice, so it is unclear which entry is "
            "meant. Combine the entries first, as with groupby(level=0).sum()."
        )
    labels = labels if is_index(labels) else pd.Index(list(labels))
    if index.nlevels != labels.nlevels:
        index, labels = index.to_flat_index(), labels.to_flat_index()
    found = index.get_indexer(labels)
    if (found < 0).any() and index.dtype != labels.dtype:
        texts = pd.Index(list(map(text_of, index)))
        if texts.is_unique:
            found = np.where(found < 0, texts.get_indexer(list(map(text_of, labels))), found)
    return found


def known_positions(index: Any, labels: Any, what: str) -> np.ndarray:
    found = positions_in(index, labels)
    if len(missing := np.flatnonzero(found < 0)):
        labels = list(labels)
        unknown = list(dict.fromkeys(labels[at] for at in missing))
        hint = suggest(text_of(unknown[0])[:60], list(map(text_of, index[:1000]))) if len(index) else ""
        raise InputError(f"{listed(unknown)} is not among {what}. {hint}".strip())
    return found
