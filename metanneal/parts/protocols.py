"""What the engine asks of spaces, moves and costs. docs/parts.md explains the kernels' methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import attrs
import numpy as np

from metanneal.errors import InputError

if TYPE_CHECKING:
    from metanneal.parts.schedules import Schedule


class Now(Protocol):
    """Where the run stands, as moves see it."""

    step: int
    """The number of this proposal, from 1, calibration included."""
    temperature: float
    """1 during calibration."""
    heat: float
    """The temperature as a share of the schedule's first one."""
    progress: float
    """The share of the budget spent, from 0 to 1; 0 throughout calibration."""
    reanneals: int
    is_descending: int
    """1 during the greedy descent with which calibration begins."""


class Space(ABC):
    """Says what a state is, and how each kind of change is applied to it."""

    @abstractmethod
    def start(self, rng: np.random.Generator) -> np.ndarray:
        """A new state to start from, as a C-contiguous array."""

    @abstractmethod
    def kernel(self, state: np.ndarray) -> Any:
        """One chain's kernel, with a method `apply_KIND(state, change)` for each kind of change."""

    def validate(self, state: Any) -> np.ndarray:
        """Return a copy of a state from outside as an array of the right type, or raise `InputError`.

        Compiled code does not check indices, so this is what protects it from a user's start.
        """
        example = self.start(np.random.default_rng(0))
        return as_state(state, example.shape, example.dtype)

    def admit(self, state: Any) -> np.ndarray:
        """Like `validate`, for what a move given as a function returns. It may mend rather than refuse."""
        return self.validate(state)

    def default_moves(self) -> Sequence[Any] | Mapping[Any, float]:
        """The moves of a problem that names none."""
        return ()

    def default_schedule(self) -> "Schedule | None":
        """What `schedule="auto"` should mean when neither the problem nor its cost says."""
        return None

    def decode(self, state: np.ndarray) -> Any:
        """A state in the user's own terms, which becomes `result.answer`."""
        return state

    def drawing(self) -> Callable[[Any, np.ndarray], None] | None:
        """A picklable function `draw(matplotlib_axes, state)` for `result.plot()`, if states can be drawn."""
        return None


def as_state(state: Any, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """A copy of `state` with this shape and type, provided that no value is altered; for `validate`."""
    if isinstance(state, np.ndarray) and state.dtype == dtype and state.dtype.kind != "f":
        given = state
    else:
        try:
            given = np.asarray(state, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(f"A state of this space is an array of numbers, not {state!r:.60}.") from None
        if not np.isfinite(given).all():
            raise InputError("A state must not hold NaN or infinite values.")
        if np.dtype(dtype).kind != "f" and (given != np.round(given)).any():
            raise InputError("A state of this space holds whole numbers only.")
    if given.shape != shape:
        raise InputError(f"A state of this space has shape {shape}, not {given.shape}.")
    return given.astype(dtype, order="C")


@attrs.frozen(eq=False)
class Setup:
    """What a move or a cost may build its kernel from."""

    space: Any
    """The problem's space."""
    space_kernel: Any
    """This chain's kernel of the space, whose arrays follow the current state."""
    state: Any
    """This chain's starting state."""
    rows: Any = None
    """This chain's constraint `Rows`."""
    sole_cost: Any = None
    """For a problem's only move, the cost if it is the only one, with weight 1 and no constraints."""
    is_metropolis: bool = False
    """Whether the run accepts changes by Metropolis's rule."""


class _OnSpace:
    space_type: ClassVar[type | tuple[type, ...]] = Space
    """The class of the spaces that this part works on."""

    def check_fits(self, space: Any) -> None:
        """Raise `InputError` unless this part works on `space`. Extend it to check sizes."""
        if not isinstance(space, self.space_type):
            classes = self.space_type if isinstance(self.space_type, tuple) else (self.space_type,)
            raise InputError(
                f"{type(self).__name__} does not fit the space {type(space).__name__}: it works on "
                f"{' or '.join(each.__name__ for each in classes)}. Choose a part made for this space."
            )


class Move(_OnSpace, ABC):
    """Proposes changes of one kind."""

    kind: ClassVar[str] = "replace"
    """Picks the space's `apply_KIND` and the cost's `delta_KIND`. A "replace" is a whole new state."""
    every: int | None = None
    """If set, the move is taken at each multiple of this many steps, and is never drawn at random."""
    is_guided: ClassVar[bool] = False
    """Whether it searches for good and feasible changes. Such a chain is kept hotter, and nearly always feasible."""
    is_interchangeable: ClassVar[bool] = False
    """Whether all moves that set this have kernels of one type, so that one compiled loop serves any mix of them."""

    def temperature_factors(self, space: Any) -> tuple[float, float]:
        """If it is the guided move with the most weight: what the first and last temperature are multiplied by."""
        return 1.0, 1.0

    def keeps_constraints(self, space: Any) -> bool:
        """If it is guided: false where some constraints can only be mended after it, by other moves."""
        return True

    @abstractmethod
    def kernel(self, setup: Setup) -> Any:
        """One chain's kernel, with a method `propose(state, now, rng)`."""

    def replicas(self, cost: "Cost", steps: int | None, rng: np.random.Generator) -> Any:
        """A kernel that makes this move in many replicas at once, or None where that would not pay.

        `steps` is the least that the run is expected to take, or None under a time limit alone.
        """
        return None


class Cost(_OnSpace, ABC):
    """Scores states, and optionally changes before they are made."""

    precision: float = 1e-9
    """How far, relative to its size, a running total of deltas may stray through rounding."""
    row_tolerance: float = 1e-12
    """An amount up to this share of its row's mean change, and up to 1e-9, is taken for rounding."""
    slack: float = 0.0
    """By how much a state's cost may differ from that in a checkpoint of another release."""
    sign: int = 1
    """-1 if it is the negative of what the user maximises. The progress bar then shows that."""

    @abstractmethod
    def kernel(self, setup: Setup) -> Any:
        """One chain's kernel, with a method `evaluate(state)`."""

    def constraint_rows(self, space: Any) -> Mapping[str, int]:
        """The constraints that the kernel reports through `setup.rows`, each with its number of rows."""
        return {}

    def correction(self, space: Any, state: Any) -> tuple[float | None, Mapping[str, float]]:
        """Where the kernel uses stand-ins for huge numbers: a result's true cost, and the rules that it breaks."""
        return None, {}

    def default_schedule(self, space: Any) -> "Schedule | None":
        """What `schedule="auto"` should mean for this cost; None to calibrate."""
        return None

    def default_steps(self, space: Any) -> int | None:
        """The budget of a run that is given none; None to go by the state's size."""
        return None
