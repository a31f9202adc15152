"""Resumes from a snapshot of other kernels, such as an earlier release's.

Their arrays may have other names, shapes or meanings, so only the states and the engine's own numbers are taken.
"""

from metanneal.engine.chains.chain import Chain
from metanneal.engine.chains.snapshot import Snapshot, fitting_paths, restore

_ENGINE_ROOTS = ("rows", "penalties", "mix")


def restore_states(chain: Chain, paths: list[str], snapshot: Snapshot) -> None:
    """Raise `InputError` if they are not states of this space."""
    kernels = chain.kernels
    given = kernels.selection.weights.copy()
    engine_paths = [path for path in paths if path.partition(".")[0] in _ENGINE_ROOTS]
    restore(chain, fitting_paths(chain, engine_paths, snapshot), snapshot)
    kernels.selection.weights[:] = given
    if not kernels.holds_object:
        state, best = (chain.problem.space.validate(snapshot.arrays[name]) for name in ("state", "best"))
        kernels.best_copy[...] = best
        kernels.apply_method("replace")(kernels.state, state)


def cost_is_unchanged(chain: Chain) -> bool:
    """Rebuild the costs' caches, and tell whether the state costs what it did when it was stored."""
    stored = float(chain.counters.cost)
    chain.costs.evaluate_best_and_current()
    return chain.costs.is_same(stored, chain.counters.cost)
