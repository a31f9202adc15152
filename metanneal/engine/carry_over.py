"""Goes on from a snapshot of other kernels, such as an earlier release's.

Their arrays may have other names, shapes or meanings, so only the states and the engine's own numbers are taken.
"""

from metanneal.engine import snapshots
from metanneal.engine.chain import Chain

_ENGINE_ROOTS = ("terms", "penalties", "mix")


def take_states(chain: Chain, paths: list[str], snapshot: snapshots.Snapshot) -> None:
    """Raise `InputError` if they are not states of this space."""
    parts, terms = chain.parts, chain.objective.terms
    given = terms.weights[: terms.costs].copy(), parts.mix.weights.copy()
    engine_paths = [path for path in paths if path.partition(".")[0] in _ENGINE_ROOTS]
    snapshots.restore(chain, snapshots.fitting_paths(chain, engine_paths, snapshot), snapshot)
    terms.weights[: terms.costs], parts.mix.weights[:] = given
    if not parts.holds_object:
        state, best = (chain.problem.space.validate(snapshot.arrays[name]) for name in ("state", "best"))
        parts.best_copy[...] = best
        parts.applying("replace")(parts.state, state)


def measure_afresh(chain: Chain) -> bool:
    """Rebuild the costs' caches, and tell whether the state costs what it did when it was stored."""
    parts, tally, stored = chain.parts, chain.tally, float(chain.tally.cost)
    parts.best.save(parts.state)
    tally.best = tally.saved = chain.objective.merit(parts.cost_of(parts.best_copy))
    tally.cost = parts.cost_of(parts.state)
    return chain.is_same_cost(stored, tally.cost)
