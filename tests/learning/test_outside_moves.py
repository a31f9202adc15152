"""Moves written from docs/network-moves.md. `check=True` holds each delta against a full evaluation."""

from typing import Any, NamedTuple

import numpy as np
import pytest

import metanneal as ma
from metanneal.learning import load_dataset
from metanneal.parts import Move
from metanneal_compact import CompactClassifier
from metanneal_compact.extending import OUTPUTS, remove_unit, row_length, unit_count

X, y = (each[::3] for each in load_dataset("circles"))


class Jump(Move):
    kind = "weight"

    def kernel(self, setup):
        return self

    def propose(self, state, now, rng):
        position = rng.below(len(state))
        return position, state[position] + rng.normal()


class Nudge(Jump):
    kind = "weights"

    def propose(self, state, now, rng):
        length = row_length(state, OUTPUTS)
        return OUTPUTS, rng.below(length), rng.normal(), rng.below(length), 0.1 * rng.normal()


class Trade(Move):
    def kernel(self, setup):
        return TradeKernel(setup.space.editor())


class TradeKernel(NamedTuple):
    editor: Any

    def propose(self, state, now, rng):
        copy = self.editor.begin(state)
        if unit_count(copy) > 1:
            remove_unit(copy, 1 + rng.below(unit_count(copy)))
        self.editor.add_term(True, rng)
        return self.editor.finish(rng)

    def declines(self, change):
        return self.editor.declines(change)


@pytest.mark.parametrize("grid", ["int8", "ternary"])
def test_a_move_of_real_weights_stays_on_the_grid(grid):
    space = ma.use("synaptic.weights", X=X, y=y, hidden_layer_sizes=(2,), weights=grid)
    problem = ma.Problem(space=space, moves=[Jump()], cost="synaptic.squared_error")
    result = ma.anneal(problem, 40, check=True, seed=0)
    assert result.moves[0].accepted
    np.testing.assert_array_equal(result.state, space.snap(result.state))


def test_an_edited_candidate_is_scored_by_its_own_weights():
    space = ma.use("constructive.hidden_layer", X=X, y=y, max_units=3)
    problem = ma.Problem(space=space, moves=["constructive.weight"], cost="constructive.errors_and_units")
    assert ma.anneal(problem, 60, check=True, seed=0).cost < ma.anneal(problem, 0, seed=0).cost


@pytest.mark.usefixtures("interpreted")
def test_compact_takes_outside_moves_and_keeps_its_grid_and_budget():
    model = CompactClassifier(24, steps=8, moves=[Nudge(), Trade(), "weight"], ridge=1, random_state=0).fit(
        X, y
    )
    assert [each.name for each in model.result_.moves] == ["Nudge", "Trade", "Weight"]
    assert all(each.tried for each in model.result_.moves)
    assert model.n_bytes_ <= 24
