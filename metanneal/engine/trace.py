"""The record of a run: a bounded summary, or every proposal."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from metanneal.engine.loop.counters import NEVER
from metanneal.engine.loop.loop import ACCEPTED, BEST, COST, MOVE, PROPOSED, TEMPERATURE
from metanneal.engine.objective.terms import INFEASIBLE

MAX_ROWS = 2048
_STEP, _TEMPERATURE, _LOG = 0, 1, 2


@attrs.frozen(eq=False)
class Trace:
    """Arrays with one entry for each recorded step. Calibration shows as temperature 0."""

    step: np.ndarray
    temperature: np.ndarray
    cost: np.ndarray
    """After the step, with any constraints' penalties."""
    best_cost: np.ndarray
    """Infinite until a state has met the constraints."""
    acceptance: np.ndarray
    """The share of proposals accepted since the entry before."""
    proposed_cost: np.ndarray | None = None
    """With `trace="proposals"`: in full, even if rejected. NaN where the move had nothing to propose."""
    move: np.ndarray | None = None
    """With `trace="proposals"`: the move's position in the problem's list."""

    def __len__(self) -> int:
        return len(self.step)


def joined(traces: Sequence[Trace], first_steps: Iterable[int]) -> Trace:
    """One trace after another, with their steps counted from `first_steps`."""
    by_name = {name: [getattr(each, name) for each in traces] for name in attrs.fields_dict(Trace)}
    by_name["step"] = [each.step + first for each, first in zip(traces, first_steps, strict=False)]
    kept = {name: columns for name, columns in by_name.items() if all(each is not None for each in columns)}
    return Trace(**{name: np.concatenate(columns) for name, columns in kept.items()})


class Recorder:
    """Keeps the steps that are multiples of a spacing, which widens at fixed steps as a run goes on."""

    def __init__(self, budget: int | None, every_proposal: bool, may_end_early: bool) -> None:
        self.budget = budget
        self.every_proposal = every_proposal
        # A run that may stop early records its first steps densely. That is slow, so other runs do not.
        self.first_horizon = MAX_ROWS if may_end_early else 64 * MAX_ROWS
        self.blocks = [np.empty((0, _LOG + 5))]
        self.latest = self.blocks[0]

    def spacing(self, step: int) -> tuple[int, int]:
        """The spacing of the entries after `step`, and up to which step that holds."""
        if self.every_proposal:
            return 1, NEVER
        horizon = self.first_horizon
        while horizon <= step:
            horizon *= 8
        covered = min(horizon, self.budget or NEVER)
        return 1 << ((covered - 1) // MAX_ROWS).bit_length(), horizon

    def add(self, step: int, ends: np.ndarray, plan: np.ndarray, log: np.ndarray) -> None:
        """Record the chunk that began after `step`."""
        spacing, horizon = self.spacing(step)
        rows = np.column_stack((ends, plan[:, TEMPERATURE], log))
        self.latest = rows[-1:].copy()
        if spacing > 1:
            rows = rows[ends % spacing == 0]
            if step == horizon // 8:
                earlier = np.concatenate(self.blocks)
                self.blocks = [earlier[earlier[:, _STEP] % spacing == 0]]
        if len(rows):
            self.blocks.append(rows)

    def trace(self) -> Trace:
        rows = np.concatenate(self.blocks)
        if len(self.latest) and (not len(rows) or rows[-1, _STEP] < self.latest[0, _STEP]):
            rows = np.concatenate((rows, self.latest))
        step, log = rows[:, _STEP].astype(np.int64), rows[:, _LOG:].T.copy()
        return Trace(
            step=step,
            temperature=rows[:, _TEMPERATURE].copy(),
            cost=log[COST],
            best_cost=np.where(log[BEST] < INFEASIBLE, log[BEST], np.inf),
            acceptance=np.diff(log[ACCEPTED], prepend=0) / np.diff(step, prepend=0),
            proposed_cost=log[PROPOSED] if self.every_proposal else None,
            move=log[MOVE].astype(np.int64) if self.every_proposal else None,
        )
