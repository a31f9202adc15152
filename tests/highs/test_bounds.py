"""Random models against trying every state, in plain NumPy."""

import itertools

import numpy as np
import pytest

from metanneal_modeling import Model

STATES = [
    (np.array(b), np.array(c), np.array(n), np.array(p))
    for b in itertools.product((0, 1), repeat=3)
    for c in itertools.product(range(3), repeat=3)
    for n in itertools.product((-1, 0, 1, 2), (0, 1), (3,))
    for p in ((0, 1, 2), (0, 2, 1))
]


def random_formula(rng, depth):
    """A function of the four variables and of the wrapper for tables. It gives three numbers."""
    if not depth:
        at, numbers = rng.integers(5), rng.integers(-3, 4, 3)
        return lambda v, wrap: v[at] if at < 4 else v[at - 3] * numbers
    first, second = (random_formula(rng, rng.integers(depth)) for _ in range(2))
    table, k, real = rng.integers(-5, 6, (3, 3)), int(rng.integers(-1, 3)), rng.integers(-8, 9, 3) / 4
    forms = [
        lambda a, b, v, wrap: a + b,
        lambda a, b, v, wrap: real * a - b / 2,
        lambda a, b, v, wrap: a * v[k + 1],
        lambda a, b, v, wrap: np.maximum(a, b),
        lambda a, b, v, wrap: np.minimum(a, k),
        lambda a, b, v, wrap: abs(a - b),
        lambda a, b, v, wrap: 1 * (a > k) - (a == b),
        lambda a, b, v, wrap: 1 * ((a <= b) | ~(b != k)) + ((a < 1) ^ (b >= 1)),
        lambda a, b, v, wrap: np.where((a > 0) & (v[0] == 1), b, -a),
        lambda a, b, v, wrap: a + wrap(table)[v[1], np.arange(3)],
        lambda a, b, v, wrap: a + wrap(table)[v[1], v[3] - 3],
        lambda a, b, v, wrap: wrap(table)[:, v[1]].min(axis=1) - b,
        lambda a, b, v, wrap: a[v[1]],
        lambda a, b, v, wrap: np.bincount(v[1], a, minlength=3),
        lambda a, b, v, wrap: np.bincount(v[1], wrap(real)[v[1]], minlength=3) + b,
        lambda a, b, v, wrap: np.cumsum(a) - np.maximum.accumulate(b),
        lambda a, b, v, wrap: np.stack([a.max(), b.min(), a.sum()]),
        lambda a, b, v, wrap: a * (b > 0).any() + (a[::-1] >= k).all(),
        lambda a, b, v, wrap: v[2] ** 2 - v[1] // 2 + a.astype(bool),
        lambda a, b, v, wrap: table @ np.roll(a, 1) + np.argsort(v[3]),
    ]
    form = forms[rng.integers(len(forms))]
    return lambda v, wrap: form(first(v, wrap), second(v, wrap), v, wrap)


def random_model(seed):
    rng, m = np.random.default_rng(seed), Model()
    variables = m.bits(3), m.choices(3, 3), m.integers(3, [-1, 0, 3], [2, 1, 3]), m.permutation(3)
    m.fix(variables[3][0], 0)
    cost, left, right = (random_formula(rng, each) for each in (3, 2, 1))
    weights, sign, way = rng.integers(-3, 4, 3), rng.choice([1, -1]), rng.integers(4)

    def rule(v, wrap):
        a, b = left(v, wrap), right(v, wrap)
        return [a <= b + 1, a[0] == b[1], (a != b) | (a > 1), ~(a.sum() < b.sum())][way]

    m.require(rule(variables, m.constant))
    (m.minimize if sign > 0 else m.maximize)(weights @ cost(variables, m.constant))
    costs = [sign * weights @ cost(v, np.asarray) for v in STATES if rule(v, np.asarray).all()]
    return m, sign, min(costs, default=np.inf)


@pytest.mark.parametrize("seed", range(10))
def test_no_bound_cuts_off_the_optimum(seed):
    m, sign, best = random_model(seed)
    solution = m.solve(200_000, seed=0)
    assert solution.feasible == (best < np.inf)
    assert sign * solution.bound <= best
    assert not solution.optimal or sign * solution.objective == best
