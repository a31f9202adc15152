"""The random stream that kernels draw from: NumPy's SFC64, with the same draws on both paths."""

import ctypes
import math
from typing import Any, NamedTuple, NoReturn

import numpy as np


class Random(NamedTuple):
    """The `rng` of a kernel's methods."""

    words: np.ndarray
    """SFC64's state."""

    def bits(self) -> Any:
        """A whole number of 53 random bits, which can index a table sooner than a float can."""
        words = self.words
        a, b, c, counter = words[0], words[1], words[2], words[3]
        bits = a + b + counter
        words[0] = b ^ (b >> np.uint64(11))
        words[1] = c + (c << np.uint64(3))
        words[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + bits
        words[3] = counter + np.uint64(1)
        return np.int64(bits >> np.uint64(11))

    def uniform(self) -> float:
        """A draw from [0, 1)."""
        return self.bits() * 2.0**-53

    def below(self, count: int) -> int:
        """A whole number from 0 to `count` - 1."""
        return int(self.uniform() * count)

    def normal(self) -> float:
        """A standard normal draw. In a hot loop the `gaussian` visiting distribution is faster."""
        return math.sqrt(-2 * math.log(1 - self.uniform())) * math.cos(2 * math.pi * self.uniform())


class InterpretedRandom:
    """The stream for interpreted runs, which leaves the arithmetic to NumPy."""

    def __init__(self, generator: np.random.Generator) -> None:
        self.generator = generator
        self.uniform = generator.random

    below = Random.below
    normal = Random.normal

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"A kernel's rng has uniform(), below(count) and normal(), but no {name}.")


def compiled_stream(generator: np.random.Generator) -> Random:
    """A kernel that shares the state of `generator`, so that a jitted move's draws and the loop's take turns."""
    words = (ctypes.c_uint64 * 4).from_address(generator.bit_generator.ctypes.state_address)
    words.owner = generator  # type: ignore[attr-defined]
    return Random(np.frombuffer(memoryview(words), np.uint64))
