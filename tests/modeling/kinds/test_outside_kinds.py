"""Kinds of variable and moves from outside, through public names alone."""

import logging
from types import SimpleNamespace
from typing import NamedTuple

import attrs
import numpy as np
import pytest

import metanneal as ma
from metanneal.errors import InputError
from metanneal_modeling import Model
from metanneal_modeling.extending import ModelMove, VariableKind


class Holders(NamedTuple):
    """For each bin, its tokens, which a move could not use if they were out of date."""

    tokens: np.ndarray

    def follow(self, values, elements):
        for element in elements:
            self.tokens[element] = values[element]


@attrs.frozen(eq=False, kw_only=True)
class Tokens(VariableKind):
    """`high` tokens, spread over bins."""

    is_quantity = True

    def random_values(self, rng):
        return rng.multinomial(self.high, np.full(self.size, 1 / self.size))

    def check(self, values):
        if values.sum() != self.high:
            raise InputError(f"It has {values.sum()} tokens.")

    def default_moves(self):
        return ["tokens.hand_on"]

    def workspace(self, state, guide):
        return Holders(self.value_in(state))

    def answer_in(self, state):
        return self.value_in(state).tolist()

    def drawing(self, handle):
        return self.draw

    def draw(self, axes, state):
        axes.bar(range(self.size), self.value_in(state))


class HandOnBuilder(NamedTuple):
    first: int
    holders: Holders
    heard: np.ndarray

    def build(self, editor, state, cell, wanted, rng):
        tokens, giver = self.holders.tokens, cell - self.first
        taker = rng.below(len(tokens))
        if tokens[giver] and taker != giver:
            editor.put(state, cell, tokens[giver] - 1)
            editor.put(state, self.first + taker, tokens[taker] + 1)

    def feedback(self, accepted):
        self.heard[int(accepted)] += 1


@attrs.frozen(eq=False)
class HandOn(ModelMove):
    heard: np.ndarray = attrs.Factory(lambda: np.zeros(2, np.int64))

    def edits(self, variable):
        return isinstance(variable, Tokens)

    def builder(self, variable, setup):
        return HandOnBuilder(variable.first, self.workspace(variable, setup), self.heard)


def tokens(bins, count):
    return Tokens(shape=bins, low=0, high=count)


@pytest.fixture(autouse=True)
def plugin(monkeypatch):
    monkeypatch.setattr("metanneal.registry.plugins._registered", {})
    hooks = SimpleNamespace(
        metanneal_variables=ma.hookimpl(lambda: {"tokens": tokens}),
        metanneal_moves=ma.hookimpl(lambda: {"hand_on": HandOn}),
    )
    ma.register("tokens", hooks)


def two_piles():
    m = Model()
    flags, few, many = (
        m.bits(4),
        m.variable(tokens(3, 6)),
        m.variable("tokens.tokens", bins=4, count=20, name="many"),
    )
    m.minimize(((few - [1, 2, 3]) ** 2).sum() + ((many - [8, 0, 5, 7]) ** 2).sum() + flags.sum())
    return m


@pytest.mark.parametrize("check", [False, True])
def test_outside_variables_are_solved_beside_shipped_ones(check):
    solution = two_piles().solve(3000, seed=0, check=check)
    assert solution.result.compiled != check
    assert (solution.objective, solution["tokens_1"], solution["many"]) == (0, [1, 2, 3], [8, 0, 5, 7])


def test_a_workspace_follows_a_move_that_replaces_the_whole_state():
    def shuffle(state, rng):
        rng.shuffle(state[-4:])

    solution = two_piles().solve(500, seed=0, check=True, moves=["tokens.hand_on", shuffle])
    assert all(move.accepted for move in solution.result.moves)


def test_a_builder_hears_how_its_edits_fared():
    m, move = Model(), HandOn()
    m.minimize((m.variable(tokens(4, 20)) ** 2).sum())
    (counts,) = m.solve(2000, seed=0, moves=[move]).result.moves
    assert move.heard[0] > 100
    assert counts.accepted - 1 <= move.heard[1] <= counts.accepted


def test_the_kind_draws_the_picture():
    figure = two_piles().solve(3000, seed=0).plot()
    assert [1, 2, 3] in [[bar.get_height() for bar in axes.patches] for axes in figure.axes]


def names_of_moves(problem):
    return [(type(move).__name__, weight) for move, weight in problem.weighted_moves]


def test_a_model_has_only_the_moves_of_its_own_kinds_and_each_once():
    m = Model()
    m.minimize(m.permutation(5)[0] + m.variable("modeling.permutation", size=4)[0])
    assert names_of_moves(m.problem()) == [("Exchange", 1), ("Reverse", 1), ("Insert", 1)]
    chosen = m.problem(moves={"insert": 3, "modeling.reverse": 0.5})
    assert names_of_moves(chosen) == [("Insert", 3), ("Reverse", 0.5)]
    with pytest.raises(InputError, match="no free variable that the move HandOn edits"):
        m.solve(10, moves="tokens.hand_on")


def test_another_mix_of_variables_and_moves_compiles_nothing(caplog):
    def solve(make):
        m = Model()
        m.minimize(sum(each.sum() for each in make(m)))
        assert m.solve(100, seed=0).result.compiled

    solve(lambda m: [m.bits(5), m.subset(6, 3), m.variable(tokens(3, 6))])
    solve(lambda m: [m.bits(5)])
    caplog.clear()
    with caplog.at_level(logging.INFO, "metanneal.compiler"):
        solve(lambda m: [m.permutation(4)])
        solve(lambda m: [m.variable(tokens(size, 9)) for size in range(2, 40)] + [m.bits(1)])
    assert not caplog.records


@attrs.frozen(eq=False, kw_only=True)
class Overdrawn(Tokens):
    def random_values(self, rng):
        return np.full(self.size, 99)


@attrs.frozen(kw_only=True)
class Compared(Tokens):
    pass


MISTAKES = {
    "start does not fit tokens_0. It has 3 tokens": lambda m: m.variable(tokens(3, 6), start=1),
    "m.fix takes all of them or none": lambda m: m.fix(m.variable(tokens(3, 6))[0], 1),
    "m.fix does not fit": lambda m: m.fix(m.variable(tokens(3, 6)), 1),
    r"Overdrawn.random_values gives overdrawn_0\[0\] the value 99": lambda m: (
        m.variable(Overdrawn(shape=2, low=0, high=5)),
        m.solve(10),
    ),
    "eq=False": lambda m: m.variable(Compared(shape=2, low=0, high=5)),
    "needs bins and count": lambda m: m.variable("tokens.tokens"),
    "one of the variables": lambda m: m.variable("tokens.hand_on"),
    "another model": lambda m: m.variable(ma.use("modeling.schedule", durations=Model().integers(3, 1, 5))),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained(message):
    with pytest.raises(ma.MetannealError, match=message):
        MISTAKES[message](Model())
