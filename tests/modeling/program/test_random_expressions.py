"""Random expressions, built twice by the same steps: on a model's variables, and on plain arrays of their values."""

import numba
import numpy as np
import pytest
import scipy.sparse
from numpy.lib.stride_tricks import sliding_window_view

import metanneal as ma
from metanneal.testing import check_problem
from metanneal_modeling import Model
from metanneal_modeling.expressions.nodes import bounds_of

SHAPE = 3, 4
HOT = ma.use("constant", temperature=5.0)


@numba.njit
def weighted_span(row):
    return (row.max() > 1) + 0.5 * row[0] - row[-1]


class Plain:
    constant = staticmethod(lambda array: array)

    @staticmethod
    def apply(function, x, axis=None):
        return np.apply_along_axis(function.py_func, axis, x)


def whole(x):
    """As an index or a power, from -3 to 2."""
    return np.clip(finite(x).astype(int), -3, 2)


def finite(x):
    return np.where(abs(x) < 1e6, x, 7) if x.dtype == float else x


def numeric(x):
    return x + 0


def smooth(x):
    """Sums of reals may differ in the last bit, which must not decide a comparison."""
    return np.round(x, 6) if x.dtype == float else x


def data(rng, shape=SHAPE):
    values = rng.integers(-3, 4, shape) * (rng.random(shape) < 0.7)
    return [values, values / 4, values > 0][rng.integers(3)]


def counted(bins, weights):
    return (
        np.bincount(whole(bins).ravel() + 3, weights.ravel(), minlength=12)
        .reshape(SHAPE)
        .astype(weights.dtype)
    )


def sparse_products(m, x, rng):
    left, right = (m.constant(scipy.sparse.csr_array(data(rng, (n, n)) + 0)) for n in SHAPE)
    return left @ finite(x) @ right


# Each takes the model, three arrays of SHAPE and a generator, and gives an array that broadcasts to SHAPE.
OPERATIONS = {
    "add": lambda m, a, b, c, rng: a + b,
    "subtract": lambda m, a, b, c, rng: data(rng) - numeric(a) - b,
    "multiply": lambda m, a, b, c, rng: a * b[:, :1] * data(rng),
    "divide": lambda m, a, b, c, rng: a / b,
    "floor_divide": lambda m, a, b, c, rng: numeric(a) // b + 7 // numeric(c),
    "remainder": lambda m, a, b, c, rng: numeric(a) % b,
    "power": lambda m, a, b, c, rng: whole(a) ** abs(whole(b)) + numeric(c) ** 2 + 1.5 ** whole(a),
    "signs": lambda m, a, b, c, rng: -numeric(a) + abs(b) + np.sign(numeric(c)),
    "rounding": lambda m, a, b, c, rng: np.floor(a / 2) + np.ceil(b / 4) + np.trunc(c / 2),
    "functions": lambda m, a, b, c, rng: np.sqrt(numeric(a)) + np.exp(whole(b)) + np.log(numeric(c)),
    "angles": lambda m, a, b, c, rng: np.sin(whole(a)) + np.tanh(numeric(b)) + np.hypot(numeric(c), 2),
    "less": lambda m, a, b, c, rng: (a < b) | (c >= 1),
    "greater": lambda m, a, b, c, rng: (a > b) & ~(c >= data(rng)),
    "equal": lambda m, a, b, c, rng: (a == b) ^ (c != 1),
    "bitwise": lambda m, a, b, c, rng: (whole(a) & whole(b)) ^ (~whole(c) | 2),
    "logical": lambda m, a, b, c, rng: np.logical_or(np.logical_and(a, b), np.logical_not(c)),
    "extremes": lambda m, a, b, c, rng: np.minimum(a, np.maximum(b, c[0])),
    "where": lambda m, a, b, c, rng: np.where(a, b, c) + np.where(data(rng), a, 0),
    "clip": lambda m, a, b, c, rng: np.clip(a, -1, b),
    "isin": lambda m, a, b, c, rng: np.isin(whole(a), [-1, 2]) ^ np.isin(b, c[0, :2]),
    "astype": lambda m, a, b, c, rng: finite(a).astype(int) + b.astype(bool) + c.astype(float),
    "slices": lambda m, a, b, c, rng: a[::-1, None, 1] + b[..., [3, -1, 0, 0]] + c[-1],
    "mask": lambda m, a, b, c, rng: a[np.eye(3, 4, dtype=bool)][:, None],
    "reshape": lambda m, a, b, c, rng: a.T.reshape(SHAPE) + b.ravel()[2:6],
    "one_hot": lambda m, a, b, c, rng: ((whole(a)[..., None] == np.arange(-2, 4)) * data(rng, 6)).sum(
        axis=-1
    ),
    "table": lambda m, a, b, c, rng: m.constant(data(rng, (3, 5)))[whole(a), whole(b)[0]],
    "table_rows": lambda m, a, b, c, rng: m.constant(data(rng, (3, 3)))[:, whole(a)[0]],
    "table_apart": lambda m, a, b, c, rng: m.constant(data(rng, (3, 4, 5)))[whole(a)[:, 0], :, [4, 0, 1]],
    "table_between": lambda m, a, b, c, rng: m.constant(data(rng, (3, 2, 3)))[..., None, 1, whole(a)[1]][
        :, 0
    ],
    "gather": lambda m, a, b, c, rng: a[whole(b), whole(c)],
    "gather_rows": lambda m, a, b, c, rng: a[whole(b)[:, 0]] * np.take_along_axis(c, whole(a), 1),
    "concatenate": lambda m, a, b, c, rng: np.concatenate([a[:, :1], data(rng)[:, :1], b[:, 2:]], axis=1),
    "stack": lambda m, a, b, c, rng: np.stack([a[0], b[1], c[2]]),
    "pad": lambda m, a, b, c, rng: np.pad(a[1:, 1:-1], ((1, 0), (1, 1))),
    "roll": lambda m, a, b, c, rng: np.roll(a, 5) + np.roll(b, -1, axis=0),
    "diff": lambda m, a, b, c, rng: np.diff(a, prepend=b[:, :1]),
    "windows": lambda m, a, b, c, rng: sliding_window_view(a.ravel(), 9).sum(axis=-1),
    "sum": lambda m, a, b, c, rng: a.sum(axis=0) + np.sum(b, axis=1, keepdims=True) + c.sum(),
    "mean": lambda m, a, b, c, rng: a.mean(axis=0) + np.var(b),
    "min": lambda m, a, b, c, rng: a.min(axis=0) + np.min(b),
    "max": lambda m, a, b, c, rng: a.max(axis=1)[:, None] + b.max(),
    "any": lambda m, a, b, c, rng: a.any(axis=0) & ~np.all(b, axis=1)[:, None],
    "python_sum": lambda m, a, b, c, rng: sum([*a, *b, c[0] * 2]) - c[1] - a[0],
    "long_maximum": lambda m, a, b, c, rng: np.maximum(
        np.maximum(np.maximum(np.maximum(a, b), c), a[::-1]), b[::-1]
    ),
    "many_cells": lambda m, a, b, c, rng: a * b * c * a[::-1] * b[::-1] * c[::-1] * a[0] * b[0],
    "cumsum": lambda m, a, b, c, rng: np.cumsum(a, axis=0) + b.cumsum().reshape(SHAPE),
    "running_max": lambda m, a, b, c, rng: np.maximum.accumulate(a, axis=1) + np.minimum.accumulate(b),
    "bincount": lambda m, a, b, c, rng: counted(a, numeric(b)),
    "matmul": lambda m, a, b, c, rng: a @ data(rng, (4, 4)) + (b @ c[0])[:, None] + data(rng, 3) @ c,
    "sparse": lambda m, a, b, c, rng: sparse_products(m, a, rng),
    "apply": lambda m, a, b, c, rng: m.apply(weighted_span, finite(numeric(a)), axis=0),
    "counts": lambda m, a, b, c, rng: np.bincount(whole(a).ravel() % 4, minlength=4),
}


def variables_of(m):
    return [
        m.bits(SHAPE),
        m.choices(SHAPE, 4, allowed=np.arange(48).reshape(3, 4, 4) % 5 > 0),
        m.integers(SHAPE, -3, [1, 2, 3, 4]),
        m.reals(SHAPE, -2, 2),
        m.permutation(12),
        m.subset(7, 4),
    ]


def built(m, variables, names, seed):
    rng = np.random.default_rng(seed)
    *grids, reals, order, members = variables
    pool = [*grids, np.round(reals * 4) / 4, order.reshape(SHAPE), np.argsort(order).reshape(SHAPE)]
    pool.append(np.broadcast_to(members, SHAPE))
    first = len(pool)
    for name in names:
        # Later expressions are drawn more often, so that the operations nest.
        a, b, c = (pool[int(len(pool) * rng.random() ** 0.7)] for _ in range(3))
        pool.append(np.broadcast_to(smooth(OPERATIONS[name](m, a, b, c, rng)), SHAPE))
    return pool[first:]


def modelled(names, seed):
    m = Model()
    variables = variables_of(m)
    expressions = built(m, variables, names, seed)
    weights = np.random.default_rng(seed).integers(1, 9, (len(names), *SHAPE))
    m.minimize(sum((finite(each) * weight).sum() for each, weight in zip(expressions, weights, strict=True)))
    m.require(finite(expressions[-1]) <= 1)
    return m, variables, expressions


def assert_means_what_numpy_does(solution, variables, expressions, names, seed):
    with np.errstate(all="ignore"):
        expected = built(Plain, [solution[each] for each in variables], names, seed)
    for name, expression, plain in zip(names, expressions, expected, strict=True):
        assert expression.dtype.kind == plain.dtype.kind, name
        np.testing.assert_allclose(solution[expression], plain, rtol=1e-12, err_msg=name)
        low, high = bounds_of(
            expression.node
        )  # Checks of indices, and the scale of a tie-break, rely on them.
        assert not ((plain < low - 1e-9) | (plain > high + 1e-9)).any(), name


@pytest.mark.parametrize(("seed", "last"), list(enumerate(OPERATIONS)))
def test_values_deltas_and_undoing_agree_with_numpy(seed, last):
    names = [*np.random.default_rng(seed).choice(list(OPERATIONS), 3), last]
    m, variables, expressions = modelled(names, seed)
    # The check holds every change's objective and rows against NumPy, and every undo against the state.
    solution = m.solve(40, seed=seed, check=True, schedule=HOT)
    assert_means_what_numpy_does(solution, variables, expressions, names, seed)
    assert solution.result.cost == pytest.approx(solution.objective)


def test_every_kind_of_stage_compiles_to_the_same_chain():
    names = [
        "floor_divide",
        "remainder",
        "functions",
        "extremes",
        "gather",
        "min",
        "cumsum",
        "bincount",
        "apply",
    ]
    m, _, _ = modelled(names, 0)
    problem = m.problem()
    check_problem(ma.Problem(space=problem.space, cost=problem.cost, moves="modeling.assign"), steps=60)


@pytest.mark.parametrize("seed", range(8))
def test_every_operation_compiles_without_numba_and_agrees_with_numpy(seed, caplog):
    caplog.set_level("DEBUG", "metanneal.compiler")
    problem = modelled(list(OPERATIONS)[seed::8], seed)[0].problem()
    check_problem(ma.Problem(space=problem.space, cost=problem.cost, moves="modeling.assign"), steps=30)
    assert "Leaving" not in caplog.text


def test_scans_and_schedules_compile_without_numba_however_long_the_formula(caplog):
    caplog.set_level("DEBUG", "metanneal.compiler")
    distance = np.random.default_rng(0).integers(1, 9, (6, 6))
    routing, shop = Model(), Model()
    routes, travel = routing.lists(range(1, 6), 2), routing.constant(distance)
    times, _ = routes.scan(lambda time, a, b: np.maximum(time + travel[a, b], b), start=0, depot=0)
    routing.minimize(routes.length(distance, depot=0).sum())
    routing.require(times <= 30)
    starts = shop.schedule(distance[0], machines=[0, 1, 0, 1, 0, 1])
    for _ in range(150):
        starts = np.sqrt(starts)
    shop.minimize(starts.sum())
    for m in (routing, shop):
        solution = m.solve(200, seed=0)
        assert solution.result.compiled
        assert solution.result.cost == pytest.approx(solution.objective)
    assert "Leaving" not in caplog.text
