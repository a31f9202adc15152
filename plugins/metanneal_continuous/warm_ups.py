"""For `metanneal warm`. A jitted cost is called by its address, so one loop serves all of the same signature."""

import numba

import metanneal as ma
from metanneal_continuous.scipy_style import minimize
from metanneal_continuous.spaces import Box

_BOUNDS = [(-1, 1)] * 3


def _with_jitted_cost() -> None:
    cost = numba.njit(lambda x: x[0] * x[1])
    ma.anneal(ma.Problem(space=Box(bounds=_BOUNDS), cost=cost), steps=10)
    minimize(cost, _BOUNDS, maxfun=2000, seed=0)


WARM_UPS = {"box": _with_jitted_cost}
