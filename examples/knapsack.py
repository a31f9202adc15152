"""A knapsack: a cost and a constraint that carry data and run compiled, with no temperature or penalty to tune."""

from functools import partial

import numba
import numpy as np

import metanneal as ma

values, sizes = np.random.default_rng(0).integers(10, 100, (2, 50))


@numba.njit
def lost_value(values, packed):
    return -(values * packed).sum()


@numba.njit
def overload(sizes, capacity, packed):
    return (sizes * packed).sum() - capacity


problem = ma.Problem(
    space=ma.use("discrete.bits", size=len(values)),
    cost=partial(lost_value, values),
    constraints={"capacity": partial(overload, sizes, 800)},
)
result = ma.anneal(problem, seed=0)
print(result)
print("Packed:", *np.flatnonzero(result.state))
assert result.feasible
