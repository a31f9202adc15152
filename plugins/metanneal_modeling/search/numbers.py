"""Small helpers on whole numbers, for kernels."""

import math
from typing import Any

import numpy as np

from metanneal.parts import Random, when_compiled


@when_compiled(np.int64)
def int64(number: Any) -> int:
    """In numba, `int` leaves an int32 as it is, and each function that is passed one is compiled a second time."""
    return int(number)


def log_uniform(largest: int, rng: Random) -> int:
    """From 1 to `largest`, with each order of magnitude as likely as another."""
    return min(int(math.exp(rng.uniform() * math.log(largest + 1))), largest)
