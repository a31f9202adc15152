import json
import os
import signal
import subprocess
import sys
import threading
import traceback

import joblib
import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier

import metanneal as ma
from metanneal.parts import Move


def objects():
    def shuffle_two(state, rng):
        first, second = rng.integers(0, len(state), 2, dtype=np.int32)
        state[first], state[second] = state[second], state[first]

    class Rotate(Move):
        def kernel(self, setup):
            return Rotation()

    class Rotation:
        def __init__(self):
            self.turn = 0

        def propose(self, state, now, rng):
            self.turn = (self.turn + 1) % len(state)
            return state[self.turn :] + state[: self.turn]

    def cost(state):
        return sum(
            abs(one - other) * at for at, (one, other) in enumerate(zip(state, state[2:], strict=False))
        )

    return ma.Problem(start=list(range(25)), moves=[shuffle_two, Rotate()], cost=cost)


@pytest.mark.parametrize("more", [{}, {"target": 4}, {"patience": 500}, {"tempering": True}])
def test_threads_give_the_answer_of_one_core(queens, assert_same_run, more):
    one, two = (ma.anneal(queens(60), 30_000, chains=3, n_jobs=jobs, seed=0, **more) for jobs in (1, 2))
    assert_same_run(one, two)
    assert one.cost == min(chain.cost for chain in one.chains)


@pytest.mark.parametrize("more", [{}, {"tempering": True, "steps": 300}])
def test_processes_give_the_answer_of_one_core(assert_same_run, more):
    one, two = (
        ma.anneal(objects(), **{"steps": 8000, **more}, chains=3, n_jobs=jobs, seed=0) for jobs in (1, 2)
    )
    assert_same_run(one, two)


def test_compiled_chains_take_their_number_of_threads_from_joblibs_configuration(queens):
    before, during = threading.active_count(), []
    with joblib.parallel_config(n_jobs=2):
        ma.anneal(queens(), 1000, chains=2, callback=lambda event: during.append(threading.active_count()))
    assert max(during) > before


def test_python_chains_run_in_other_processes():
    here = os.getpid()
    problem = ma.Problem(start=0, moves=[lambda state, rng: os.getpid()], cost=lambda pid: pid in (0, here))
    assert ma.anneal(problem, 10, chains=2, n_jobs=2).state not in (0, here)


def test_one_chain_at_the_target_stops_the_others(queens):
    result = ma.anneal(
        queens(100), 10**9, schedule=ma.use("constant", temperature=0.15), chains=4, target=0, seed=0
    )
    assert result.cost == 0
    assert {chain.stop_reason for chain in result.chains} == {"target"}
    assert any(chain.cost > 0 for chain in result.chains)


def test_a_callback_sees_every_chain_and_stops_them_all(queens):
    seen = set()

    def watch(event):
        seen.add(event.chain)
        return event.chain == 1 and event.step >= 5000

    result = ma.anneal(queens(), 10_000, chains=3, n_jobs=2, callback=watch)
    assert seen == {0, 1, 2}
    assert (result.stop_reason, [chain.steps for chain in result.chains]) == ("callback", [5000] * 3)


def test_an_exception_in_a_worker_arrives_with_its_traceback_and_the_best_state():
    def fragile(x):
        if x <= -40:
            raise ArithmeticError("too far")
        return x

    problem = ma.Problem(start=0, moves=[lambda x, rng: x - 1], cost=fragile)
    with pytest.raises(ArithmeticError, match="too far") as caught:
        ma.anneal(problem, 1000, chains=2, n_jobs=2)
    assert "in fragile" in "".join(traceback.format_exception(caught.value))
    assert (caught.value.result.state, caught.value.result.cost) == (-39, -39)


def test_a_worker_of_another_release_is_refused(monkeypatch):
    monkeypatch.setattr("metanneal.engine.chains.remote.releases_of", lambda chain: {"metanneal": "0.0"})
    with pytest.raises(ma.MetannealError, match=r"A worker has metanneal .* began under metanneal 0\.0"):
        ma.anneal(objects(), 10, chains=2, n_jobs=2)


def test_a_problem_that_does_not_pickle_is_refused():
    lock = threading.Lock()
    problem = ma.Problem(start=0, moves=[lambda x, rng: x], cost=lambda x: lock.locked())
    with pytest.raises(ma.MetannealError, match="n_jobs=1"):
        ma.anneal(problem, 10, chains=2, n_jobs=2)


@pytest.fixture
def _ctrl_c():
    """A shell starts its background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("_ctrl_c")
@pytest.mark.parametrize("chains", [1, 3])
def test_ctrl_c_ends_a_compiled_run_with_the_best_so_far(queens, chains):
    ma.anneal(queens(), 10)
    threads = threading.active_count()
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt) as caught:
        ma.anneal(queens(), 10**12, chains=chains, n_jobs=2)
    timer.join()
    best = caught.value.result
    assert (best.stop_reason, len(best.chains)) == ("interrupted", chains)
    assert best.cost == ma.anneal(queens(), 0, start=best.state).cost
    assert threading.active_count() <= threads


def test_tempering_needs_a_range_of_temperatures(queens):
    with pytest.raises(ma.MetannealError, match="a schedule that cools"):
        ma.anneal(queens(), 1000, tempering=True, schedule=ma.use("constant", temperature=1))


def test_tempering_with_a_time_budget(queens):
    result = ma.anneal(queens(8), seconds=0.5, tempering=True)
    assert (result.cost, result.stop_reason, len(result.ladder), len(result.swap_rates)) == (
        0,
        "seconds",
        8,
        7,
    )


@pytest.fixture(scope="module")
def with_two_workers():
    """Returns a client, after replacing dead workers. Dask's own nanny gives up on one that dies as it starts."""
    distributed, workers = pytest.importorskip("distributed"), []
    settings = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}

        def replace_dead():
            while sum(worker.poll() is None for worker in workers) < 2:
                workers.append(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
            client.wait_for_workers(2, timeout=120)
            return client

        yield replace_dead
        for worker in workers:
            worker.kill()
            worker.wait()


@pytest.fixture
def client(with_two_workers):
    return with_two_workers()


def test_on_dask_chains_and_folds_give_the_same_answers(client, assert_same_run, cli):
    with joblib.parallel_config(backend="dask"):
        there = ma.anneal(objects(), 6000, chains=3, seed=0)
    assert_same_run(there, ma.anneal(objects(), 6000, chains=3, seed=0))
    command = "compare", "iris", "--models", "tree,linear_model", "--json"
    with distributed_tasks(client) as tasks:
        remote = cli(*command, "--scheduler", client.scheduler.address)
    assert len(tasks.data) >= 10
    assert fold_scores(remote) == fold_scores(cli(*command, "--jobs", 1))


def test_a_problem_reaches_each_worker_once(client, tmp_path):
    arrivals = tmp_path / "arrivals"

    def arrive():
        with arrivals.open("a") as log:
            print(os.getpid(), file=log)
        return abs

    class Traveller:
        def __call__(self, x):
            return abs(x)

        def __reduce__(self):
            return arrive, ()

    problem = ma.Problem(start=5.0, moves=[lambda x, rng: x + rng.normal()], cost=Traveller())
    with joblib.parallel_config(backend="dask"):
        ma.anneal(problem, 2000, chains=4, callback=lambda event: event.step >= 400)
    workers = arrivals.read_text().split()
    assert 1 <= len(workers) == len(set(workers))


def test_a_killed_worker_changes_nothing(client, queens, assert_same_run):
    victims = list(client.run(os.getpid).values())[:1]

    def kill_one_soon(event):
        if victims:
            threading.Timer(0.005, os.kill, [victims.pop(), signal.SIGKILL]).start()

    with joblib.parallel_config(backend="dask"):
        there = ma.anneal(queens(60), 300_000, chains=2, seed=0, callback=kill_one_soon)
    assert not victims
    assert_same_run(there, ma.anneal(queens(60), 300_000, chains=2, seed=0))


@pytest.mark.parametrize("fatal_call", [0, 3], ids=["first", "last"])
def test_a_worker_may_die_in_any_fold_or_round(
    client, with_two_workers, fatal_call, tmp_path, assert_same_run
):
    home = os.getpid()

    def count_and_die(name, fatal):
        with open(tmp_path / name, "ab", buffering=0) as calls:
            if os.getpid() != home and calls.write(b".") and calls.tell() == fatal + 1:
                os._exit(1)

    class Fatal(DummyClassifier):
        def fit(self, X, y):
            count_and_die("fits", fatal_call)
            return super().fit(X, y)

    def cost(state):
        count_and_die("costs", fatal_call * 130)
        return float(np.arange(500) @ state)

    problem = ma.Problem(space=ma.use("discrete.bits", size=500), cost=cost)
    with joblib.parallel_config(backend="dask"):
        folds = ma.compare(*load_iris(return_X_y=True), models={"fatal": Fatal()}, cv=4).best.fold_scores
        with_two_workers()
        there = ma.anneal(problem, 200, chains=2, seed=0)
    assert folds == ma.compare(*load_iris(return_X_y=True), models=[DummyClassifier()], cv=4).best.fold_scores
    assert_same_run(there, ma.anneal(problem, 200, chains=2, seed=0))
    assert ((tmp_path / "fits").stat().st_size > 4, (tmp_path / "costs").stat().st_size > 400) == (True, True)


def test_folds_run_under_a_backend_that_cannot_stream_its_results():
    table = load_iris(return_X_y=True)
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        there = ma.compare(*table, models=["linear_model"])
    assert there.best.fold_scores == ma.compare(*table, models=["linear_model"]).best.fold_scores


def distributed_tasks(client):
    from distributed import get_task_stream

    return get_task_stream(client)


def fold_scores(run):

    return [model["fold_scores"] for model in json.loads(run.out)["models"]]
