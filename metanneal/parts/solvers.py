"""An exact solver that takes turns with the annealing of a run."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import attrs
import numpy as np

BEFORE, AFTER_PILOT, AFTER_COOLING = range(3)


@attrs.define
class Findings:
    """What a solver has found so far. It updates this at once, so that Ctrl-C loses nothing."""

    state: np.ndarray | None = None
    """The best feasible state, whether the solver or a chain found it."""
    cost: float = math.inf
    bound: float = -math.inf
    """No feasible state costs less. It is infinite if there is none."""
    reserved: float = 0.0
    """The seconds that the solver wants after the cooling."""

    @property
    def is_optimal(self) -> bool:
        return self.cost <= self.bound < math.inf


class Turn(NamedTuple):
    moment: int
    """0 before the first step, 1 after a tenth of the budget, and 2 after the last step."""
    state: np.ndarray
    """The chains' best, which may be infeasible."""
    findings: Findings
    seconds: float
    """The run's whole budget. One of steps counts a microsecond for each."""
    is_timed: bool
    """Otherwise the solver must estimate its seconds without a clock, so that a seed repeats."""
    deadline: float
    """By `metanneal.parts.clock`, or infinite."""
    target: float
    seed: int


class Solver(ABC):
    """It is made for one problem, and runs in the caller's process however many chains there are."""

    @abstractmethod
    def take_turn(self, turn: Turn) -> None:
        """Update `turn.findings`. After a checkpoint, another instance may have had the earlier turns."""
