"""Compiled code means what the user wrote, and numba's hazards are named or avoided."""

import collections
import functools
import importlib.util
import os
import subprocess
import sys
import types

import numba
import numpy as np
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal.parts import compiled

BITS = ma.use("discrete.bits", size=8)
GOAL, PRICES = 3, np.ones(8)


def anneal(cost, **settings):
    return ma.anneal(ma.Problem(space=BITS, moves="discrete.flip", cost=cost), 2000, seed=0, **settings)


def test_a_helper_casts_its_arguments_as_declared():
    cube = numba.njit("f8(f8)")(lambda x: x * x * x)
    wraps = numba.njit("i1(i8)")(lambda x: x)
    assert compiled(lambda n: (cube(n), wraps(n)))(3_000_000) == (2.7e19, np.int64(3_000_000).astype(np.int8))


@pytest.mark.parametrize(
    "wrap", [numba.cfunc("f8(f8)"), numba.vectorize(["f8(f8)"])], ids=["cfunc", "vectorize"]
)
def test_a_redefined_helper_of_any_kind_is_used(wrap):
    helper = wrap(lambda x: 2 * x)
    caller = compiled(lambda x: helper(x))
    assert caller(1.0) == 2
    helper = wrap(lambda x: 3 * x)
    assert caller(1.0) == 3


def test_named_tuples_fortran_arrays_and_none_reach_a_compiled_cost():
    table = np.asfortranarray(np.arange(16.0).reshape(2, 8) - 11)
    data = collections.namedtuple("Data", "table offset")(table, 0.5)

    @numba.njit
    def cost(state, data, mask=None):
        total = data.offset
        for index in range(8):
            total += data.table[1, index] * state[index]
        return total

    result = anneal(functools.partial(cost, data=data))
    assert (result.compiled, result.cost) == (True, 0.5 - 3 - 2 - 1)
    declared = numba.njit("f8(i8[::1], f8[::1, :])")(lambda state, table: table[1, 0] * state[0])
    assert anneal(functools.partial(declared, table=table)).cost == -3


def test_a_rebound_global_is_refused_until_it_is_restored(monkeypatch):
    gap = numba.njit(lambda total: abs(total - GOAL))
    cost = numba.njit(lambda state: float(gap(state.sum())) + PRICES[0] * state[0])
    assert anneal(cost).state.sum() == 3
    monkeypatch.setitem(globals(), "GOAL", 5)
    with pytest.raises(InputError, match=r"GOAL has changed .* functools.partial"):
        anneal(cost)
    monkeypatch.undo()
    monkeypatch.setitem(globals(), "PRICES", np.ones(8))
    assert anneal(cost).state.sum() == 3
    monkeypatch.setitem(globals(), "PRICES", np.arange(8.0))
    with pytest.raises(InputError, match="PRICES has changed"):
        anneal(cost)


def test_a_variable_that_changed_before_the_first_run_is_refused_too():
    goal = 3
    cost = numba.njit(lambda state: float(abs(state.sum() - goal)))
    cost(np.zeros(8, np.int64))
    goal = 5
    with pytest.raises(InputError, match="goal has changed"):
        anneal(cost)


@pytest.mark.parametrize("way", ["itself", "declared", "helper", "module", "python", "checked"])
def test_an_array_edited_in_place_gives_the_new_optimum(way):
    prices, module = np.arange(8.0) - 2, types.ModuleType("helpers")
    total = module.total = numba.njit("f8(i8[::1])" if way == "declared" else None)(
        lambda state: (prices * state).sum()
    )
    cost = {
        "helper": numba.njit(lambda state: total(state)),
        "module": numba.njit(lambda state: module.total(state)),
        "python": lambda state: total(state),
    }.get(way, total)
    cost(np.zeros(8, np.int64))
    for _ in range(2):
        prices -= 1
        assert anneal(cost, check=way == "checked").cost == prices[prices < 0].sum()


def test_a_changed_setting_of_a_module_gives_the_new_optimum():
    settings = types.ModuleType("settings")
    settings.goal = 3
    cost = numba.njit(lambda state: float(abs(state.sum() - settings.goal)))
    cost(np.zeros(8, np.int64))
    settings.goal = 5
    assert anneal(cost).state.sum() == 5


@pytest.mark.parametrize("wrap", [numba.vectorize(["f8(i8)"]), numba.extending.register_jitable])
def test_what_cannot_be_compiled_again_is_refused(wrap):
    prices = np.array([1.0, -1])
    price = wrap(lambda bit: prices[bit])
    cost = numba.njit(lambda state: price(state[0]))
    assert anneal(cost).cost == -1
    prices *= 2
    with pytest.raises(InputError, match=r"prices .*has changed"):
        anneal(cost)


def test_code_from_numbas_own_cache_does_not_keep_old_data(tmp_path):
    (tmp_path / "pricing.py").write_text(
        "import numba\n@numba.njit(cache=True)\ndef cost(state):\n    return float(PRICE * state.sum())\n"
    )

    def load(price):
        spec = importlib.util.spec_from_file_location("pricing", tmp_path / "pricing.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        module.PRICE = price
        return module.cost

    load(-1)(np.zeros(8, np.int64))
    assert anneal(load(-2)).cost == -16
    already_loaded = load(-3)
    assert already_loaded(np.ones(8, np.int64)) == -8
    assert anneal(already_loaded).cost == -24


def test_check_catches_a_helper_that_reads_past_its_array():
    following = numba.njit(lambda state, index: state[index + 1])
    cost = numba.njit(lambda state: float(following(state, 6) + following(state, 7)))
    with pytest.raises(IndexError):
        anneal(cost, check=True)


def test_a_parallel_cost_on_threads_does_not_abort():
    program = """
import numba, metanneal as ma
@numba.njit(parallel=True)
def cost(state):
    total = 0.0
    for index in numba.prange(len(state)):
        total -= state[index]
    return total
problem = ma.Problem(space=ma.use("discrete.bits", size=8), moves="discrete.flip", cost=cost)
print(ma.anneal(problem, 5000, chains=2, n_jobs=2, seed=0).cost)
"""
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue", "NUMBA_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "-8.0\n"


@pytest.mark.parametrize("way", ["method", "argument", "made inside"])
def test_a_jitclass_sees_an_edited_global_and_refuses_a_rebound_one(way, monkeypatch):
    monkeypatch.setitem(globals(), "PRICES", np.ones(8))

    @numba.experimental.jitclass([("offset", numba.float64)])
    class Bill:
        def __init__(self):
            self.offset = 0.5

        def total(self, state):
            return self.offset + self.first(state)

        def first(self, state):
            return PRICES[0] * (1.0 - 2 * state[0])

    cost = {
        "method": lambda: Bill().total,
        "argument": lambda: functools.partial(numba.njit(lambda bill, state: bill.total(state)), Bill()),
        "made inside": lambda: numba.njit(lambda state: Bill().total(state)),
    }[way]()
    assert cost(np.ones(8, np.int8)) == -0.5
    for price in (2, 3):
        PRICES[0] = price
        assert anneal(cost).cost == 0.5 - price
    monkeypatch.setitem(globals(), "PRICES", np.zeros(8))
    with pytest.raises(InputError, match="PRICES has changed"):
        anneal(cost)
