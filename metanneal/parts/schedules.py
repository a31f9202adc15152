"""Schedules: the temperature at each step."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts.validation import number, whole


@attrs.frozen(kw_only=True)
class Schedule(ABC):
    """Runs in NumPy between compiled chunks, so any schedule suits any run.

    A field named `start` or `end` that is left as None is filled in by calibration.
    """

    reanneal_every: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    """Start the schedule again after this many steps."""
    halt_at: float | None = attrs.field(default=None, validator=number(above=0, optional=True))
    """Stop the run once the temperature has fallen to this."""

    stepwise: ClassVar[bool] = False
    """Whether each step needs its own temperature, or a thousandth of the run may share one."""

    @abstractmethod
    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        """`step` counts from 1 and `progress` runs from 0 to 1; both start again on reannealing."""

    def needs_calibration(self) -> bool:
        """Whether `start` or `end` is still open."""
        return bool(self._open_fields())

    def calibrated(self, hot: float, cold: float) -> "Schedule":
        """This schedule with its open temperatures filled in, never warming from start to end."""
        start, end = getattr(self, "start", None), getattr(self, "end", None)
        found: dict[str, Any] = {"start": max(hot, end or 0), "end": min(cold, start or math.inf)}
        return attrs.evolve(self, **{name: found[name] for name in self._open_fields()})

    def _open_fields(self) -> list[str]:
        return [name for name in ("start", "end") if getattr(self, name, 0) is None]


@attrs.frozen
class Constant(Schedule):
    """One temperature throughout."""

    temperature: float = attrs.field(validator=number(at_least=0))

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        return np.full(len(step), self.temperature)


@attrs.frozen
class _OverBudget(Schedule):
    start: float = attrs.field(default=None, validator=number(above=0, optional=True))
    end: float = attrs.field(default=None, validator=number(above=0, optional=True))

    def __attrs_post_init__(self) -> None:
        if not self.needs_calibration() and self.end > self.start:
            raise InputError(f"end ({self.end:g}) is above start ({self.start:g}). Swap them to cool.")

    def _geometric(self, progress: np.ndarray) -> np.ndarray:
        return self.start ** (1 - progress) * self.end**progress


@attrs.frozen
class Geometric(_OverBudget):
    """From start to end by a constant factor, smoothly or in a number of plateaus."""

    plateaus: int | None = attrs.field(default=None, validator=whole(2, optional=True))

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        if self.plateaus:
            progress = np.minimum(np.floor(progress * self.plateaus) / (self.plateaus - 1), 1)
        return self._geometric(progress)


@attrs.frozen
class Auto(_OverBudget):
    """What the problem suggests, or else geometric cooling between calibrated temperatures."""

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        return self._geometric(progress)

    def calibrated(self, hot: float, cold: float) -> Schedule:
        filled = super().calibrated(hot, cold)
        return filled if self.end is not None else _Quenched(**attrs.asdict(filled))

    def following(self, suggested: Schedule | None) -> Schedule:
        """The suggested schedule with this one's reannealing and halting, unless temperatures were given."""
        if suggested is None or (self.start, self.end) != (None, None):
            return self
        return attrs.evolve(
            suggested,
            reanneal_every=self.reanneal_every or suggested.reanneal_every,
            halt_at=self.halt_at or suggested.halt_at,
        )


def progress_in_cooling(progress: Any, coolings: int) -> Any:
    """The share that is done of the current one of several equal coolings."""
    return progress * coolings - np.minimum(np.floor(progress * coolings), coolings - 1)


@attrs.frozen
class _Quenched(_OverBudget):
    """Calibration misses the finest rises, so the last share of the run cools by a further factor."""

    last_share: float = 0.1
    last_factor: float = 0.01
    plunge: float = 1.0
    """One more factor, for the last fifth of that share."""
    coolings: int = 1
    """How many equal ones share the budget."""
    finer: tuple[float, float, float] | None = None
    """A share of each cooling that goes to a second, far lower range, and its first and last temperature."""

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        progress = progress_in_cooling(progress, self.coolings)
        if self.finer is None:
            return self._cooled(self.start, self.end, progress)
        share, hot, cold = self.finer
        first = self._geometric(np.minimum(progress / (1 - share), 1))
        return np.where(
            progress < 1 - share, first, self._cooled(hot, cold, np.maximum(progress - 1 + share, 0) / share)
        )

    def _cooled(self, start: float, end: float, progress: np.ndarray) -> np.ndarray:
        main_share = 1 - self.last_share
        quenched = np.maximum((progress - main_share) / self.last_share, 0)
        further = self.last_factor**quenched * self.plunge ** np.maximum(5 * quenched - 4, 0)
        main = np.minimum(progress / main_share, 1)
        return start ** (1 - main) * end**main * further


@attrs.frozen
class Linear(_OverBudget):
    """From start to end in a straight line."""

    end: float = attrs.field(default=None, validator=number(at_least=0, optional=True))

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        return self.start * (1 - progress) + self.end * progress


@attrs.frozen
class Oscillating(_OverBudget):
    """Geometric cooling, multiplied and divided by up to `swing` in a number of waves."""

    waves: int = attrs.field(default=5, validator=whole(1, 250))
    swing: float = attrs.field(default=2.0, validator=number(at_least=1))

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        return self._geometric(progress) * self.swing ** np.sin(2 * np.pi * self.waves * progress)


@attrs.frozen
class _ByStep(Schedule):
    start: float = attrs.field(default=None, validator=number(above=0, optional=True))

    stepwise: ClassVar[bool] = True


@attrs.frozen
class Logarithmic(_ByStep):
    """Classical annealing: start * ln 2 / ln(1 + t)."""

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        return self.start * math.log(2) / np.log1p(step)


@attrs.frozen
class Fast(_ByStep):
    """Fast annealing: start / t."""

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        return self.start / step


@attrs.frozen
class Generalized(_ByStep):
    """Generalised annealing: start * (2^(q-1) - 1) / ((1 + t)^(q-1) - 1)."""

    q: float = attrs.field(default=2.62, validator=number(at_least=1, below=10))

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        power = max(self.q - 1, 1e-100)  # q = 1 is the limit, which expm1 reaches.
        return self.start * math.expm1(power * math.log(2)) / np.expm1(power * np.log1p(step))
