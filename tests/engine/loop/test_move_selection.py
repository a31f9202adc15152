import attrs
import pytest

import metanneal as ma
from metanneal.parts import Cost, Move


@attrs.define
class Noted(Move):
    every: int | None = None
    steps: list = attrs.Factory(list)

    def kernel(self, setup):
        return self

    def propose(self, state, now, rng):
        self.steps.append(now.step)
        return state + 1


def test_periodic_moves_keep_their_steps_and_the_others_share_the_rest():
    moves = [Noted(), Noted(every=30), Noted(every=20), Noted()]
    result = ma.anneal(ma.Problem(start=0, moves=moves, cost=abs), 1000, seed=0)
    assert moves[1].steps == list(range(30, 1001, 30))
    assert moves[2].steps == [step for step in range(20, 1001, 20) if step % 30]
    assert min(len(moves[0].steps), len(moves[3].steps)) > 300
    assert [each.tried for each in result.moves] == [len(move.steps) for move in moves]


@pytest.mark.parametrize(
    ("moves", "message"), [([Noted(5)], "periodic"), ([Noted(), Noted(0)], "at least 1")]
)
def test_periods_that_cannot_be_kept(moves, message):
    with pytest.raises(ma.MetannealError, match=message):
        ma.anneal(ma.Problem(start=0, moves=moves, cost=abs), 10)


class Ones(Cost):
    def kernel(self, setup):
        return self

    def evaluate(self, state):
        return state.sum()

    def delta_flip(self, state, position):
        return 1 - 2 * state[position]


def test_a_move_without_a_delta_gets_a_share_of_the_work_and_not_of_the_steps():
    problem = ma.Problem(space=ma.use("discrete.bits", size=400), cost=Ones())
    flips, swaps = ma.anneal(problem, 20_000, seed=0).moves
    assert 0 < swaps.tried < flips.tried / 50
    assert ma.anneal(problem, 3000, seed=0, adapt=False).moves[1].tried == pytest.approx(1000, rel=0.1)
