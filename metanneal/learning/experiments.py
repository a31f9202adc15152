"""What a plugin offers to `metanneal reproduce`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs


@attrs.frozen
class Table:
    """Cells are text, formatted by the experiment."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@attrs.frozen
class Figure:
    """`draw` gets an empty matplotlib `Figure` of `inches`, and is called only for a report."""

    caption: str
    draw: Callable[[Any], None]
    inches: tuple[float, float] = (8.0, 4.0)


@attrs.frozen(kw_only=True)
class Experiment(ABC):
    """The first line of a subclass's docstring is its title."""

    quick: bool = False
    """Take a few seconds, at the price of the published protocol."""
    data: Path | None = None
    """A folder with the publication's original files, if the user has them."""
    seed: int = 0

    @abstractmethod
    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        """Independent pieces of work by name. Each must pickle, and return what JSON can hold."""

    @abstractmethod
    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        """Paragraphs, tables and figures from what each task returned."""
