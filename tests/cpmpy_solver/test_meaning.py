"""Random small models, against CPMpy's own evaluation of every assignment, and against CP-SAT."""

import itertools
import random

import numpy as np
import pytest

cp = pytest.importorskip("cpmpy")

from cpmpy.expressions.utils import argval  # noqa: E402
from cpmpy.solvers.solver_interface import ExitStatus  # noqa: E402

from metanneal_cpmpy import Solver  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Adding constraints to solver object")


class Sampler:
    """Draws expressions over three integers and two bits."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        lows = [self.rng.choice([-2, 0, 0, 1]) for _ in range(3)]
        self.integers = [
            cp.intvar(low, low + self.rng.choice([2, 3]), name=f"x[{at}]") for at, low in enumerate(lows)
        ]
        self.bits = list(cp.boolvar(2, name="b"))

    def constants(self, *shape):
        return np.reshape([self.rng.randint(-2, 3) for _ in range(int(np.prod(shape)))], shape)

    def number(self, depth):
        rng = self.rng
        if depth <= 0 or rng.random() < 0.25:
            return rng.choice(self.integers)

        def one():
            return self.number(depth - 1)

        def some():
            return [one() for _ in range(rng.randint(2, 4))]

        makers = [
            lambda: one() + rng.randint(-2, 2),
            lambda: one() - one(),
            lambda: cp.sum([rng.randint(-3, 3) * each for each in [*some(), self.condition(depth - 1)]]),
            lambda: cp.sum([rng.randint(1, 5) * (self.integers[0] == each) for each in range(4)]),
            lambda: one() * one(),
            lambda: one() * self.condition(depth - 1),
            lambda: one() // rng.choice([*self.integers, -2, 3]),
            lambda: one() % rng.choice([*self.integers, -2, 3]),
            lambda: rng.choice(self.integers) ** rng.randint(0, 3),
            lambda: cp.Abs(one()),
            lambda: rng.choice([cp.min, cp.max])([*some(), rng.randint(-1, 2)]),
            lambda: cp.Element(self.constants(3).tolist(), one() + 0 * one()),
            lambda: cp.Element([*some(), 1], rng.choice(self.integers) - rng.randint(0, 1)),
            lambda: cp.cpm_array(self.constants(3, 4))[
                rng.choice(self.integers), rng.choice(self.integers) + 1
            ],
            lambda: cp.Count(some(), rng.choice([1, one()])),
            lambda: cp.Among(some(), [0, 2]),
            lambda: cp.NValue(some()),
            lambda: cp.NValueExcept(some(), 1),
        ]
        return rng.choice(makers)()

    def condition(self, depth):
        rng, variables = self.rng, self.rng.sample(self.integers, 3)

        def one():
            return self.number(depth - 1)

        def three():
            return variables if rng.random() < 0.5 else [one(), one(), one()]

        def inner():
            return self.condition(depth - 1)

        if depth <= 0:
            return rng.choice([*self.bits, ~self.bits[0], one() <= rng.randint(0, 2), one() != 1, one() == 1])
        arcs = [
            (a, value, rng.randint(0, 1))
            for a in range(2)
            for value in range(3)
            if a == value or rng.random() < 0.7
        ]
        makers = [
            *[
                lambda: getattr(
                    self.number(depth), f"__{rng.choice(['eq', 'ne', 'lt', 'le', 'gt', 'ge'])}__"
                )(one())
            ]
            * 8,
            *[lambda: rng.choice(variables) == self.number(depth)] * 3,
            lambda: rng.choice(self.bits) == inner(),
            lambda: inner() & inner(),
            lambda: cp.any([inner() for _ in range(rng.randint(2, 5))]),
            lambda: ~inner(),
            lambda: inner().implies(inner()),
            lambda: cp.Xor([inner() for _ in range(rng.randint(2, 3))]),
            lambda: cp.IfThenElse(inner(), inner(), inner()),
            lambda: cp.sum(self.bits) == 1,
            lambda: rng.choice([cp.AllDifferent, cp.AllDifferentExcept0, cp.AllEqual, cp.Increasing])(
                three()
            ),
            lambda: cp.AllDifferent([*variables[:2], 1]),
            lambda: cp.Circuit(three()),
            lambda: cp.Inverse(variables[:2], [variables[2], rng.randint(0, 1)]),
            lambda: rng.choice([cp.Table, cp.NegativeTable])(three()[:2], self.constants(12, 2)),
            lambda: cp.InDomain(rng.choice(variables), [-1, 1, 2]),
            lambda: cp.Regular(variables, arcs, 0, [rng.randint(0, 1)]),
            lambda: cp.MDD(variables[:2], [(0, 0, 1), (0, 1, 2), (1, 1, 3), (2, 0, 3), (2, 2, 3)]),
            lambda: cp.GlobalCardinalityCount(
                three()[:2], [1, 2], [variables[0], 1], closed=rng.random() < 0.3
            ),
            lambda: rng.choice([cp.LexLess, cp.LexLessEq])(three(), three()[::-1]),
            lambda: cp.NoOverlap(variables[:2], [rng.choice([1, variables[2]]), 2]),
            lambda: cp.Cumulative(three(), [1, 2, 2], demand=[1, 1, 2], capacity=rng.randint(2, 3)),
            lambda: cp.NoOverlapOptional(variables, [1, 1, 2], is_present=[*self.bits, True]),
        ]
        return rng.choice(makers)()


def random_model(seed):
    """Its variables, constraints and cost, and the cost of each feasible assignment."""
    sampler = Sampler(seed)
    rules = [sampler.condition(sampler.rng.randint(1, 2)) for _ in range(sampler.rng.randint(1, 3))]
    variables = sampler.integers + sampler.bits
    if seed % 3 == 0:  # Then some globals have only constants left.
        fixed = sampler.rng.sample(variables, sampler.rng.choice([3, 5]))
        rules += [each == sampler.rng.randint(each.lb, each.ub) for each in fixed]
    cost = cp.sum(sampler.constants(5) * np.array(variables)) + sampler.number(sampler.rng.randint(0, 2))
    costs = {}
    for values in itertools.product(*(range(each.lb, each.ub + 1) for each in variables)):
        for each, value in zip(variables, values, strict=True):
            each._value = value
        if all(map(argval, rules)) and argval(cost > -(10**9)):
            costs[values] = argval(cost)
    return variables, rules, cost, costs


@pytest.mark.usefixtures("interpreted")
@pytest.mark.parametrize("seed", range(40))
def test_a_random_model_gets_its_optimum_and_no_false_proof(seed):
    variables, rules, cost, costs = random_model(seed)
    peer = cp.Model(rules, minimize=cost)
    peer.solve("ortools", num_search_workers=1)
    solver = Solver(cp.Model(rules, minimize=cost))
    assert solver.solve(time_limit=5, steps=None, patience=600, seed=0) == bool(costs)
    if costs:
        assert (
            solver.objective_value()
            == costs[tuple(each.value() for each in variables)]
            == min(costs.values())
            == peer.objective_value()
        )
    else:
        assert solver.status().exitstatus in (ExitStatus.UNSATISFIABLE, ExitStatus.UNKNOWN)
        assert variables[0].value() is None
