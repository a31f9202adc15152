"""Operations from outside the package, and the checks that hold them against NumPy."""

from typing import NamedTuple

import attrs
import numpy as np
import pytest

import metanneal as ma
from metanneal.testing import check_problem
from metanneal_modeling import Model
from metanneal_modeling.extending import Input, Journal, Operation, Output


class Census(Operation):
    """Of a vector of any length: how many different values it has, and the share of it that is 0."""

    def outputs(self, values):
        return [((), "i"), ((1,), "f")]

    def value(self, values):
        return len(set(values.tolist())), [np.mean(values == 0)]

    def bounds(self, values):
        return [(1, values.shape[0]), (0, 1)]


class _DistinctKernel(NamedTuple):
    values: Input
    counts: Journal
    result: Output
    forgets: int

    def update(self, fresh):
        counts, repeats = self.counts, len(self.counts.values) - 1
        for at in self.values.changed():
            if not fresh and not self.forgets:
                was = self.values.before[at]
                counts.set(was, counts.values[was] - 1)
                counts.set(repeats, counts.values[repeats] - (counts.values[was] > 0))
            now = self.values.values[at]
            counts.set(repeats, counts.values[repeats] + (counts.values[now] > 0))
            counts.set(now, counts.values[now] + 1)
        self.result.set(0, counts.values[repeats] == 0)


@attrs.frozen
class AllDifferent(Operation):
    options: int
    forgets: bool = False

    journaled_words = property(lambda self: self.options + 1)

    def outputs(self, values):
        return (), "b"

    def value(self, values):
        return len(set(values.tolist())) == len(values)

    def violation(self, values):
        return np.maximum(np.bincount(values, minlength=self.options) - 1, 0).sum()

    def kernel(self, place):
        return _DistinctKernel(place.inputs[0], place.journal, place.output, int(self.forgets))


def test_an_operation_needs_only_its_value_and_may_have_several_results():
    m = Model()
    x = m.choices(6, 4)
    different, zeros = m.operation(Census(), x)
    m.maximize(m.constant([0, 1, 5, 9, 2, 0, 0])[different] + zeros.sum())
    solution = m.solve(600, seed=0)
    assert (solution[different], solution.objective) == (3, 9 + 4 / 6)
    assert (different.dtype, zeros.shape, solution.result.compiled) == (np.int64, (1,), False)
    check_problem(m.problem(), steps=100, compiles=False)


def queens(**parameters):
    m = Model()
    columns, rows = m.permutation(12), np.arange(12)
    for diagonals in (columns + rows, columns - rows + 11):
        m.require(m.operation("board.all_different", diagonals, options=23, **parameters))
    return m, columns


@pytest.fixture
def _board(monkeypatch):
    class Board:
        @ma.hookimpl
        def metanneal_operations(self):
            return {"all_different": AllDifferent}

    monkeypatch.setattr("metanneal.registry.plugins._registered", {})
    ma.register("board", Board())


@pytest.mark.usefixtures("_board")
def test_a_named_boolean_operation_runs_compiled_and_guides_by_its_violation():
    m, columns = queens()
    solution = m.solve(50_000, seed=0)  # One in 34,000 orders would do, and nothing else leads to them.
    assert (solution.feasible, solution.result.compiled) == (True, True)
    assert solution.result.steps < 10_000
    assert len(set(solution[columns] + np.arange(12))) == len(set(solution[columns] - np.arange(12))) == 12
    check_problem(m.problem(), steps=100)
    assert m.solve(0, start={"permutation_0": np.arange(12)}).violations[0].amounts.tolist() == [11]


def test_the_check_finds_a_wrong_kernel():
    m = Model()
    m.maximize(m.operation(AllDifferent(4, forgets=True), m.choices(3, 4)))
    with pytest.raises(ma.MetannealError, match="really"):
        check_problem(m, steps=100)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"bounds": lambda self, values: [(1, 1), (0, 1)]}, "Faulty has the value ., outside its bounds"),
        ({"outputs": lambda self, values: [((), "i"), ((2,), "f")]}, "Faulty's value has the shape"),
        (
            {"value": lambda self, values: (0.5, 0.5), "outputs": lambda self, values: [((), "i")] * 2},
            "Faulty has the value 0.5, so its outputs must say 'f'",
        ),
        ({"kernel": lambda self, place: None}, r"Faulty's kernel\(\) must return"),
        ({"dependencies": lambda self, values: [([9], [0])]}, "Faulty's dependencies"),
        ({"outputs": lambda self, values: ((), int)}, "Faulty's outputs must"),
    ],
)
def test_the_check_finds_a_wrong_declaration(fault, message):
    def check(m):
        m.minimize(m.operation(type("Faulty", (Census,), fault)(), m.choices(6, 4))[0])
        check_problem(m.problem(), steps=100, compiles=False)

    with pytest.raises(ma.MetannealError, match=message):
        check(Model())


def test_the_built_in_operations_are_found_by_name():
    m = Model()
    x = m.choices((2, 3), 3, start=[[2, 0, 1], [1, 1, 2]])
    built = {
        "ufunc": (m.operation("modeling.ufunc", x, 1, name="maximum"), [[2, 1, 1], [1, 1, 2]]),
        "reduce": (m.operation("modeling.reduce", x, name="sum", axis=1), [3, 4]),
        "accumulate": (m.operation("modeling.accumulate", x, ufunc="add"), [[2, 2, 3], [1, 2, 4]]),
        "bincount": (m.operation("modeling.bincount", x, 1, size=3), [1, 3, 2]),
        "concatenate": (m.operation("modeling.concatenate", x[0], [7]), [2, 0, 1, 7]),
        "view": (m.operation("modeling.view", x, rearrange=np.diagonal), [2, 1]),
        "lookup": (m.operation("modeling.lookup", [5, 6, 7], x[0]), [7, 5, 6]),
        "apply": (m.operation("modeling.apply", x, function=np.prod), [0, 2]),
    }
    m.minimize(sum(expression.sum() for expression, _ in built.values()))
    solution = m.solve(0, check=True)
    for name, (expression, expected) in built.items():
        assert solution[expression].tolist() == expected, name
    m.solve(100, check=True)
