"""Turns a chain into an `Event` for callbacks, or a `Result`."""

import math
from typing import Any

from metanneal.engine.adapters import private_copy
from metanneal.engine.chains.chain import Chain
from metanneal.engine.objective.terms import INFEASIBLE
from metanneal.engine.problem import label
from metanneal.engine.result import Event, MoveCounts, Result


def event(chain: Chain) -> Event:
    best = float(chain.counters.best)
    return Event(
        chain=chain.number,
        step=chain.step,
        temperature=float(chain.counters.temperature),
        cost=float(chain.counters.cost),
        best_cost=best if best < INFEASIBLE else math.inf,
        state=private_copy(chain.kernels.content(chain.kernels.state)),
        best_state=best_state(chain),
    )


def finished(chain: Chain) -> Result:
    """The result, with the best state evaluated afresh."""
    reason = chain.stop_reason or "callback"
    if reason in ("steps", "seconds", "temperature") and chain.temperature.cooling:
        chain.kernels.review_replicas()
    if chain.costs.evaluate_best() == math.inf:
        return _result(chain, reason, math.inf, {})
    violations, state = chain.objective.violations(), chain.kernels.content(chain.kernels.best_copy)
    for index, (part, _) in enumerate(chain.problem.costs):
        true_cost, broken = part.correction(chain.problem.space, state)
        violations.update(broken)
        if true_cost is not None:
            chain.objective.terms.current[index] = true_cost
    return _result(chain, reason, chain.objective.cost(), violations)


def partial(chain: Chain, reason: str) -> Result:
    """The best so far of a run that was cut short, without calling the cost again."""
    rank = float(chain.counters.best if chain.counters.unsaved else chain.counters.saved)
    if rank < INFEASIBLE or rank == math.inf or not chain.objective.is_constrained:
        return _result(chain, reason, rank, {})
    return _result(chain, reason, math.nan, {"unknown": rank / INFEASIBLE - 1})


def best_state(chain: Chain) -> Any:
    kernels = chain.kernels
    return private_copy(kernels.content(kernels.state if chain.counters.unsaved else kernels.best_copy))


def _result(chain: Chain, reason: str, cost: float, violations: dict[str, float]) -> Result:
    state, space, counts = best_state(chain), chain.problem.space, chain.kernels.selection.counts
    moves = [label(move) for move, _ in chain.problem.weighted_moves]
    several = len(moves) > 1
    tried, accepted = (
        (counts.tried, counts.accepted) if several else ([chain.step], [chain.counters.accepted])
    )
    return Result(
        state=state,
        answer=space.decode(state),
        cost=cost,
        violations=violations,
        constraint_weights=chain.objective.constraint_weights(),
        steps=chain.step,
        seconds=chain.seconds,
        stop_reason=reason,
        why_interpreted=chain.kernels.why_interpreted,
        seed=chain.settings.seed,
        trace=chain.recorder.trace(),
        moves=tuple(MoveCounts(name, int(tried[at]), int(accepted[at])) for at, name in enumerate(moves)),
        replicas=chain.kernels.replicas.kernel.states() if chain.kernels.replicas else None,
        drawing=space.drawing(),
    )
