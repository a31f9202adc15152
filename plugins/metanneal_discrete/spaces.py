"""Vectors of whole numbers. States are 1-D int64 arrays."""

from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Space, as_state, whole
from metanneal_discrete.changes import vector_kernel

MAX_VARIABLES = 100_000_000
MAX_OPTIONS = 2**53
"""A random draw has only this many distinct values."""


@attrs.frozen(eq=False)
class Vector(Space):
    size: int = attrs.field(validator=whole(1, MAX_VARIABLES))

    def _within(self, state: Any, options: Any, expected: str) -> np.ndarray:
        vector = as_state(state, (self.size,), np.int64)
        if vector.min() < 0 or (vector >= options).any():
            raise InputError(f"A state of this space must hold {expected}.")
        return vector


@attrs.frozen(eq=False)
class Permutation(Vector):
    """An ordering of 0 to size - 1."""

    def start(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(np.arange(self.size, dtype=np.int64))

    def kernel(self, state: np.ndarray) -> Any:
        return vector_kernel(self.size, self.size, all_differ=True)

    def validate(self, state: Any) -> np.ndarray:
        expected = f"each of 0 to {self.size - 1} once"
        vector = self._within(state, self.size, expected)
        if np.bincount(vector).max() > 1:
            raise InputError(f"A state of this space must hold {expected}.")
        return vector

    def default_moves(self) -> list[str]:
        return ["discrete.swap", "discrete.reverse", "discrete.insert"]


@attrs.frozen(eq=False)
class Bits(Vector):
    """A 0 or a 1 in each position."""

    def start(self, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(0, 2, self.size, np.int64)

    def kernel(self, state: np.ndarray) -> Any:
        return vector_kernel(self.size, 2)

    def validate(self, state: Any) -> np.ndarray:
        return self._within(state, 2, "only 0 and 1")

    def default_moves(self) -> dict[str, float]:
        return {"discrete.flip": 2, "discrete.swap": 1}


def _option_counts(options: Any) -> np.ndarray:
    counts = np.asarray(options)
    if counts.dtype.kind not in "iu" or counts.ndim > 1 or ((counts < 1) | (counts > MAX_OPTIONS)).any():
        raise InputError(
            f"options must be the number of choices, from 1 to 2**53, or one such number for each position; "
            f"not {options!r:.60}. A state holds the choices' indices."
        )
    return counts.astype(np.int64)


@attrs.frozen(eq=False)
class Choices(Vector):
    """One of 0 to options - 1 in each position; `options` is one count, or one for each position."""

    options: np.ndarray = attrs.field(converter=_option_counts)

    def __attrs_post_init__(self) -> None:
        if self.options.ndim and len(self.options) != self.size:
            raise InputError(
                f"options has {len(self.options)} counts, but size is {self.size}. Make them agree."
            )

    @property
    def is_uniform(self) -> bool:
        """Whether all positions have the same options, so that values can be swapped."""
        return bool(self.options.min() == self.options.max())

    def start(self, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(0, self.options, self.size, np.int64)

    def kernel(self, state: np.ndarray) -> Any:
        return vector_kernel(self.size, self.options)

    def validate(self, state: Any) -> np.ndarray:
        return self._within(state, self.options, "in each position a number from 0 to its options - 1")

    def default_moves(self) -> dict[str, float]:
        return {"discrete.reassign": 2, "discrete.swap": int(self.is_uniform)}
