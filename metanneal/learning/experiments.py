"""The base class of the experiments that `metanneal reproduce` runs, and their tables and figures."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs


@attrs.frozen
class Table:
    """A table of results. Its cells are strings that the experiment has formatted."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@attrs.frozen
class Figure:
    """A plot. `draw` gets an empty matplotlib `Figure` of size `inches`, and is called only for a report."""

    caption: str
    draw: Callable[[Any], None]
    inches: tuple[float, float] = (8.0, 4.0)


@attrs.frozen(kw_only=True)
class Experiment(ABC):
    """An experiment for `metanneal reproduce`. The first line of a subclass's docstring is its title."""

    quick: bool = False
    """Whether to run a reduced version that takes a few seconds, instead of the published protocol."""
    data: Path | None = None
    """A folder with the publication's original files, if the user has them."""
    seed: int = 0

    @abstractmethod
    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        """Return independent tasks by name. Each must be picklable and have a JSON-serialisable result."""

    @abstractmethod
    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        """Turn the tasks' results into paragraphs, tables and figures."""
