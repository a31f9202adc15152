"""A chain in the user's terms: an event along the way, and a result at the end."""

import math
from typing import Any

from metanneal.engine.chain import Chain
from metanneal.engine.functions import private_copy
from metanneal.engine.objective import INFEASIBLE
from metanneal.engine.problem import label
from metanneal.engine.result import Event, MoveCounts, Result


def event(chain: Chain) -> Event:
    best = float(chain.tally.best)
    return Event(
        chain=chain.number,
        step=chain.step,
        temperature=float(chain.tally.temperature),
        cost=float(chain.tally.cost),
        best_cost=best if best < INFEASIBLE else math.inf,
        state=private_copy(chain.parts.content(chain.parts.state)),
        best_state=_best_state(chain),
    )


def finished(chain: Chain) -> Result:
    """The result, with the best state evaluated afresh."""
    reason = chain.stop_reason or "callback"
    if chain.measure_best() == math.inf:
        return _result(chain, reason, math.inf, {})
    return _result(chain, reason, chain.objective.cost(), chain.objective.violations())


def salvaged(chain: Chain, reason: str) -> Result:
    """The best so far of a run that was cut short, without calling the cost again."""
    merit = float(chain.tally.best if chain.tally.unsaved else chain.tally.saved)
    if merit < INFEASIBLE or merit == math.inf or not chain.problem.constraints:
        return _result(chain, reason, merit, {})
    return _result(chain, reason, math.nan, {"unknown": merit / INFEASIBLE - 1})


def _best_state(chain: Chain) -> Any:
    parts = chain.parts
    return private_copy(parts.content(parts.state if chain.tally.unsaved else parts.best_copy))


def _result(chain: Chain, reason: str, cost: float, violations: dict[str, float]) -> Result:
    state, space, counts = _best_state(chain), chain.problem.space, chain.parts.mix.counts
    moves = [label(move) for move, _ in chain.problem.weighted_moves]
    several = len(moves) > 1
    tried, accepted = (counts.tried, counts.accepted) if several else ([chain.step], [chain.tally.accepted])
    return Result(
        state=state,
        answer=space.decode(state),
        cost=cost,
        violations=violations,
        steps=chain.step,
        seconds=chain.seconds,
        stop_reason=reason,
        why_interpreted=chain.parts.why_interpreted,
        seed=chain.settings.seed,
        trace=chain.recorder.trace(),
        moves=tuple(MoveCounts(name, int(tried[at]), int(accepted[at])) for at, name in enumerate(moves)),
        drawing=space.drawing(),
    )
