"""Where variables have no labels, pandas labels that disagree are aligned or refused, wherever they meet."""

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal_modeling import Model

ROWS = np.arange(3)
VECTOR = pd.Series([1, 2, 3], index=list("abc"))
TABLE = pd.DataFrame(np.arange(9).reshape(3, 3), index=list("abc"), columns=list("abc"))


def uses(m, *expressions):
    for each in expressions:
        m.require(each >= 0)


def routes(m):
    return m.lists([1, 2], 2)


def through_routes(m, second):
    lists = routes(m)
    uses(m, lists.length(TABLE, depot=0), second(lists))


# Each states a model with VECTOR or TABLE, and with a second Series `s` or DataFrame `t`.
MEETINGS = {
    "one expression": lambda m, s, t: uses(m, m.bits(3) * VECTOR + s),
    "two constants": lambda m, s, t: m.constant(VECTOR) * s,
    "objective and rule": lambda m, s, t: (m.maximize((VECTOR * (x := m.bits(3))).sum()), uses(m, x @ s)),
    "two variables": lambda m, s, t: uses(m, (x := m.bits(3)) - (y := m.bits(3)), x * VECTOR, y * s),
    "columns": lambda m, s, t: uses(m, (x := m.bits((3, 3))) * TABLE, x.sum(axis=0) - s),
    "rows": lambda m, s, t: uses(
        m, (x := m.bits((3, 3))) * TABLE.set_axis(list("xyz"), axis=1), x.sum(axis=1) - s
    ),
    "transposed": lambda m, s, t: uses(m, (x := m.bits((2, 3))) * VECTOR, x.T * m.constant(s)[:, None]),
    "product": lambda m, s, t: uses(m, m.constant(TABLE) @ m.bits(3) - s),
    "flattened": lambda m, s, t: uses(m, m.bits(9) * m.constant(TABLE).ravel() - m.constant(t).ravel()),
    "slices": lambda m, s, t: uses(m, (x := m.bits(3)) * VECTOR, x[1:] * m.constant(s)[1:]),
    "one slice twice": lambda m, s, t: uses(m, (x := m.bits(5))[2:] * VECTOR, x[2:] * s),
    "stacked": lambda m, s, t: uses(m, np.stack([m.bits(3) * VECTOR, m.bits(3).cumsum() * s])),
    "list of series": lambda m, s, t: m.constant([VECTOR, s]),
    "one index": lambda m, s, t: uses(m, m.constant(VECTOR)[k := m.choices((), 3)], m.constant(s)[k]),
    "jobs": lambda m, s, t: uses(m, m.constant(TABLE)[(k := m.choices(3, 3)), ROWS], k * s),
    "bins": lambda m, s, t: uses(
        m, m.constant(VECTOR)[k := m.choices(5, 3)], np.bincount(k, minlength=3) - s
    ),
    "one-hot": lambda m, s, t: uses(m, m.constant(VECTOR)[k := m.choices(5, 3)], (k[:, None] == ROWS) * s),
    "mask": lambda m, s, t: uses(m, (x := m.bits(3)) * VECTOR, x[s > 1]),
    "bounds": lambda m, s, t: uses(m, m.integers(3, 0, s) * VECTOR),
    "allowed": lambda m, s, t: uses(m, m.constant(VECTOR)[m.choices(3, 3, allowed=t >= 0)]),
    "start": lambda m, s, t: uses(m, m.reals(3, 0, 9, start=s) * VECTOR),
    "later start": lambda m, s, t: (
        uses(m, m.integers(3, 0, 9, name="x") * VECTOR),
        m.solve(0, start={"x": s}, check=True),
    ),
    "fixed": lambda m, s, t: (uses(m, (x := m.integers(3, 0, 9)) * VECTOR), m.fix(x, s)),
    "distances": lambda m, s, t: through_routes(m, lambda lists: lists.length(t, depot=0)),
    "demand": lambda m, s, t: through_routes(m, lambda lists: lists.sum(s)),
    "prizes": lambda m, s, t: through_routes(m, lambda lists: lists.present * s),
    "step": lambda m, s, t: through_routes(
        m, lambda lists: lists.scan(lambda v, a, b: v + m.constant(s)[b], 0, 0)[1]
    ),
    "vehicles": lambda m, s, t: uses(m, (lists := m.lists([1, 2], 3)).sizes * VECTOR, lists.sum(ROWS) - s),
    "tasks": lambda m, s, t: m.schedule(VECTOR, release=s),
    "set-ups": lambda m, s, t: m.schedule(VECTOR, setups=t),
    "due dates": lambda m, s, t: uses(m, m.schedule(VECTOR) - s),
}


ALIGNED = {
    "one expression": lambda m, s, t: m.constant([1, 0, 1]) * VECTOR + s,
    "two constants": lambda m, s, t: m.constant(VECTOR) * s,
    "product": lambda m, s, t: m.constant(TABLE) @ m.integers(3, 2, 2) - s,
    "flattened": lambda m, s, t: m.constant(TABLE).ravel() - m.constant(t).ravel(),
    "stacked": lambda m, s, t: np.stack([m.integers(3, 1, 1) * VECTOR, m.integers(3, 2, 2) * s]),
    "tasks": lambda m, s, t: m.schedule(VECTOR, machines=ROWS, release=s).end,
    "set-ups": lambda m, s, t: m.schedule(VECTOR, [[0, 1], [1, 2]], setups=t).end,
    "due dates": lambda m, s, t: m.schedule(VECTOR, [[0, 1], [1, 2]]) - s,
}


@pytest.mark.parametrize("name", ALIGNED)
def test_labels_that_meet_in_one_operation_are_aligned(name):
    def value(*second):
        m = Model()
        m.bits(1)
        expression = ALIGNED[name](m, *second)
        return np.asarray(m.solve(0)[expression])

    np.testing.assert_array_equal(value(VECTOR[::-1], TABLE.iloc[::-1, ::-1]), value(VECTOR, TABLE))


@pytest.mark.parametrize("name", MEETINGS)
def test_labels_must_agree(name):
    for labels in ("cba", "abd", "xyz")[name in ALIGNED :]:
        second = VECTOR.set_axis(list(labels)), TABLE.set_axis(list(labels)).set_axis(list(labels), axis=1)
        with pytest.raises(ma.MetannealError, match=r"different labels|lacks"):
            MEETINGS[name](Model(), *second)
    MEETINGS[name](Model(), VECTOR.copy(), TABLE.copy())
    MEETINGS[name](Model(), VECTOR.to_numpy(), TABLE.to_numpy())


def test_the_rows_and_columns_of_distances_must_agree():
    with pytest.raises(ma.MetannealError, match="different labels"):
        routes(Model()).length(TABLE[["b", "a", "c"]], depot=0)


def test_labels_that_cannot_mislead_are_accepted():
    m = Model()
    x, data = m.bits(3, start=[1, 0, 1]), m.constant(VECTOR)
    m.require(x[1:] * data[1:] >= x[:-1] * data[:-1] - 9)
    m.require(VECTOR.iloc[1:] * x[1:] >= VECTOR.iloc[:-1] * x[:-1] - 9)
    m.require(np.roll(x, 1) * data >= 0)
    m.minimize((x * VECTOR).sum() + (x * VECTOR.reset_index(drop=True)).sum())
    assert m.solve(0, check=True).objective == 8
    routes(m).length(pd.DataFrame(TABLE.to_numpy(), index=[7, 8, 9], columns=["7", "8", "9"]), depot=0)
    m.require(m.constant(VECTOR.set_axis([1, 2, 3]))[m.choices((), 3)] > 0)


@pytest.mark.parametrize(
    "read",
    [
        lambda m, s: uses(m, m.constant(s)[m.choices((), 3)]),
        lambda m, s: m.constant(s)[0],
        lambda m, s: routes(m).sum(s),
        lambda m, s: m.schedule(s, [[0, 1]]),
    ],
)
def test_a_number_that_is_another_positions_label_is_refused(read):
    shuffled = VECTOR.set_axis([2, 0, 1])
    with pytest.raises(ma.MetannealError, match="indexes by position"):
        read(Model(), shuffled)
    read(Model(), shuffled.sort_index())
