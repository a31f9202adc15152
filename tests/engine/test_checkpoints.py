import errno
import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanneal as ma
from metanneal.errors import MetannealWarning

STORED = Path(__file__).parent / "checkpoints"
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


def weights():
    X = np.random.default_rng(0).integers(0, 9, (40, 3))
    space = ma.use("synaptic.weights", X=X, y=X[:, 0] > X[:, 1], hidden_layer_sizes=3, scaling="none")
    return ma.Problem(space=space, cost={"synaptic.margin": 1, "synaptic.weight_norm": 0.1})


def hidden_layer():
    X = np.random.default_rng(0).integers(0, 9, (40, 3))
    space = ma.use("constructive.hidden_layer", X=X, y=X[:, 0] * X[:, 1] > 12)
    return ma.Problem(space=space, cost="constructive.errors_and_units")


def bits():
    prices = np.arange(12) * 7 % 11 - 5
    constraints = {"few": lambda state: state.sum() - 3}
    return ma.Problem(
        space=ma.use("discrete.bits", size=12), cost=lambda state: state @ prices, constraints=constraints
    )


def words():
    return ma.Problem(
        start="annealing",
        moves=[lambda word, rng: "".join(rng.permutation(list(word)))],
        cost=lambda word: word.find("g"),
    )


@pytest.mark.parametrize("build", [weights, hidden_layer, bits, words])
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


@pytest.mark.parametrize("name", ["bits", "words", "weights"])
def test_a_checkpoint_of_format_1_still_resumes(name, tmp_path):
    expected = json.loads((STORED / "results-1.json").read_text())[name]
    path = shutil.copy(STORED / f"{name}-1.npz", tmp_path)
    steps = []
    result = ma.anneal(
        globals()[name](),
        1000,
        chains=2,
        tempering=True,
        checkpoint=path,
        callback=lambda event: steps.append(event.step),
    )
    assert (steps[0] > 500, result.steps) == (True, 1000)
    for chain, costs in zip(result.chains, expected["trace before"], strict=True):
        assert chain.trace.cost[: len(costs)].tolist() == costs
    # Float32 sums differ between processors, and then the chains part ways.
    assert (
        result.cost <= expected["best before"] * 1.001
        if name == "weights"
        else result.cost == expected["cost"]
    )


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


def test_a_newer_checkpoint_is_refused(tmp_path):
    header = json.dumps({"format": "metanneal checkpoint", "version": 99})
    np.savez(tmp_path / "run.npz", header=np.frombuffer(header.encode(), np.uint8))
    with pytest.raises(ma.MetannealError, match="newer metanneal"):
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
