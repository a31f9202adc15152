import itertools
import math
import random
import signal
import threading

import numpy as np
import pytest

import metanneal as ma


def nudge(state, rng):
    return state + rng.normal()


def line(cost, start=4.5):
    return ma.Problem(start=start, moves=[nudge], cost=cost)


def test_queens_are_solved_with_no_tuning(queens):
    result = ma.anneal(queens(30), seed=0)
    assert (result.cost, result.compiled, result.stop_reason) == (0, True, "steps")
    assert sorted(result.state) == list(range(30))
    for diagonals in (result.state + np.arange(30), result.state - np.arange(30)):
        assert len(set(diagonals)) == 30


def test_compiled_and_interpreted_runs_agree(queens, assert_same_run):
    fast, slow = (ma.anneal(queens(compiled=compiled), steps=3000, seed=1) for compiled in (True, False))
    assert fast.compiled
    assert "numba.njit" in slow.summary()
    assert_same_run(fast, slow)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_start_with_no_finite_cost_is_left(bad):
    result = ma.anneal(line(lambda x: bad if x > 4 else x * x), steps=5000, seed=0)
    assert abs(result.state) < 0.05


def test_a_cost_that_is_never_finite_is_a_failure():
    with pytest.raises(ma.MetannealError, match="NaN or infinite for every state"):
        ma.anneal(line(lambda x: math.nan), steps=200)


@pytest.mark.parametrize("steps", [0, 1, 2, 9, 10, 11, 50])
def test_small_budgets_are_hard_caps(steps):
    calls = []
    result = ma.anneal(line(lambda x: calls.append(x) or x * x), steps=steps, seed=0)
    assert result.steps == steps
    assert len(calls) <= steps + 2
    assert result.cost == min(x * x for x in calls)


def test_calibration_takes_a_tenth_at_most_and_nothing_when_temperatures_are_given(queens):
    calibrated = ma.anneal(queens(), steps=2000, trace="proposals")
    given = ma.anneal(queens(), steps=2000, trace="proposals", schedule=ma.use("geometric", start=2, end=0.1))
    assert 0 < (calibrated.trace.temperature == 0).sum() <= 200
    assert given.trace.temperature[[0, -1]] == pytest.approx([2, 0.1])


@pytest.mark.parametrize("size", [1, 5])
def test_a_constant_cost_calibrates_to_a_usable_temperature(size):
    problem = ma.Problem(space=ma.use("discrete.bits", size=size), cost=lambda state: 7)
    result = ma.anneal(problem, steps=500)
    assert 0 < result.trace.temperature[-1] < math.inf
    assert result.cost == 7


@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
def test_the_scale_of_the_cost_does_not_matter(scale):
    plain, scaled = (ma.anneal(line(lambda x, by=by: by * abs(x)), steps=2000, seed=0) for by in (1, scale))
    assert scaled.state == pytest.approx(plain.state)


def test_a_move_may_edit_nested_lists():
    def edit(state, rng):
        state[0][0] += int(rng.integers(-1, 2))

    start = [[5]]
    hot = ma.use("constant", temperature=20)
    problem = ma.Problem(start=start, moves=[edit], cost=lambda state: abs(state[0][0]))
    result = ma.anneal(problem, steps=3000, schedule=hot, seed=0)
    assert (result.state, result.cost, start) == ([[0]], 0, [[5]])
    assert result.trace.cost[-1] > 0


def test_the_best_state_is_returned_and_not_the_last(queens):
    result = ma.anneal(
        queens(), steps=5000, schedule=ma.use("constant", temperature=5), seed=0, trace="proposals"
    )
    assert result.cost == result.trace.cost.min() < result.trace.cost[-1]


def test_a_run_in_a_thread_leaves_the_signal_handler_alone(queens):
    handler, results = signal.getsignal(signal.SIGINT), []
    thread = threading.Thread(target=lambda: results.append(ma.anneal(queens(), steps=1000)))
    thread.start()
    thread.join()
    ma.anneal(queens(), steps=1000)
    assert results[0].steps == 1000
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("seed", [0, np.int64(1)])
def test_seeds_repeat_chains_differ_and_global_streams_are_untouched(queens, assert_same_run, seed):
    before = random.getstate(), np.random.get_state()[1].tobytes()  # noqa: NPY002
    first, second = (ma.anneal(queens(), steps=2000, chains=4, seed=seed) for _ in range(2))
    assert_same_run(first, second)
    assert len({chain.trace.cost.tobytes() for chain in first.chains}) == 4
    assert before == (random.getstate(), np.random.get_state()[1].tobytes())  # noqa: NPY002


def test_a_run_without_a_seed_can_be_repeated(queens, assert_same_run):
    first = ma.anneal(queens(), steps=1000)
    assert_same_run(first, ma.anneal(queens(), steps=1000, seed=first.seed))


@pytest.mark.parametrize(("stop", "reason"), [({"target": 3}, "target"), ({"patience": 300}, "patience")])
def test_stopping_early_leaves_the_cooling_as_it_was(queens, stop, reason):
    whole, cut = (
        ma.anneal(queens(30), steps=20_000, seed=0, trace="proposals", **more) for more in ({}, stop)
    )
    assert cut.stop_reason == reason
    assert cut.steps < whole.steps
    np.testing.assert_array_equal(cut.trace.temperature, whole.trace.temperature[: cut.steps])
    np.testing.assert_array_equal(cut.trace.cost, whole.trace.cost[: cut.steps])


def test_a_time_budget_cools_all_the_way(queens):
    result = ma.anneal(queens(30), seconds=0.5, seed=0)
    assert result.stop_reason == "seconds"
    assert result.seconds >= 0.5
    assert result.trace.temperature[-1] < result.trace.temperature.max() / 2


def test_a_callback_sees_copies_and_has_no_effect(queens, assert_same_run):
    events = []

    def meddle(event):
        events.append((event.step, event.best_cost <= event.cost))
        event.state[:] = event.best_state[:] = 0

    assert_same_run(
        ma.anneal(queens(), steps=5000, seed=0, callback=meddle), ma.anneal(queens(), steps=5000, seed=0)
    )
    assert len(events) > 500
    assert events[-1][0] == 5000
    assert all(is_sane for _, is_sane in events)


def test_a_callback_stops_the_run(queens):
    result = ma.anneal(queens(), steps=10_000, callback=lambda event: event.step >= 3000)
    assert (result.steps, result.stop_reason) == (3000, "callback")


def test_a_callbacks_exception_passes_through(queens):
    with pytest.raises(ZeroDivisionError):
        ma.anneal(queens(), steps=1000, callback=lambda event: 1 / 0)


@pytest.mark.parametrize("exception", [KeyboardInterrupt, RuntimeError])
def test_an_exception_carries_the_best_so_far(exception):
    seen = []

    def cost(state):
        if len(seen) == 300:
            raise exception
        seen.append(float(state @ np.arange(20)))
        return seen[-1]

    with pytest.raises(exception) as caught:
        ma.anneal(ma.Problem(space=ma.use("discrete.permutation", size=20), cost=cost), steps=1000, seed=0)
    best = caught.value.result
    assert best.cost == best.state @ np.arange(20) == min(seen)


def test_the_trace_is_bounded(queens):
    trace = ma.anneal(queens(8), steps=3_000_001).trace
    assert 1000 < len(trace) <= 2049
    assert trace.step[-1] == 3_000_001
    assert (np.diff(trace.best_cost) <= 0).all()


def test_every_proposal_can_be_traced():
    seen = []
    trace = ma.anneal(line(lambda x: seen.append(x * x) or x * x), steps=300, trace="proposals", seed=0).trace
    np.testing.assert_array_equal(trace.proposed_cost, seen[1:301])
    np.testing.assert_array_equal(trace.acceptance == 1, trace.cost == trace.proposed_cost)


@pytest.mark.parametrize(("adapt", "low", "high"), [(True, 0, 0.3), (False, 0.47, 0.53)])
def test_the_mix_turns_from_a_useless_move_unless_told_not_to(adapt, low, high):
    problem = ma.Problem(start=0.0, moves=[nudge, lambda state, rng: state + 1e6], cost=abs)
    result = ma.anneal(problem, steps=5000, adapt=adapt, schedule=ma.use("constant", temperature=1), seed=0)
    assert low < result.moves[1].tried / 5000 < high


def test_reannealing_and_halting(queens):
    again = ma.anneal(
        queens(), steps=25, schedule=ma.use("fast", start=6, reanneal_every=10), trace="proposals"
    )
    assert again.trace.temperature == pytest.approx(6 / np.fromiter(itertools.cycle(range(1, 11)), float, 25))
    halted = ma.anneal(queens(), steps=1000, schedule=ma.use("fast", start=100, halt_at=2))
    assert (halted.steps, halted.stop_reason) == (49, "temperature")


def test_a_warm_start_is_never_made_worse(queens):
    good = ma.anneal(queens(30), steps=5000, seed=0)
    assert ma.anneal(queens(30), steps=100, start=good.state, seed=1).cost <= good.cost


def test_progress_goes_to_standard_error_and_a_plot_is_written(queens, capsys, tmp_path):
    ma.anneal(queens(), steps=1000, progress=True).plot(tmp_path / "run.png")
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", True)
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"steps": -1}, "steps must be at least 0"),
        ({"steps": 1.5}, "whole number"),
        ({"seconds": -1}, "seconds must be at least 0"),
        ({"seconds": math.nan}, "finite"),
        ({"patience": 0}, "at least 1"),
        ({"chains": 0}, "chains must be at least 1"),
        ({"n_jobs": 0}, "must not be 0"),
        ({"seed": -3}, "seed"),
        ({"schedule": "geometrik"}, "Did you mean 'geometric'"),
        ({"schedule": "metropolis"}, "one of the schedules is needed"),
        ({"trace": "proposals"}, "give steps="),
        ({"start": [0] * 12}, "each of 0 to 11 once"),
        ({"start": range(13)}, "shape"),
        ({"callback": 3}, "callback must be a function"),
    ],
)
def test_bad_settings_are_refused(queens, arguments, complaint):
    with pytest.raises(ma.MetannealError, match=complaint):
        ma.anneal(queens(), **arguments)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"moves": ["discrete.flip"]}, "does not fit the space Permutation"),
        ({"moves": ["synaptic.one_weight"]}, "does not fit"),
        ({"moves": []}, "needs a move"),
        ({"moves": [lambda state: state]}, r"move\(state, rng\)"),
        ({"moves": [lambda state, rng: state + 1]}, "left the space"),
        ({"cost": None}, "needs a cost"),
        ({"cost": lambda state: state}, "must return one number"),
        ({"cost": lambda state: None}, "must return one number"),
        ({"constraints": [lambda state: True]}, "amount by which it is broken"),
        ({"space": None}, "needs a space"),
        ({"space": [1, 2]}, "is not a space"),
    ],
)
def test_bad_problems_are_refused(arguments, complaint):
    with pytest.raises(ma.MetannealError, match=complaint):
        ma.anneal(
            ma.Problem(**{"space": ma.use("discrete.permutation", size=4), "cost": sum, **arguments}),
            steps=20,
        )
