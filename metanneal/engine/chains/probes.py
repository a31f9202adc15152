"""Tells by evaluation whether a snapshot was taken under other data, such as a file that the cost reads."""

from collections.abc import Callable, Sequence

from metanneal.digests import UserCode
from metanneal.engine.chains.chain import Chain
from metanneal.engine.chains.snapshot import Snapshot
from metanneal.engine.objective.terms import INFEASIBLE
from metanneal.errors import InputError

_REPEATS = 5


def start_has_changed(chain: Chain, snapshot: Snapshot, slack: float = 0) -> bool:
    """Whether the starting state has other costs. It is often random, so it reads data that good states do not."""

    def terms(copy: Chain) -> list[float]:
        copy.costs.evaluate_start()
        return copy.costs.first_terms[: len(chain.problem.costs)]

    return _differs(chain, snapshot.numbers["chain"].get("first_terms", ()), terms, slack)


def check_workers_data(chain: Chain, snapshot: Snapshot) -> None:
    """A worker imports a function's module afresh, and so misses what the caller has assigned to its globals."""
    if UserCode(chain.problem, quick=True).callables and start_has_changed(chain, snapshot):
        raise InputError(
            "The cost gives another value in a worker process, which has its own copy of each module's globals. "
            "Pass the data with functools.partial(cost, data=data), or pass n_jobs=1."
        )


def states_have_changed(
    chain: Chain, snapshot: Snapshot, restore: Callable[[Chain], None], slack: float
) -> bool:
    """Whether the current or the best state has another cost. `restore` puts the snapshot into a new chain."""

    def costs(copy: Chain) -> list[float]:
        restore(copy)
        copy.costs.evaluate_best_and_current()
        return [float(copy.counters.cost), float(copy.counters.best)]

    tally = snapshot.numbers["tally"]
    return _differs(chain, [tally["cost"], *[tally["best"]] * (tally["best"] < INFEASIBLE)], costs, slack)


def _differs(
    chain: Chain, stored: Sequence[float], evaluate: Callable[[Chain], list[float]], slack: float
) -> bool:
    """A new chain spares the real one's caches. A noisy cost proves nothing, so a difference must be repeatable."""

    def new_chain() -> Chain:
        return Chain(chain.problem, chain.settings, chain.number)

    copy = new_chain()
    fresh = evaluate(copy)
    pairs = zip(stored, fresh, strict=False)
    if all(copy.costs.is_same(old, new, slack) or (old != old and new != new) for old, new in pairs):
        return False
    return all(evaluate(new_chain()) == fresh for _ in range(_REPEATS))
