import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanneal as ma
from metanneal.testing import check_problem


@numba.njit
def scrambled(state):
    return (np.sin(np.arange(len(state)) * 1.7) * state).sum()


def spaces(size):
    return [
        ma.use("discrete.permutation", size=size),
        ma.use("discrete.bits", size=size),
        ma.use("discrete.choices", size=size, options=3),
        ma.use("discrete.choices", size=size, options=np.arange(size) % 4 + 1),
    ]


@pytest.mark.parametrize("space", [*spaces(1), *spaces(2), *spaces(70)], ids=repr)
def test_default_moves_keep_their_word(space):
    check_problem(ma.Problem(space=space, cost=scrambled), steps=300)


@given(st.data())
def test_changes_do_what_lists_do(data):
    before = data.draw(st.permutations(range(7)))
    first, second = data.draw(st.tuples(st.integers(0, 6), st.integers(0, 6)))
    low, high = sorted((first, second))
    inserted = list(before)
    inserted.insert(second, inserted.pop(first))
    reversed_ = before[:low] + before[low : high + 1][::-1] + before[high + 1 :]
    for kind, change, expected in (
        ("insert", (first, second), inserted),
        ("reverse", (low, high), reversed_),
    ):
        state = np.array(before)
        apply = getattr(ma.use("discrete.permutation", size=7).kernel(state), f"apply_{kind}")
        undo = apply(state, change)
        assert state.tolist() == expected
        apply(state, undo)
        assert state.tolist() == before


def test_known_optima_are_found():
    slopes = np.sin(np.arange(70) * 1.7)
    optima = [np.sort(slopes)[::-1] @ np.arange(70), slopes.clip(max=0).sum(), 2 * slopes.clip(max=0).sum()]
    for space, optimum in zip(spaces(70), optima, strict=False):
        result = ma.anneal(ma.Problem(space=space, cost=scrambled), steps=300_000, seed=0)
        assert result.cost == pytest.approx(optimum, rel=1e-4)
        assert result.state.dtype == np.int64


def test_values_do_not_trade_places_between_unequal_options():
    with pytest.raises(ma.MetannealError, match=r"discrete\.reassign"):
        ma.Problem(space=spaces(5)[3], moves="discrete.swap", cost=sum)


@pytest.mark.parametrize("options", [0, 2**63, [2, 3], 2.5, ["a", "b", "c"]])
def test_bad_options_are_refused(options):
    with pytest.raises(ma.MetannealError, match="options"):
        ma.use("discrete.choices", size=3, options=options)
