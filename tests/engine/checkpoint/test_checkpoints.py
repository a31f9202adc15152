import errno
import functools
import json
import os
import pickle
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_problems import PROBLEMS, bits, cut, graph, start_of_run, tour, weights, words

import metanneal as ma
from metanneal.engine.chains import snapshot
from metanneal.engine.checkpoint import manager
from metanneal.errors import MetannealWarning
from metanneal.parts import Cost
from metanneal_graphs import max_cut

PROGRAM = """
import pickle, sys
import numpy as np
import metanneal as ma

def cost(state):
    return float(np.abs(np.diff(state)) @ np.arange(39))

path, stop = sys.argv[1], int(sys.argv[2])
problem = ma.Problem(space=ma.use("discrete.permutation", size=40), cost=cost)
watch = lambda event: print(event.step, flush=True) or event.step >= stop
result = ma.anneal(problem, 30_000, chains=2, seed=3, checkpoint=path, checkpoint_seconds=0, callback=watch)
open(path + ".result", "wb").write(pickle.dumps(result))
"""


def start(path, stop=10**9):
    return subprocess.Popen([sys.executable, "-c", PROGRAM, str(path), str(stop)], stdout=subprocess.PIPE)


def finish(path, stop=10**9):
    with start(path, stop) as process:
        first_step = int(process.communicate()[0].split()[0])
    return first_step, pickle.loads(Path(f"{path}.result").read_bytes())


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return finish(tmp_path_factory.mktemp("whole") / "run")[1]


def test_stopped_twice_and_resumed_in_fresh_processes(unbroken, assert_same_run, tmp_path):
    assert finish(tmp_path / "run", 6000)[1].steps == 6000
    assert finish(tmp_path / "run", 15_000)[0] == 6300
    first_step, result = finish(tmp_path / "run")
    assert first_step == 15_300
    assert_same_run(result, unbroken)


def test_killed_at_random_moments(unbroken, assert_same_run, tmp_path):
    for pause in np.random.default_rng(0).uniform(0, 0.01, 6):
        with start(tmp_path / "run") as process:
            for _ in range(12):
                process.stdout.readline()
            time.sleep(pause)
            process.kill()
    first_step, result = finish(tmp_path / "run")
    assert first_step > 6000
    assert sorted(os.listdir(tmp_path)) == ["run", "run.result"]
    assert_same_run(result, unbroken)


def test_a_second_process_is_refused_a_checkpoint_in_use(tmp_path):
    holder = "import sys, metanneal as ma; from metanneal.checkpoint_file import claimed\n"
    holder += "with claimed(sys.argv[1]): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder, tmp_path / "run"], **pipes) as process:
        process.stdout.readline()
        with pytest.raises(ma.MetannealError, match="in use by another run"):
            ma.anneal(bits(), 200, checkpoint=tmp_path / "run")
        process.kill()
    assert ma.anneal(bits(), 200, checkpoint=tmp_path / "run").steps == 200


def test_a_second_thread_is_refused_and_the_first_run_goes_on(assert_same_run, tmp_path):
    def second_run(event):
        with ThreadPoolExecutor() as pool, pytest.raises(ma.MetannealError, match="in use by another run"):
            pool.submit(ma.anneal, bits(), 20, checkpoint=tmp_path / "." / "run").result()

    first = ma.anneal(bits(), 20, seed=0, checkpoint=tmp_path / "run", callback=second_run)
    assert_same_run(ma.anneal(bits(), 20, checkpoint=tmp_path / "run"), first)


@pytest.mark.parametrize("build", PROBLEMS)
@pytest.mark.parametrize("more", [{}, {"chains": 3, "tempering": True}])
def test_resuming_gives_the_unbroken_run(build, more, assert_same_run, tmp_path):
    whole, path = ma.anneal(build(), 1500, seed=5, **more), tmp_path / "run"
    assert (
        ma.anneal(
            build(), 1500, seed=5, checkpoint=path, callback=lambda event: event.step > 700, **more
        ).steps
        < 800
    )
    resumed = ma.anneal(build(), 1500, checkpoint=path, **more)
    assert_same_run(resumed, whole)
    assert 700 < resumed.resumed_at < 800
    assert "checkpoint held this run, at step 7" in resumed.summary()
    np.testing.assert_array_equal(resumed.swap_rates, whole.swap_rates)
    assert_same_run(ma.anneal(build(), 1500, checkpoint=path, callback=lambda event: 1 / 0, **more), whole)


def test_an_interrupted_run_resumes(assert_same_run, tmp_path):
    calls = []

    def cost(state):
        calls.append(None)
        if len(calls) == 9000:
            raise KeyboardInterrupt
        return state @ np.arange(20)

    problem = ma.Problem(space=ma.use("discrete.permutation", size=20), cost=cost)
    with pytest.raises(KeyboardInterrupt):
        ma.anneal(problem, 10_000, seed=0, checkpoint=tmp_path / "run")
    assert_same_run(
        ma.anneal(problem, 10_000, checkpoint=tmp_path / "run"), ma.anneal(problem, 10_000, seed=0)
    )


def test_time_is_a_total_across_resumptions(queens, tmp_path):
    first = ma.anneal(queens(), seconds=0.2, checkpoint=tmp_path / "run")
    assert ma.anneal(queens(), seconds=0.2, checkpoint=tmp_path / "run").steps == first.steps


@pytest.fixture
def become(monkeypatch):
    """Makes this code pass for another release, or this processor for another, with other digests."""

    def change(*digests, **origin):
        origin_of, identity_of = manager.origin_of, manager.identity_of
        monkeypatch.setattr(manager, "origin_of", lambda chain: origin_of(chain) | origin)
        monkeypatch.setattr(
            manager, "identity_of", lambda chain: identity_of(chain) | dict.fromkeys(digests, "")
        )

    return change


@pytest.mark.parametrize("origin", [{"releases": {"metanneal": "99"}}, {"arithmetic": "another"}])
def test_where_digests_cannot_tell_other_data_is_noticed_by_its_cost(become, tmp_path, origin):
    path = tmp_path / "run"
    start_of_run(cut, path)
    before = path.read_bytes()
    become("space", **origin)
    for other in (graph() * 2, graph()[1:, 1:]):
        with pytest.raises(ma.MetannealError, match="differs in: space"):
            ma.anneal(max_cut(other), 120, checkpoint=path)
    with pytest.raises(ma.MetannealError, match="differs in: steps"):
        ma.anneal(cut(), 121, checkpoint=path)
    assert path.read_bytes() == before
    with pytest.warns(MetannealWarning, match="not changed its space"):
        assert ma.anneal(cut(), 120, checkpoint=path).resumed_at == 60


def test_another_processor_alone_changes_nothing(become, assert_same_run, tmp_path):
    start_of_run(cut, tmp_path / "run")
    become(arithmetic="another")
    assert_same_run(ma.anneal(cut(), 120, checkpoint=tmp_path / "run"), ma.anneal(cut(), 120, seed=5))


def test_a_later_default_budget_does_not_replace_the_stored_one(monkeypatch, tmp_path):
    whole = ma.anneal(cut(), checkpoint=tmp_path / "run", callback=lambda event: True)
    budget = ma.anneal(cut()).steps
    monkeypatch.setattr(type(cut().costs[0][0]), "default_steps", lambda cost, space: 10)
    assert whole.steps < budget == ma.anneal(cut(), checkpoint=tmp_path / "run").steps


def test_a_kernel_that_was_edited_goes_on_from_the_states(tmp_path):
    def problem(room):
        class Ones(Cost):
            __module__ = "metanneal_discrete"  # A plugin's code is not part of a run's identity.

            def kernel(self, setup):
                return SimpleNamespace(evaluate=np.sum, scratch=np.zeros(room), state=setup.state)

        return ma.Problem(space=ma.use("discrete.bits", size=50), cost=Ones())

    stopped = start_of_run(lambda: problem(1), tmp_path / "run")
    with pytest.warns(MetannealWarning, match="goes on from its states"):
        result = ma.anneal(problem(2), 120, checkpoint=tmp_path / "run")
    assert (result.resumed_at, result.steps) == (60, 120)
    assert result.cost == result.state.sum() <= stopped.cost


def test_data_frames_and_graphs_are_known_by_their_content(tmp_path):
    def cost(frame, graph, state):
        return frame["price"] @ state + len(graph.edges) + graph.degree[0]

    def problem(*data):
        return ma.Problem(space=ma.use("discrete.bits", size=3), cost=functools.partial(cost, *data))

    frame, path = pd.DataFrame({"price": [1, -2, 3]}), nx.path_graph(3)
    for resumed_at in (None, 5):
        assert ma.anneal(problem(frame, path), 5, checkpoint=tmp_path / "run").resumed_at == resumed_at
    for other in (problem(frame + 1, path), problem(frame, nx.cycle_graph(3))):
        with pytest.raises(ma.MetannealError, match="differs in: cost"):
            ma.anneal(other, 5, checkpoint=tmp_path / "run")


def test_a_checkpoint_and_other_processes_share_one_twin(monkeypatch, tmp_path):
    twins, build = [], snapshot.Chain
    monkeypatch.setattr(snapshot, "Chain", lambda *given: twins.append(None) or build(*given))
    ma.anneal(words(), 10, chains=2, n_jobs=2, checkpoint=tmp_path / "run")
    assert len(twins) == 1


@pytest.mark.parametrize(
    ("size", "more", "differing"),
    [
        (13, {}, "space"),
        (12, {"steps": 600}, "steps"),
        (12, {"seed": 2}, "seed"),
        (12, {"chains": 2}, "chains"),
        (12, {"schedule": "linear"}, "schedule"),
        (12, {"acceptance": "barker"}, "acceptance"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_left(queens, tmp_path, size, more, differing):
    path = tmp_path / "run"
    ma.anneal(queens(), 500, seed=1, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ma.MetannealError, match=f"differs in: {differing}"):
        ma.anneal(queens(size), **{"steps": 500, **more}, checkpoint=path)
    assert path.read_bytes() == before


def test_other_data_is_noticed(tmp_path):
    def problem(y):
        return ma.Problem(space=ma.use("synaptic.weights", X=np.eye(4), y=y), cost=weights().cost)

    ma.anneal(problem([0, 0, 1, 1]), 10, checkpoint=tmp_path / "run")
    with pytest.raises(ma.MetannealError, match="differs in: space"):
        ma.anneal(problem([0, 1, 1, 1]), 10, checkpoint=tmp_path / "run")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "run"
    return path, ma.anneal(bits(), 200, checkpoint=path), path.read_bytes()


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_damaged_checkpoint_is_refused_or_harmless(saved, assert_same_run, share, is_cut):
    path, result, content = saved
    at = int(share * len(content))
    damaged = content[:at] if is_cut else content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :]
    path.write_bytes(damaged)
    try:
        assert_same_run(ma.anneal(bits(), 200, checkpoint=path), result)
    except ma.MetannealError as error:
        assert "damaged" in str(error)  # noqa: PT017
    assert path.read_bytes() == damaged


def test_an_array_that_was_edited_is_refused(tmp_path):
    start_of_run(tour, tmp_path / "run.npz")
    with np.load(tmp_path / "run.npz") as stored:
        arrays = dict(stored)
    arrays["0/state"][0] = 2**40
    np.savez(tmp_path / "run.npz", **arrays)
    with pytest.raises(ma.MetannealError, match=r"damaged.*changed after it was written"):
        ma.anneal(tour(), 120, checkpoint=tmp_path / "run.npz")


def test_a_newer_checkpoint_is_refused_whatever_else_it_holds(tmp_path):
    header = json.dumps({"format": "metanneal checkpoint", "version": 99})
    np.savez(tmp_path / "run.npz", header=np.frombuffer(header.encode(), np.uint8))
    with zipfile.ZipFile(tmp_path / "run.npz", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("chains.parquet", bytes(10**6))
    with pytest.raises(ma.MetannealError, match=r"newer metanneal, in format 99.*Upgrade"):
        ma.anneal(bits(), checkpoint=tmp_path / "run.npz")


def test_a_place_that_cannot_be_written_is_refused_at_once(queens, tmp_path):
    with pytest.raises(ma.MetannealError, match="Could not write"):
        ma.anneal(queens(), 10**12, checkpoint=tmp_path / "absent" / "run")


def test_a_full_disk_keeps_the_last_checkpoint_and_the_run(queens, assert_same_run, tmp_path, monkeypatch):
    def no_room(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(event):
        if event.step == 200:
            monkeypatch.setattr(os, "fsync", no_room)

    with pytest.warns(MetannealWarning, match="No space left") as warned:
        result = ma.anneal(
            queens(), 300, seed=0, checkpoint=tmp_path / "run", checkpoint_seconds=0, callback=fill_the_disk
        )
    monkeypatch.undo()
    assert (len(warned), os.listdir(tmp_path)) == (1, ["run"])
    steps = []
    assert_same_run(
        result,
        ma.anneal(
            queens(), 300, checkpoint=tmp_path / "run", callback=lambda event: steps.append(event.step)
        ),
    )
    assert steps[0] == 200
