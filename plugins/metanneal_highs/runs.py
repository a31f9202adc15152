"""One run of HiGHS within an allowance of time, which may be estimated without a clock."""

import math
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import highspy
import numpy as np

from metanneal.parts import Turn, clock
from metanneal_highs.scaling import Arrays

_STATUS, _CALLBACK = highspy.HighsModelStatus, highspy.cb.HighsCallbackType
_STOPS = _STATUS.kOptimal, _STATUS.kTimeLimit, _STATUS.kInterrupt, _STATUS.kSolutionLimit
# Estimated seconds: a fixed part, and one for each entry of the matrix.
_OF_A_RUN, _OF_AN_ITERATION, _OF_A_CHECK = (2e-3, 3e-6), (1e-5, 2e-9), (3e-4, 5e-7)


class Outcome(NamedTuple):
    values: np.ndarray | None
    bound: float
    """Infinite if the program is infeasible."""
    is_finished: bool
    reduced_costs: np.ndarray | None = None


class Progress(NamedTuple):
    seconds: float
    cost: float
    bound: float


class Runner:
    def __init__(self, turn: Turn) -> None:
        self.turn, self.began, self.estimated = turn, clock(), 0.0
        self.latest: np.ndarray | None = None
        """The best values of a run that was interrupted."""

    @property
    def spent(self) -> float:
        return clock() - self.began if self.turn.is_timed else self.estimated

    @property
    def is_late(self) -> bool:
        return clock() >= self.turn.deadline

    def run(
        self,
        arrays: Arrays,
        seconds: float,
        start: np.ndarray | None = None,
        goes_on: Callable[[Progress], bool] | None = None,
        **options: Any,
    ) -> Outcome:
        """Fixed columns are taken out first, since a neighbourhood is a small part of a program."""
        self.latest, is_free = None, arrays.low < arrays.high
        is_free[0] |= not is_free.any()
        values = np.where(is_free, 0.0, arrays.low)
        highs, entries = _loaded(arrays, is_free, values)
        is_mixed = bool(arrays.is_whole[is_free].any())
        prices = [fixed + each * entries for fixed, each in (_OF_A_RUN, _OF_AN_ITERATION, _OF_A_CHECK)]
        limit = min(seconds if self.turn.is_timed else math.inf, self.turn.deadline - clock())
        options = {
            "mip_rel_gap": 0.0,
            "random_seed": self.turn.seed % 2**31,
            "time_limit": max(limit, 1e-3),
        } | options
        if not self.turn.is_timed and not is_mixed:
            options["simplex_iteration_limit"] = int(min(seconds / prices[1], 2**30))
        for name, value in options.items():
            highs.setOptionValue(name, value)
        if start is not None and is_mixed:
            solution = highspy.HighsSolution()
            solution.col_value = start[is_free]
            highs.setSolution(solution)
        began, checks, cancelled = clock(), 0, threading.Event()

        def whole(part: Any) -> np.ndarray:
            found = values.copy()
            found[is_free] = part
            return found

        def follow(kind: int, message: str, report: Any, answer: Any, data: Any) -> None:
            nonlocal checks
            if kind == _CALLBACK.kCallbackMipImprovingSolution:
                self.latest = whole(report.mip_solution)
                return
            checks += 1
            spent = clock() - began if self.turn.is_timed else prices[0] + checks * prices[2]
            progress = Progress(spent, report.mip_primal_bound, report.mip_dual_bound)
            answer.user_interrupt = (
                cancelled.is_set() or spent > seconds or bool(goes_on and not goes_on(progress))
            )

        highs.setCallback(follow, None)
        highs.startCallback(_CALLBACK.kCallbackMipInterrupt)
        highs.startCallback(_CALLBACK.kCallbackMipImprovingSolution)
        _run_interruptibly(highs, cancelled)
        status, info, solution = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
        self.estimated += prices[0] + max(info.simplex_iteration_count * prices[1], checks * prices[2])
        if status == _STATUS.kInfeasible:
            return Outcome(None, math.inf, True)
        is_finished = status == _STATUS.kOptimal
        found = (
            whole(solution.col_value)
            if info.primal_solution_status == highspy.kSolutionStatusFeasible
            else None
        )
        if is_mixed:
            return Outcome(found, info.mip_dual_bound if status in _STOPS else -math.inf, is_finished)
        if not is_finished:
            return Outcome(found, -math.inf, False)
        return Outcome(found, info.objective_function_value, True, whole(solution.col_dual) * is_free)


def _loaded(arrays: Arrays, is_free: np.ndarray, fixed: np.ndarray) -> tuple[Any, int]:
    highs, used, matrix = highspy.Highs(), arrays.matrix @ fixed, arrays.matrix[:, is_free]
    row_low, row_high = arrays.row_low - used, arrays.row_high - used
    is_kept = (np.diff(matrix.indptr) > 0) | (row_low > 0) | (row_high < 0)
    matrix = matrix[is_kept]
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    highs.passModel(
        matrix.shape[1],
        matrix.shape[0],
        matrix.nnz,
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMinimize),
        arrays.cost @ fixed,
        arrays.cost[is_free],
        arrays.low[is_free],
        arrays.high[is_free],
        row_low[is_kept],
        row_high[is_kept],
        matrix.indptr.astype(np.int32),
        matrix.indices.astype(np.int32),
        matrix.data,
        arrays.is_whole[is_free].astype(np.int32),
    )
    return highs, matrix.nnz


def _run_interruptibly(highs: Any, cancelled: threading.Event) -> None:
    """HiGHS may go seconds without asking whether to stop, and Ctrl-C should not wait for that."""
    thread = threading.Thread(target=highs.run)
    thread.start()
    try:
        while thread.is_alive():
            thread.join(0.1)
    finally:
        cancelled.set()
