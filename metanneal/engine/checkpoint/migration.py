"""Resumes from a snapshot of other kernels, such as an earlier release's.

Their arrays may have other names, shapes or meanings, so only the states and the engine's own numbers are taken.
"""

import numpy as np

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
    if chain.objective.is_constrained and "rows.table" not in snapshot.arrays:
        _restore_weights_of_release_0_1(chain, snapshot)
    if not kernels.holds_object:
        state, best = (chain.problem.space.validate(snapshot.arrays[name]) for name in ("state", "best"))
        kernels.best_copy[...] = best
        kernels.apply_method("replace")(kernels.state, state)
        if kernels.replicas:
            kernels.replicas.kernel.fill(state)


def _restore_weights_of_release_0_1(chain: Chain, snapshot: Snapshot) -> None:
    """It had one weight for each constraint, after those of the costs. They were 0 during calibration."""
    penalties, weights = chain.objective.penalties, np.ones(len(chain.objective.rows.table))
    stored = snapshot.arrays["terms.weights"][len(chain.problem.costs) :]
    for name, weight in zip(chain.problem.constraints, stored, strict=False):
        weights[penalties.groups[name]] = weight
    penalties.set_weights(np.maximum(weights, 1e-300))


def cost_is_unchanged(chain: Chain, slack: float) -> bool:
    """Rebuild the costs' caches, and tell whether the state costs what it did when it was stored."""
    stored = float(chain.counters.cost)
    chain.costs.evaluate_best_and_current()
    return chain.costs.is_same(stored, chain.counters.cost, slack)
