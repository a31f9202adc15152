import attrs
import pytest

import metanneal as ma
from metanneal.parts import Move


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
