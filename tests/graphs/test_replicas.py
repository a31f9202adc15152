import itertools
import os
import subprocess
import sys

import attrs
import networkx as nx
import numpy as np
import pytest
import scipy.stats

import metanneal as ma
from metanneal.compiler import entry
from metanneal.errors import MetannealWarning
from metanneal_graphs import max_cut, qubo

STATES = np.array(list(itertools.product([0, 1], repeat=4)))
KITE = np.array([[0, 1, 1, 1], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]], float)
WEIGHTS = {
    "counted": (KITE, np.int8),
    "int8": (KITE * [[1], [-2], [2], [0]] * 0.3, np.int8),
    "int16": (KITE * [[301], [-170], [250], [0]], np.int16),
    "float32": (KITE * np.sqrt([[2], [3], [5], [0]]) * [1, -1, 1, 1], np.float32),
    "float64": (KITE * [[3e9 + 1], [-2e9], [1e9], [0]], np.float64),
}


def cut_costs(matrix, states):
    return -np.einsum("sij,ij->s", states[:, :, None] != states[:, None, :], matrix)


def fit_to_boltzmann(states, matrix, temperature):
    """The p-value of a chi-squared test."""
    weights = np.exp(-cut_costs(matrix, STATES) / temperature)
    counts = np.bincount(states @ [8, 4, 2, 1], minlength=16)
    return scipy.stats.chisquare(counts, len(states) * weights / weights.sum()).pvalue


def spin_glass(size=200, seed=0):
    rng = np.random.default_rng(seed)
    return np.triu(rng.choice([-1, 0, 1], (size, size), p=[0.015, 0.97, 0.015]), 1)


@pytest.mark.parametrize("name", WEIGHTS)
def test_each_lane_reaches_the_boltzmann_distribution_on_its_own(name):
    matrix, dtype = WEIGHTS[name]
    problem, temperature = max_cut(matrix), 1.5 * np.abs(matrix).max()
    assert problem.cost.lane_terms.weights.dtype == dtype
    settings = {"schedule": ma.use("constant", temperature=temperature), "start": np.zeros(4, int)}
    runs = np.array([ma.anneal(problem, 400, seed=seed, **settings).replicas for seed in range(300)])
    assert fit_to_boltzmann(runs.reshape(-1, 4), matrix, temperature) > 1e-4
    assert fit_to_boltzmann(runs.reshape(-1, 4), matrix, 1.15 * temperature) < 1e-4
    assert min(fit_to_boltzmann(runs[:, lane], matrix, temperature) for lane in range(64)) > 1e-6
    costs = cut_costs(matrix, runs.reshape(-1, 4)).reshape(300, 64)
    between = np.corrcoef(costs.T)[np.triu_indices(64, 1)]
    assert abs(between.mean()) < 0.005
    assert between.std() < 1.1 / np.sqrt(300)


@pytest.mark.parametrize(("first", "adapt"), [(0.5, True), (0.5001, False)])
def test_replicas_that_are_not_resampled_are_independent(first, adapt):
    problem, warm = qubo(np.eye(1000)), ma.use("geometric", start=first, end=0.5)
    runs = [ma.anneal(problem, 16_000, schedule=warm, adapt=adapt, seed=seed) for seed in range(200)]
    costs = np.array([run.replicas.sum(axis=1) for run in runs])
    assert 0.7 < costs.mean(axis=1).var() / (costs.var() / 64) < 1.3
    assert costs.mean() == pytest.approx(1000 / (1 + np.exp(2)), abs=0.4)


@pytest.mark.parametrize("weights", [1, np.sqrt(np.arange(1, 1001))], ids=["whole", "real"])
@pytest.mark.parametrize("is_resampled", [False, True])
def test_no_downhill_flip_is_refused(weights, is_resampled):
    problem = qubo(np.eye(1000) * weights)
    kernel = problem.moves[0].replicas(problem.cost, None, np.random.default_rng(0))
    if is_resampled:
        kernel.expect_resampling()
    kernel.fill(np.ones(1000))
    for temperature in np.linspace(0.02, 0.01, 1000).tolist():
        kernel.step(temperature, None)
    assert not kernel.states().any()


@pytest.mark.parametrize(
    "matrix", [KITE * [1, -1, 2, 1], np.roll(np.eye(4), 1, axis=1)], ids=["kite", "ring"]
)
@pytest.mark.parametrize("as_replicas", [False, True])
def test_the_chain_that_a_callback_sees_is_boltzmann_too(matrix, as_replicas):
    seen, hot = [], ma.use("constant", temperature=2)
    acceptance = "metropolis" if as_replicas else ma.use("generalized_metropolis", q=1)
    for seed in range(4):
        result = ma.anneal(
            max_cut(matrix), 1_001_000, schedule=hot, acceptance=acceptance, callback=seen.append, seed=seed
        )
    assert (result.replicas is not None) == as_replicas
    states = np.array([event.state for event in seen])
    assert [event.cost for event in seen] == cut_costs(matrix, states).tolist()
    assert fit_to_boltzmann(states, matrix, 2) > 1e-4


@pytest.mark.parametrize(
    ("degree", "weight", "dtype"),
    [(127, 1, np.int8), (128, 1, np.int16), (217, 151, np.int16), (256, 129, np.float32)],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_field_does_not_overflow(degree, weight, dtype, sign):
    """The hub is held by all its neighbours, so a field that wrapped around would flip it."""
    star = np.zeros((degree + 1, degree + 1))
    star[0, 1:] = sign * weight
    star[0, 1] = sign
    start = np.append(0, np.full(degree, sign > 0))
    problem = max_cut(star)
    assert problem.cost.lane_terms.linear.dtype == dtype
    for each in (start, 1 - start):
        cold = ma.use("constant", temperature=0.01)
        result = ma.anneal(problem, 20 * degree, schedule=cold, start=each, seed=0)
        assert (result.replicas == each).all()
        assert result.moves[0].accepted == 0


@pytest.mark.parametrize("largest", [1, 3, 2000], ids=["one weight", "blocks of int8", "float32"])
def test_kept_fields_and_sums_in_blocks_change_no_flip(largest, monkeypatch):
    rng = np.random.default_rng(0)
    matrix = np.triu(
        rng.integers(1, largest + 1, (140, 140)) * rng.choice([-1, 1], (140, 140)) ** (largest - 1), 1
    )
    # Cold for long enough that fields are kept, then resampled, then too hot again.
    schedule = ma.use("geometric", start=4 * largest, end=0.02 * largest, reanneal_every=25_000)
    kept = ma.anneal(max_cut(matrix), 60_000, schedule=schedule, seed=0)
    monkeypatch.setattr("metanneal_graphs.quadratic.fields._FEWEST_BYTES_TO_KEEP", np.inf)
    monkeypatch.setattr("metanneal_graphs.quadratic.lanes._SHORTEST_BLOCK", np.inf)
    summed = ma.anneal(max_cut(matrix), 60_000, schedule=schedule, seed=0)
    np.testing.assert_array_equal(kept.replicas, summed.replicas)
    np.testing.assert_array_equal(kept.trace.cost, summed.trace.cost)
    assert kept.cost == cut_costs(matrix, kept.state[None])[0]


@pytest.mark.parametrize("budget", [{"steps": 30_001}, {"seconds": 0.02}])
@pytest.mark.parametrize("scale", [1, np.sqrt(np.arange(1, 201))], ids=["whole", "real"])
def test_the_result_is_no_worse_than_any_replica(budget, scale):
    matrix = spin_glass() * scale
    result = ma.anneal(max_cut(matrix), **budget, adapt=False, seed=0)
    assert result.replicas.shape == (64, 200)
    assert result.cost == pytest.approx(cut_costs(matrix, result.state[None])[0])
    assert result.cost <= cut_costs(matrix, result.replicas).min() + 1e-3
    assert result.steps == budget.get("steps", result.steps)
    assert 0 < result.moves[0].accepted < (result.steps / 2 if "steps" in budget else result.steps + 1)


def test_nothing_is_left_to_compile_when_the_time_has_run_out(monkeypatch):
    events, compile_for = [], entry.compile_for
    monkeypatch.setattr(entry, "compile_for", lambda *args: events.append("compile") or compile_for(*args))
    result = ma.anneal(max_cut(spin_glass()), seconds=0.1, callback=lambda event: events.append("run"))
    assert result.replicas is not None
    assert events[0] == "compile"
    assert events == sorted(events)


def test_resampling_lowers_the_replicas_costs():
    matrix = spin_glass(400)
    plain, resampled = (ma.anneal(max_cut(matrix), 40_000, adapt=adapt, seed=0) for adapt in (False, True))
    plain, resampled = cut_costs(matrix, plain.replicas), cut_costs(matrix, resampled.replicas)
    assert resampled.mean() < plain.mean() - plain.std()


def test_a_target_patience_and_halting_stop_replicas():
    problem = max_cut(spin_glass())
    full = ma.anneal(problem, seed=0)
    reached = ma.anneal(problem, target=full.cost + 5, seed=0)
    assert (reached.stop_reason, reached.steps < full.steps, reached.cost <= full.cost + 5) == (
        "target",
        True,
        True,
    )
    bored = ma.anneal(problem, patience=50_000, seed=0)
    assert (bored.stop_reason, bored.steps < full.steps) == ("patience", True)
    halted = ma.anneal(problem, schedule=ma.use("auto", halt_at=0.4), seed=0)
    assert halted.stop_reason == "temperature"
    assert halted.cost <= cut_costs(spin_glass(), halted.replicas).min()


@pytest.mark.parametrize("build", [max_cut, qubo])
def test_pauses_workers_and_checkpoints_change_nothing(build, tmp_path, assert_same_run):
    problem, settings = build(spin_glass()), {"steps": 200_000, "chains": 2, "seed": 3}
    whole = ma.anneal(problem, **settings)
    assert whole.replicas is not None
    assert_same_run(whole, ma.anneal(problem, **settings, n_jobs=2, callback=lambda event: False))

    def interrupt(event):
        if event.step > 90_000:
            raise KeyboardInterrupt

    settings |= {"checkpoint": tmp_path / "run", "checkpoint_seconds": 0}
    with pytest.raises(KeyboardInterrupt) as interrupted:
        ma.anneal(problem, **settings, callback=interrupt)
    assert whole.cost <= interrupted.value.result.cost < 0
    resumed = ma.anneal(problem, **settings)
    assert 80_000 < resumed.resumed_at < 100_000
    assert_same_run(whole, resumed)
    np.testing.assert_array_equal(whole.replicas, resumed.replicas)


def test_a_checkpoint_of_a_single_state_goes_on_as_replicas(tmp_path, monkeypatch):
    problem, settings = max_cut(spin_glass()), {"steps": 200_000, "seed": 0, "checkpoint": tmp_path / "run"}
    with monkeypatch.context() as before_replicas:
        before_replicas.setattr(type(problem.moves[0]), "replicas", lambda *arguments: None)
        stopped = ma.anneal(problem, **settings, callback=lambda event: event.step > 190_000)
    with pytest.warns(MetannealWarning, match="goes on from its states"):
        resumed = ma.anneal(problem, **settings)
    assert (resumed.resumed_at, resumed.steps) == (stopped.steps, 200_000)
    assert resumed.cost <= stopped.cost
    assert (resumed.replicas == stopped.state).mean() > 0.8


def test_runs_that_need_each_step_or_would_not_gain_keep_one_state():
    problem = max_cut(nx.cycle_graph(20))
    for settings in ({"trace": "proposals"}, {"check": True}, {"tempering": True}, {"patience": 10}):
        assert ma.anneal(problem, 400, seed=0, **settings).replicas is None
    assert ma.anneal(problem, 400, seed=0).replicas is not None
    assert ma.anneal(problem, 40, seed=0).replicas is None
    assert ma.anneal(max_cut(nx.complete_graph(300)), 6000, seed=0).replicas is None
    negated = attrs.evolve(problem, cost={problem.cost: -1})
    assert ma.anneal(negated, 400, check=True, seed=0).replicas is None


@pytest.mark.parametrize(
    "environment",
    [{"NUMBA_DISABLE_JIT": "1"}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}],
    ids=["interpreted", "no vector extensions"],
)
def test_other_processors_make_the_same_flips(environment):
    matrix = WEIGHTS["int16"][0]
    program = (
        "import metanneal as ma, metanneal_graphs as graphs\n"
        f"print(ma.anneal(graphs.max_cut({matrix.tolist()}), 200, schedule=ma.use('constant', temperature=200), "
        "seed=0).replicas.tolist())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | environment, text=True
    )
    here = ma.anneal(max_cut(matrix), 200, schedule=ma.use("constant", temperature=200), seed=0)
    assert printed.strip() == str(here.replicas.tolist())
