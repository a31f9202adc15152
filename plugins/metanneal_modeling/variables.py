"""A variable: its place in the state, the values that it may take, and where it starts."""

import math
import re
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import check_whole
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.expressions.nodes import check_size

KINDS = ("bits", "choices", "integers", "reals", "lists", "permutation", "subset", "schedule")
ORDERINGS = ("permutation", "subset", "schedule")
"""Their elements are all different."""
QUANTITIES = ("integers", "reals")


def broadcast(what: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = numbers_in(values)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise InputError(
            f"{what} has the shape {array.shape}, which does not broadcast to {shape}."
        ) from None


def checked_shape(shape: Any) -> tuple[int, ...]:
    lengths = shape if isinstance(shape, tuple | list) else [shape]
    checked = tuple(check_whole("Each length of a shape", length) for length in lengths)
    check_size(checked)
    return checked


def bounds_for(shape: tuple[int, ...], low: Any, high: Any, is_whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each is one number, or has the variable's shape."""
    is_uniform = not np.ndim(low) and not np.ndim(high)
    low, high = (broadcast(*named, () if is_uniform else shape) for named in (("low", low), ("high", high)))
    largest = 2**52 if is_whole else 1e300
    if (np.maximum(abs(low.astype(float)), abs(high.astype(float))) > largest).any():
        raise InputError(f"The bounds must lie within ±{largest:.2g}. Give the tightest that you know.")
    if is_whole:
        low, high = np.ceil(low.astype(float)).astype(np.int64), np.floor(high.astype(float)).astype(np.int64)
    for index in np.argwhere(low > high):
        where = f" at index {tuple(index.tolist())}" * (not is_uniform)
        raise InputError(
            f"No value lies between low and high{where}. Put the lower bound first, or widen them."
        )
    return (low, high) if is_whole else (low.astype(float), high.astype(float))


def allowed_options(allowed: Any, shape: tuple[int, ...], options: int) -> np.ndarray:
    """One line of flags for each element."""
    check_size((*shape, options))
    mask = broadcast("allowed", allowed, (*shape, options))
    if not ((mask == 0) | (mask == 1)).all():
        raise InputError("allowed is a mask of True and False, with the options along its last axis.")
    for index in np.argwhere(~mask.any(axis=-1)):
        raise InputError(
            f"allowed leaves no option at position {tuple(index.tolist())}. Allow at least one there."
        )
    return mask.astype(bool).reshape(-1, options)


@attrs.frozen(eq=False)
class Variable:
    name: str
    kind: str
    first: int
    """Its elements take the cells of the state from this one on."""
    shape: tuple[int, ...]
    low: np.ndarray
    high: np.ndarray
    allowed: np.ndarray | None = None
    """For choices: whether each element may take each option."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_named(self) -> bool:
        """Whether its name is the user's own."""
        return not re.fullmatch(rf"{self.kind}_\d+", self.name)

    @property
    def cells(self) -> slice:
        return slice(self.first, self.first + self.size)

    def value_in(self, state: np.ndarray) -> np.ndarray:
        return state[self.cells].reshape(self.shape).astype(np.float64 if self.kind == "reals" else np.int64)

    def answer_in(self, state: np.ndarray) -> Any:
        """Its value as the user thinks of it."""
        return self.value_in(state)

    def cells_for(self, start: Any) -> np.ndarray:
        """The reverse of `answer_in`."""
        return broadcast("start", start, self.shape).ravel()

    def flat_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return np.broadcast_to(self.low, self.shape).ravel(), np.broadcast_to(self.high, self.shape).ravel()

    def description(self, fixed: np.ndarray | None) -> str:
        span = f" from {self.low.min():g} to {self.high.max():g}" if self.size and self.kind != "bits" else ""
        pinned = "" if fixed is None else f", {np.count_nonzero(~np.isnan(fixed)):,} fixed"
        return f"{self.name}: {self.kind} of shape {self.shape}{span}{pinned}"

    def label(self, element: int) -> str:
        index = ", ".join(map(str, np.unravel_index(element, self.shape)))
        return f"{self.name}[{index}]" if self.shape else self.name

    def check(self, what: str, values: np.ndarray, elements: np.ndarray | None = None) -> None:
        """Raise `InputError` unless these elements, by default all, may take these values together."""
        elements = np.arange(self.size) if elements is None else elements
        low, high = (bound[elements] for bound in self.flat_bounds())
        is_wrong = (values < low) | (values > high) | ((values != np.floor(values)) & (self.kind != "reals"))
        for at in np.flatnonzero(is_wrong):
            raise InputError(
                f"{what} gives {self.label(elements[at])} the value {values[at]:g}, but it must be a "
                f"{'whole ' * (self.kind != 'reals')}number from {low[at]:g} to {high[at]:g}."
            )
        if self.allowed is not None:
            for at in np.flatnonzero(~self.allowed[elements, values.astype(np.int64)]):
                raise InputError(
                    f"{what} gives {self.label(elements[at])} the option {values[at]:g}, which `allowed` rules out."
                )
        if self.kind in ORDERINGS:
            distinct, counts = np.unique(values, return_counts=True)
            for repeated in distinct[counts > 1]:
                raise InputError(
                    f"{what} has {repeated:g} twice in {self.name}, whose elements must all differ."
                )

    def random_values(self, rng: np.random.Generator, reach: float = math.inf) -> np.ndarray:
        """Quantities are drawn within `reach` of their value nearest to 0."""
        low, high = self.flat_bounds()
        if self.kind in QUANTITIES and reach < math.inf:
            origin = np.clip(0, low, high)
            low, high = (np.clip(origin + way * reach, low, high).astype(low.dtype) for way in (-1, 1))
        if self.kind in ORDERINGS:
            return rng.choice(int(self.high) + 1, self.size, replace=False)
        if self.kind == "reals":
            share = rng.random(self.size)
            return np.clip((1 - share) * low + share * high, low, high)
        if self.allowed is None:
            return rng.integers(low, high, endpoint=True)
        ranks = rng.integers(self.allowed.sum(axis=1))
        return (self.allowed.cumsum(axis=1) > ranks[:, None]).argmax(axis=1)

    def with_fixed(self, values: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """The values with `fixed` in place wherever that is not NaN. An ordering stays one."""
        is_fixed = ~np.isnan(fixed)
        result = np.where(is_fixed, fixed, values)
        if self.kind in ORDERINGS:
            clashes = ~is_fixed & np.isin(values, fixed[is_fixed])
            displaced = values[is_fixed & ~np.isin(values, fixed[is_fixed])]
            result[clashes] = displaced[: clashes.sum()]
        return result
