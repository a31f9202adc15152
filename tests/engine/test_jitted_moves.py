from functools import partial

import numba
import numpy as np
import pytest

import metanneal as ma


@numba.njit
def displacement(state):
    return np.abs(state - np.arange(len(state))).sum()


@numba.njit
def swap_near(reach, state, rng):
    first = rng.integers(0, len(state) - reach)
    second = first + rng.integers(1, reach + 1)
    state[first], state[second] = state[second], state[first]


@numba.njit
def nudged(state, rng):
    if rng.random() < 0.1:
        return None
    return state + 0.1 * rng.standard_normal(len(state))


@numba.njit
def copies_a_value(state, rng):
    state[0] = state[1]


@numba.njit
def overshoots(state, rng):
    state[0] += 1


def sorting(move):
    return ma.Problem(space=ma.use("discrete.permutation", size=12), moves=[move], cost=displacement)


def test_a_jitted_move_runs_compiled_and_draws_what_it_would_in_python(assert_same_run, tmp_path):
    compiled = ma.anneal(sorting(partial(swap_near, 3)), 5000, seed=0)
    interpreted = ma.anneal(sorting(partial(swap_near.py_func, 3)), 5000, seed=0)
    assert (compiled.compiled, compiled.cost) == (True, 0)
    assert "decorate it with numba.njit" in interpreted.why_interpreted
    assert_same_run(compiled, interpreted)
    settings = {"steps": 5000, "seed": 0, "checkpoint": tmp_path / "run.npz"}
    ma.anneal(sorting(partial(swap_near, 3)), **settings, callback=lambda event: event.step > 999)
    assert_same_run(ma.anneal(sorting(partial(swap_near, 3)), **settings), compiled)


def test_a_returned_state_is_brought_into_the_box():
    problem = ma.Problem(
        space=ma.use("continuous.box", bounds=[(0.5, 0.8)] * 2), moves=nudged, cost=displacement
    )
    result = ma.anneal(problem, 2000, seed=0)
    assert (result.compiled, result.state.tolist()) == (True, [0.5, 0.8])


@pytest.mark.parametrize(
    ("space", "move"), [("permutation", copies_a_value), ("permutation", overshoots), ("bits", overshoots)]
)
def test_leaving_the_space_is_an_error(space, move):
    problem = ma.Problem(space=ma.use(f"discrete.{space}", size=5), moves=move, cost=displacement)
    with pytest.raises(ma.MetannealError, match="left the space"):
        ma.anneal(problem, 100, start=[1, 0, 1, 0, 0] if space == "bits" else None)
