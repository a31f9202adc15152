import numpy as np
import pytest

import metanneal as ma


def step_down(state, rng):
    return state - 1


def step_up(state, rng):
    return state + 1


def run(start, move, steps, seed=0):
    hot = ma.use("constant", temperature=1e30)
    return ma.anneal(ma.Problem(start=start, moves=[move], cost=float), steps, schedule=hot, seed=seed)


@pytest.fixture
def stages():
    return [run(10, step_down, 3), run(8, step_up, 2), run(9, step_down, 1)]


def test_stages_add_up_and_keep_the_best_state(stages):
    whole = ma.Result.of_stages(stages)
    assert (whole.state, whole.cost, whole.steps) == (7, 7, 6)
    assert whole.seconds == sum(stage.seconds for stage in stages)
    assert whole.moves == (("step_down", 4, 4), ("step_up", 2, 2))
    assert whole.trace.step.tolist() == [1, 2, 3, 4, 5, 6]
    assert whole.trace.cost.tolist() == [9, 8, 7, 9, 10, 8]
    assert whole.trace.best_cost.tolist() == [9, 8, 7, 7, 7, 7]


def test_stages_of_different_costs_keep_the_last_state(stages):
    whole = ma.Result.of_stages(stages, same_cost=False)
    assert (whole.state, whole.steps) == (8, 6)
    assert whole.trace.best_cost.tolist() == [9, 8, 7, 8, 8, 8]


def test_the_best_of_chains(stages):
    best = ma.Result.of_chains(stages[::-1], seed=5)
    assert (best.cost, best.seed, [chain.cost for chain in best.chains]) == (7, 5, [8, 8, 7])


@pytest.mark.parametrize("steps", [3000, 140_000])
def test_a_limit_that_is_never_reached_leaves_the_trace_as_it_was(steps):
    problem = ma.Problem(
        space=ma.use("discrete.bits", size=3),
        moves="discrete.flip",
        cost=ma.use("graphs.qubo", matrix=np.eye(3)),
    )
    plain, limited = (ma.anneal(problem, steps, seed=0, patience=each).trace for each in (None, 10**9))
    assert len(plain) > 1000
    assert (plain.step.tolist(), plain.cost.tolist()) == (limited.step.tolist(), limited.cost.tolist())
