"""A checkpoint never answers for other data, wherever a function keeps them, and still resumes its own run."""

import collections
import dataclasses
import functools
import json
import subprocess
import sys
import types

import numba
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import metanneal as ma
from metanneal.engine.checkpoint.file import checksum_of
from metanneal.errors import InputError
from metanneal.parts import Cost

SPACE = ma.use("discrete.bits", size=6)
# Neither the start nor the best state reads the last price.
OLD, NEW = [1.0, 2, 3, 4, 5, 6], [1.0, 2, 3, 4, 5, -60]


def anneal(cost, path, **more):
    problem = ma.Problem(space=SPACE, moves="discrete.flip", cost=cost, start=np.zeros(6, int))
    return ma.anneal(problem, 300, seed=0, checkpoint=path, **more)


def total(state, prices):
    return float(np.dot(prices, state))


def in_a_global(prices):
    namespace = {"PRICES": np.array(prices), "total": total}
    exec("def helper(state): return total(state, PRICES)\ndef cost(state): return helper(state)", namespace)
    return namespace["cost"]


def in_a_module(prices):
    module = types.ModuleType("settings")
    module.prices = prices
    return lambda state: total(state, module.prices)


@dataclasses.dataclass(slots=True)
class Shop:
    prices: list
    result: object = None

    @property
    def listed(self):
        return self.prices

    def cost(self, state):
        return total(state, self.listed)

    __call__ = cost


def in_a_part(prices):
    class Priced(Cost):
        def kernel(self, setup):
            return types.SimpleNamespace(evaluate=lambda state: total(state, prices))

    return Priced()


def through(convert, read=lambda data: data):
    def build(prices):
        data = convert(prices)
        return lambda state: total(state, read(data))

    return build


def jitted(prices):
    array = np.array(prices)
    inner = numba.njit(lambda state: (array * state).sum())
    return lambda state: inner(state)


PLACES = {
    "closure": through(np.array),
    "global of a helper": in_a_global,
    "module": in_a_module,
    "default": lambda prices: lambda state, prices=prices: total(state, prices),
    "literal": lambda prices: eval(f"lambda state: float(state @ {prices})"),
    "partial": lambda prices: functools.partial(total, prices=collections.deque(prices)),
    "bound method": lambda prices: Shop(prices).cost,
    "callable object": Shop,
    "array's method": lambda prices: np.array(prices).dot,
    "part": in_a_part,
    "jitted": jitted,
    "decorated": through(lambda prices: functools.cache(lambda: prices), lambda data: data()),
    "dict": through(lambda prices: {"prices": prices}, lambda data: data["prices"]),
    "frame": through(lambda prices: pd.DataFrame({"price": prices}), lambda data: data["price"].values),
    "sparse": through(lambda prices: scipy.sparse.csr_array([prices]), lambda data: data.toarray()[0]),
    "mask": through(lambda prices: np.ma.array(OLD, mask=np.less(prices, 0)), lambda data: data.filled(-60)),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("stop", [100, 300], ids=["stopped", "finished"])
def test_other_data_are_refused_and_the_same_resume(place, stop, tmp_path):
    build, path = PLACES[place], tmp_path / "run"
    anneal(build(OLD), path, callback=lambda event: event.step >= stop)
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"differs in: (?!what its states cost)"):
        anneal(build(NEW), path)
    assert path.read_bytes() == before
    resumed = anneal(build(OLD), path)
    assert (resumed.resumed_at, resumed.cost) == (stop, 0)


def test_what_the_run_changes_is_not_data(tmp_path):
    kept, cache, noise = {"calls": 0, "prices": OLD}, {}, np.random.default_rng()

    def cost(state):
        kept["calls"] += 1
        return cache.setdefault(state.tobytes(), total(state, kept["prices"])) + noise.random()

    anneal(cost, tmp_path / "run", callback=lambda event: event.step >= 100)
    assert [anneal(cost, tmp_path / "run").resumed_at for _ in range(2)] == [100, 300]
    kept["prices"] = NEW
    with pytest.raises(InputError, match=r"differs in: kept\['prices'\] in cost"):
        anneal(cost, tmp_path / "run")


def test_an_object_may_keep_its_result(tmp_path):
    shop = Shop(OLD)
    shop.result = anneal(shop.cost, tmp_path / "run")
    assert anneal(shop.cost, tmp_path / "run").resumed_at == 300


def test_a_file_that_the_cost_reads_is_noticed_by_the_states_costs(tmp_path):
    source = tmp_path / "price"
    source.write_text("-1")
    anneal(cost := lambda state: float(source.read_text()) * state.sum(), tmp_path / "run")
    source.write_text("1")
    with pytest.raises(InputError, match="differs in: what its states cost"):
        anneal(cost, tmp_path / "run")


def test_a_checkpoint_without_these_digests_is_checked_by_its_random_start(tmp_path):
    def run(prices):
        problem = ma.Problem(space=ma.use("discrete.bits", size=20), cost=lambda state: state @ prices)
        return ma.anneal(problem, 2000, seed=0, checkpoint=tmp_path / "run.npz")

    assert run(np.repeat([-1, 1], 10)).cost == -10
    with np.load(tmp_path / "run.npz") as stored:
        arrays = {name: stored[name] for name in stored if name != "seal"}
    header = {key: each for key, each in json.loads(arrays["header"].tobytes()).items() if key != "user_data"}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(tmp_path / "run.npz", **arrays, seal=checksum_of(arrays))
    with pytest.raises(InputError, match="differs in: what its states cost"):
        run(np.repeat([-1, -9], 10))
    assert run(np.repeat([-1, 1], 10)).resumed_at == 2000


def test_digests_are_the_same_in_every_process():
    program = """
import datetime, enum, logging, re, threading
import networkx as nx, numpy as np
from metanneal.digests import UserCode
class Job:
    def __init__(self, name): self.name, self.after = name, set()
Shift = enum.Enum("Shift", "early late")
jobs = {Job(name) for name in "abcdef"}
for job in jobs: job.after |= jobs
DATA = [jobs, set("abcdef"), Shift.late, datetime.date(2020, 1, 1), nx.path_graph("abc"), re.compile("a"), object()]
DATA += [logging.getLogger("a"), threading.Lock(), np.zeros(2, "M8[s]"), np.sum, print, 10**5000]
print(sorted(UserCode(lambda state: state in {"a", "b", "c"} and DATA[0].name.after).digests.items()))
"""
    first, second = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(2))
    assert first == second
    assert b"DATA[].name in <lambda>" in first


def test_workers_that_have_other_globals_end_the_run(tmp_path):
    (tmp_path / "pricing.py").write_text(
        "PRICE = 1\ndef cost(state):\n    return PRICE * (state.sum() + 1)\n"
    )
    program = """
import metanneal as ma, pricing
problem = ma.Problem(space=ma.use("discrete.bits", size=4), cost=pricing.cost)
for pricing.PRICE in (1, -1):
    print(ma.anneal(problem, 200, chains=2, n_jobs=2, seed=0).cost)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "1.0\n"
    assert "another value in a worker process" in done.stderr
