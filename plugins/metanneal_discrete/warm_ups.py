"""For `metanneal warm`. A jitted cost is called by its address, so one loop serves all that return the same type."""

from functools import partial
from typing import Any

import numba

import metanneal as ma
from metanneal_discrete.spaces import Bits, Choices, Permutation


def _with_jitted_costs(space: Any) -> None:
    for cost in (lambda state: int(state[0]), lambda state: float(state[0])):
        ma.anneal(ma.Problem(space=space, cost=numba.njit(cost)), steps=10)


WARM_UPS = {
    "permutation": partial(_with_jitted_costs, Permutation(size=5)),
    "bits": partial(_with_jitted_costs, Bits(size=5)),
    "choices": partial(_with_jitted_costs, Choices(size=5, options=3)),
}
