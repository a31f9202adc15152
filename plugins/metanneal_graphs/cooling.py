"""Default schedules and budgets, for problems whose variables freeze at different temperatures."""

from collections.abc import Callable

import attrs
import numpy as np

from metanneal.parts import Schedule
from metanneal_graphs.graph import Adjacency, without_heaviest_tier

_LEVELS = 200
_LARGEST_SHARE = 20


@attrs.frozen(repr=False)
class Levels(Schedule):
    """Interpolates linearly between the given temperatures, which are evenly spaced in time."""

    levels: tuple[float, ...]

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        return np.interp(progress, np.linspace(0, 1, len(self.levels)), self.levels)

    def __repr__(self) -> str:
        return f"<cooling from {self.levels[0]:g} to {self.levels[-1]:g}>"


def blended_schedule(scales: np.ndarray, profile: np.ndarray) -> Levels:
    """Return one schedule for variables whose ideal temperatures are `profile` times their scale.

    Variables with larger scales affect the cost more and get more of the time, up to a cap for outliers.
    """
    scales = np.sort(scales[scales > 0]) if (scales > 0).any() else np.ones(1)
    shares = np.cumsum(np.minimum(scales, _LARGEST_SHARE * np.median(scales)))
    typical = scales[np.searchsorted(shares, (np.arange(_LEVELS) + 0.5) / _LEVELS * shares[-1])]
    wanted = np.sort(np.outer(typical, profile), axis=None)
    levels = wanted[np.linspace(len(wanted) - 1, 0, _LEVELS).astype(int)]
    # End cold enough to freeze the variables with the smallest scale, however little time they got.
    coldest = max(min(levels[-1], scales[0] * profile.min()), levels[-1] * 1e-12)
    halvings = int(np.log2(levels[-1] / coldest))
    return Levels((*levels.tolist(), *np.geomspace(levels[-1], coldest, halvings + 1)[1:].tolist()))


def tiered_schedule(graph: Adjacency, schedule_of: Callable[[Adjacency], Levels]) -> Levels:
    """Cool for the whole graph, and then again without its heaviest tier of edges, which are frozen by then.

    Such edges usually stand for hard constraints, and would otherwise set nearly every variable's scale.
    """
    first, lighter = schedule_of(graph), without_heaviest_tier(graph)
    if not lighter:
        return first
    return Levels(
        tuple(sorted(first.levels[::2] + tiered_schedule(lighter, schedule_of).levels, reverse=True))
    )


def sweeping_steps(size: int, sweeps: int = 5500) -> int:
    """Return a budget of so many sweeps; more for a small problem and fewer for a huge one."""
    return min(max(sweeps * size, min(50_000 * size, 1_000_000)), max(500_000_000, 200 * size))
