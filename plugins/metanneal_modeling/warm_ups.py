"""For `metanneal warm`: small models that together need the compiled code that the usual models share.

The loop differs by whether a model has reals and whether it has constraints. A move differs by whether the model
has reals, and on lists and schedules by whether their table is whole or real.
"""

import functools
from collections.abc import Callable

import numpy as np

from metanneal_modeling.model import Model

_TABLE = np.arange(16).reshape(4, 4)


def _new_model(has_reals: bool) -> Model:
    m = Model()
    if has_reals:
        m.reals(2, 0, 1)
    return m


def _arrays(has_reals: bool) -> None:
    m = _new_model(has_reals)
    choices, amounts, members = m.choices((2, 2), 3), m.integers(2, 0, 9), m.subset(4, 2)
    m.minimize(choices.sum() + amounts.sum() + members.sum())
    m.solve(steps=10)
    m.require(amounts.sum() >= 3)
    m.solve(steps=10)


def _quadratic() -> None:
    """Large enough to be screened."""
    m, table = Model(), np.arange(400).reshape(20, 20) % 7
    place = m.permutation(20)
    m.minimize((table * m.constant(table)[place[:, None], place]).sum())
    m.solve(steps=10)


def _lists(has_reals: bool, table: np.ndarray) -> None:
    m = _new_model(has_reals)
    m.minimize(m.lists(range(1, 4), 2).length(table, depot=0).sum())
    m.solve(steps=10)


def _fleets(table: np.ndarray) -> None:
    m = Model()
    routes = m.lists(range(1, 4), 2, reloads=[0])
    routes.times(table, depot=0, latest=99)
    m.minimize(routes.length(table, depot=0).sum() + (routes.sizes > 0).sum())
    m.solve(steps=10)


def _projects() -> None:
    m = Model()
    m.minimize(m.schedule(np.arange(4), needs=np.arange(4), capacity=4).end.max())
    m.solve(steps=10)


def _schedules(has_reals: bool) -> None:
    for setups in (_TABLE, _TABLE / 2):
        m = _new_model(has_reals)
        m.minimize(m.schedule(np.arange(4), machines=m.choices(4, 2), setups=setups).max())
        m.solve(steps=10)


WARM_UPS: dict[str, Callable[[], None]] = {
    "arrays": functools.partial(_arrays, False),
    "arrays with reals": functools.partial(_arrays, True),
    "quadratic": _quadratic,
    "lists with whole distances": functools.partial(_lists, False, _TABLE),
    "lists with real distances": functools.partial(_lists, False, _TABLE / 2),
    "lists with whole distances and reals": functools.partial(_lists, True, _TABLE),
    "lists with real distances and reals": functools.partial(_lists, True, _TABLE / 2),
    "fleets with whole times": functools.partial(_fleets, _TABLE),
    "fleets with real times": functools.partial(_fleets, _TABLE / 2),
    "projects": _projects,
    "schedules": functools.partial(_schedules, False),
    "schedules with reals": functools.partial(_schedules, True),
}
