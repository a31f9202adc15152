"""A box of real, integer and pinned variables. States are 1-D float64 arrays."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Schedule, Space, as_state
from metanneal_continuous.magnitudes import are_wide, nearby
from metanneal_continuous.schedules import Settling

_LARGEST_INTEGER = 2.0**52
MAX_SIZE_FOR_DIRECTION = 100
"""With more free variables than this, `direction` is too slow to be a default move."""


def _pairs(bounds: Any) -> np.ndarray:
    expected = "bounds must be one (low, high) pair for each variable, such as [(0, 1), (-5, 5)]"
    try:
        is_scipys = hasattr(bounds, "lb")
        given = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub)) if is_scipys else list(bounds)
        pairs = np.array(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{expected}, not {bounds!r:.60}.") from None
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InputError(f"{expected}, not {bounds!r:.60}.")
    _refuse(~np.isfinite(pairs).all(axis=1), pairs, "are not finite. Give the variable a finite range")
    _refuse(pairs[:, 0] > pairs[:, 1], pairs, "are the wrong way round. Put the low one first")
    return pairs


def _refuse(at_fault: Any, pairs: np.ndarray, complaint: str) -> None:
    if at_fault.any():
        index = int(at_fault.argmax())
        raise InputError(f"The bounds {tuple(pairs[index].tolist())} of variable {index} {complaint}.")


class _BoxKernel(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    integrality: np.ndarray

    def admit_in_place(self, state: np.ndarray) -> bool:
        for index in range(len(state)):
            if np.isnan(state[index]):
                return False
            value = min(max(state[index], self.low[index]), self.high[index])
            state[index] = np.rint(value) if self.integrality[index] else value
        return True

    def apply_assign(self, state: np.ndarray, change: tuple[int, float]) -> tuple[int, float]:
        index, value = change
        previous = state[index]
        state[index] = value
        return index, previous


@attrs.frozen(eq=False)
class Box(Space):
    """Numbers between bounds: (low, high) pairs or SciPy's `Bounds`. Equal bounds pin a variable.

    `integrality` is true for the variables that take whole numbers only: one flag, or one for each.
    """

    bounds: np.ndarray = attrs.field(converter=_pairs)
    integrality: Any = None

    low: np.ndarray = attrs.field(init=False, repr=False)
    high: np.ndarray = attrs.field(init=False, repr=False)
    free: np.ndarray = attrs.field(init=False, repr=False)
    """The indices of the variables that are not pinned."""

    def __attrs_post_init__(self) -> None:
        whole = self._flags()
        low = np.where(whole, np.ceil(self.bounds[:, 0]), self.bounds[:, 0])
        high = np.where(whole, np.floor(self.bounds[:, 1]), self.bounds[:, 1])
        _refuse(low > high, self.bounds, "contain no whole number. Widen them")
        too_wide = whole & (np.maximum(-low, high) >= _LARGEST_INTEGER)
        _refuse(too_wide, self.bounds, "are too large for whole numbers. Keep them within 2**52")
        settled = {"integrality": whole, "low": low, "high": high, "free": np.flatnonzero(low < high)}
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    @property
    def is_wide(self) -> np.ndarray:
        return are_wide(self.low, self.high)

    def _flags(self) -> np.ndarray:
        flags = np.asarray(False if self.integrality is None else self.integrality, object)
        if flags.shape not in ((), (len(self.bounds),)) or any(flag not in (0, 1) for flag in flags.flat):
            raise InputError(
                f"integrality must be True or False, once or for each of the {len(self.bounds)} variables, "
                f"not {self.integrality!r:.60}."
            )
        return np.full(len(self.bounds), flags.astype(bool))

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """A random point, in which wide variables are small. Far out, most costs overflow or level off."""
        point = self.anywhere(rng)
        for index in np.flatnonzero(self.is_wide):
            low, high = self.bounds[index].tolist()
            radius = nearby(smallest := min(max(0.0, low), high), high / 2 - low / 2)
            point[index] = rng.uniform(max(low, smallest - radius), min(high, smallest + radius))
        return self.admit(point)

    def anywhere(self, rng: np.random.Generator) -> np.ndarray:
        share, margin = rng.random(len(self.low)), self.integrality / 2
        return self.admit((1 - share) * (self.low - margin) + share * (self.high + margin))

    def kernel(self, state: np.ndarray) -> Any:
        return _BoxKernel(self.low, self.high, self.integrality)

    def validate(self, state: Any) -> np.ndarray:
        point = as_state(state, self.low.shape, np.float64)
        if (is_invalid := self.admit(point) != point).any():
            index = int(is_invalid.argmax())
            raise InputError(
                f"Variable {index} is {point[index]}, but must be a {'whole ' * int(self.integrality[index])}"
                f"number from {self.low[index]} to {self.high[index]}."
            )
        return point

    def admit(self, state: Any) -> np.ndarray:
        """Return the nearest point of the box."""
        if isinstance(state, np.ndarray) and state.shape == self.low.shape and state.dtype.kind == "f":
            state = state.clip(self.low, self.high)  # An infinite value has a nearest point too.
        point = as_state(state, self.low.shape, np.float64).clip(self.low, self.high)
        return np.rint(point, out=point, where=self.integrality)

    def default_moves(self) -> list[Any]:
        learns = 1 < len(self.free) <= MAX_SIZE_FOR_DIRECTION
        return ["continuous.coordinate"] + ["continuous.direction"] * learns

    def default_schedule(self) -> Schedule:
        if self.is_wide.any():
            # Calibration also sees the tiny rises of variables that have yet to grow to their size.
            return Settling(greedy_share=0.3, least_ratio=1e-3)
        return Settling(greedy_share=0.1)
