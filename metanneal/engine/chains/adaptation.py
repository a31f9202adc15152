"""Decides when a chain adapts the probabilities of its moves and the weights of its penalties."""

from metanneal.engine.chains.builder import Kernels
from metanneal.engine.loop.counters import NEVER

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
        least = 1000 if kernels.why_interpreted is None and budget is None else 10 * len(kernels.moves)
        steps = (seconds or 0) / max(seconds_per_step, 1e-9) if budget is None else budget
        return self.adapted_at + max(int(steps // _ADAPTATIONS), least)

    def adapt(
        self, step: int, temperature: float, progress: float, budget: float, is_first: bool = False
    ) -> None:
        """The first call, at the end of calibration, only sets the penalties' first weights."""
        kernels = self.kernels
        if self.adapts_moves and not is_first:
            kernels.selection.adapt()
        if kernels.objective.is_constrained:
            kernels.objective.penalties.adapt(step, temperature, progress, budget)
            kernels.counters.cost = kernels.objective.total()
        self.adapted_at = step
