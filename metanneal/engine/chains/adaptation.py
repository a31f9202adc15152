"""Decides when a chain adapts the probabilities of its moves and the weights of its penalties."""

from metanneal.engine.chains.builder import Kernels
from metanneal.engine.loop.counters import NEVER
from metanneal.engine.objective.terms import INFEASIBLE

_ADAPTATIONS = 200
"""In a whole run."""


class Adaptation:
    STORED = ("adapted_at",)

    def __init__(self, kernels: Kernels) -> None:
        self.kernels = kernels
        self.adapts_moves = kernels.settings.adapt and kernels.selection.has_choice
        self.adapted_at = 0

    def next_step(self, budget: int | None, seconds_per_step: float) -> int:
        kernels, seconds = self.kernels, self.kernels.settings.seconds
        if not self.adapts_moves and not kernels.objective.is_constrained:
            return NEVER
        least = 10 * len(kernels.moves)
        if kernels.why_interpreted is None and budget is None:  # Or Python would take most of a short run.
            least = 1000 + len(kernels.objective.rows.table)
        steps = (seconds or 0) / max(seconds_per_step, 1e-9) if budget is None else budget
        return self.adapted_at + max(int(steps // _ADAPTATIONS), least)

    def adapt(self, step: int, progress: float, steps: float, adapts_moves: bool = True) -> None:
        """`progress` is the share that is done of a cooling that takes `steps`."""
        kernels, objective = self.kernels, self.kernels.objective
        if self.adapts_moves and adapts_moves:
            kernels.selection.adapt()
        if objective.is_constrained:
            if objective.penalties.is_measuring() and adapts_moves:  # The temperatures were given.
                objective.penalties.end_measuring(step, kernels.counters.temperature)
            if not kernels.holds_object and kernels.state.dtype.kind == "f":
                objective.penalties.tolerate_thermal_noise(kernels.counters.temperature)
            objective.penalties.set_pace(progress, steps, kernels.counters.best < INFEASIBLE)
            kernels.counters.cost = objective.total()
        self.adapted_at = step
