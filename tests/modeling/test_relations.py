"""All-different and tables of tuples, against their definitions."""

import itertools

import numpy as np

from metanneal_modeling import Model


def test_each_assignment_is_judged_as_by_python():
    m, rows = Model(), [[0, 1], [2, 2], [1, 0], [7, -1]]
    x = m.integers((2, 2), 0, 2)
    m.minimize(x.sum())
    tests = [
        m.all_different(x),
        m.all_different(x.ravel()[:3]),
        m.in_table(x, rows),
        m.in_table(list(x), rows),
    ]
    for values in itertools.product(range(3), repeat=4):
        grid = np.reshape(values, (2, 2))
        solution = m.evaluate({x: grid})
        assert [np.asarray(solution[each]).tolist() for each in tests] == [
            [a != b for a, b in grid],
            len(set(values[:3])) == 3,
            [each in rows for each in grid.tolist()],
            [each in rows for each in grid.T.tolist()],
        ]
