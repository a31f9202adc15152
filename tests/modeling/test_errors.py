"""A mistake is refused at the line that made it, with what to write instead."""

import math

import numpy as np
import pytest
import scipy.sparse

import metanneal as ma
from metanneal_modeling import Model

TABLE = np.arange(16).reshape(4, 4)
MISTAKES = {
    "do not broadcast": lambda m, x: x + np.ones(3),
    r"can be 0 to 4.*4 entries": lambda m, x: m.constant(TABLE)[x + (x > 0)],
    "can be -5 to -2": lambda m, x: m.constant(TABLE)[x - 5],
    "must be whole": lambda m, x: m.constant(TABLE)[x / 2],
    "mask must be constant": lambda m, x: x[x > 0],
    "slice must be constant": lambda m, x: x[: x[0]],
    r"np.sort does not work.*permutation": lambda m, x: np.sort(x),
    r"np.prod does not work.*np.log": lambda m, x: x.prod(),
    r"NaN at index \(2,\)": lambda m, x: x * np.array([1, 2, np.nan, 4]),
    "two models": lambda m, x: x + Model().bits(4),
    "another model": lambda m, x: m.minimize(Model().bits(4).sum()),
    r"no option at position \(1,\)": lambda m, x: m.choices(2, 2, allowed=[[1, 0], [0, 0]]),
    "limit is 20,000,000": lambda m, x: m.bits(10**5)[:, None] * m.bits(10**5),
    "minlength=4": lambda m, x: np.bincount(x),
    r"m.constant\(data\)\[x\]": lambda m, x: TABLE[x],
    r"m.constant\(matrix\) @ x": lambda m, x: scipy.sparse.csr_array(TABLE) @ x,
    r"np.stack\(\[a, b\]\)": lambda m, x: np.sum([x, x]),
    "wrap the data first": lambda m, x: TABLE.dot(x),
    "np.maximum": lambda m, x: max(x[0], x[1]),
    "in place of math's": lambda m, x: math.sqrt(x[0]),
    "bits == 0": lambda m, x: m.require(~m.bits(3)),
    r"Add .sum\(\)": lambda m, x: m.minimize(x),
    "from 0 to 3": lambda m, x: m.fix(x[0], 4),
    "takes a variable": lambda m, x: m.fix(x + 1, 1),
    r"choices_0\[0\] is fixed at both 1 and 0": lambda m, x: m.fix(x[[0, 0]], [0, 1]),
    r"choices_0\[1\] is fixed at both 1 and 2": lambda m, x: [
        m.fix(x[:2], 1),
        m.fix(x[1], 1),
        m.fix(x[1:], 2),
    ],
    "depot 0 is also an item": lambda m, x: m.lists(range(4), 2).length(TABLE, depot=0),
    "end 3 is also an item": lambda m, x: m.lists(range(1, 4), 2).scan(lambda t, a, b: t, 0, 0, [0, 3]),
    "masked entries": lambda m, x: m.lists([1, 2], 1).length(np.ma.masked_equal(TABLE, 1)),
    "must all differ": lambda m, x: m.permutation(3, start=[0, 0, 1]),
    "No value lies between": lambda m, x: m.integers(2, 0.2, 0.8),
    "already has an objective": lambda m, x: [m.minimize(x.sum()) for _ in range(2)],
    "no variables": lambda m, x: Model().solve(),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained(message):
    m = Model()
    with pytest.raises(ma.MetannealError, match=message):
        MISTAKES[message](m, m.choices(4, 4))


def test_too_many_terms_in_all_are_refused(monkeypatch):
    monkeypatch.setattr("metanneal_modeling.program.stages.MAX_TERMS", 100)
    m = Model()
    x = m.bits(60)
    m.require(x + 1 > 0)
    m.require(x + 2 > 0)
    with pytest.raises(ma.MetannealError, match="more than 100 terms"):
        m.solve()
