"""One run of HiGHS within an allowance of time, which may be estimated without a clock."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import highspy
import numpy as np

from metanneal.parts import Turn, clock
from metanneal_highs.scaling import Arrays

_STATUS, _CALLBACK = highspy.HighsModelStatus, highspy.cb.HighsCallbackType
_STOPS = _STATUS.kOptimal, _STATUS.kTimeLimit, _STATUS.kInterrupt, _STATUS.kSolutionLimit
_HEURISTICS = "rins", "rens", "root_reduced_cost", "feasibility_jump"
_WITHOUT_HEURISTICS = {
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_pscost_minreliable": 1,
} | {f"mip_heuristic_run_{name}": False for name in _HEURISTICS}
_CHECKS_AT_THE_ROOT, _ENTRIES_IN_AN_ITERATION = 40, 20_000


class _TimeEstimate(NamedTuple):
    """Rough seconds, for runs that must not depend on the clock."""

    run: float
    iteration: float
    check: float
    """During a run, HiGHS tells nothing of its work but by asking whether to go on."""
    check_at_the_root: float

    @staticmethod
    def of(entries: int, has_heuristics: bool) -> "_TimeEstimate":
        run, touched = 2e-3 + 1e-6 * entries, min(entries, _ENTRIES_IN_AN_ITERATION)
        if has_heuristics:
            return _TimeEstimate(run, 5e-5 + 2e-8 * touched, 7e-4 + 2e-6 * entries, 2e-3 + 8e-6 * entries)
        return _TimeEstimate(run, 5e-6 + 5e-10 * touched, 4e-4 + 1e-7 * entries, 1e-3 + 3e-7 * entries)

    def total(self, checks: int, iterations: int = 0) -> float:
        early = min(checks, _CHECKS_AT_THE_ROOT)
        by_checks = early * self.check_at_the_root + (checks - early) * self.check
        return self.run + max(by_checks, iterations * self.iteration)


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
        should_continue: Callable[[Progress], bool] | None = None,
        is_neighbourhood: bool = False,
        **options: Any,
    ) -> Outcome:
        """A neighbourhood has a good start, and is itself what HiGHS's heuristics would search."""
        self.latest, is_free = None, arrays.low < arrays.high
        is_free[0] |= not is_free.any()
        values = np.where(is_free, 0.0, arrays.low)
        highs, entries = _loaded(arrays, is_free, values)
        is_mixed = bool(arrays.is_whole[is_free].any())
        estimate = _TimeEstimate.of(entries, is_mixed and not is_neighbourhood)
        limit = min(seconds if self.turn.is_timed else math.inf, self.turn.deadline - clock())
        own = {"mip_rel_gap": 0.0, "random_seed": self.turn.seed % 2**31, "time_limit": max(limit, 1e-3)}
        if not self.turn.is_timed and not is_mixed:
            own["simplex_iteration_limit"] = int(min(max(seconds, 0) / estimate.iteration, 2**30))
        for name, value in (own | options | (_WITHOUT_HEURISTICS if is_neighbourhood else {})).items():
            highs.setOptionValue(name, value)
        if start is not None and is_mixed:
            solution = highspy.HighsSolution()
            solution.col_value = start[is_free]
            highs.setSolution(solution)
        began, checks, cancelled = time.perf_counter(), 0, threading.Event()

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
            spent = time.perf_counter() - began if self.turn.is_timed else estimate.total(checks)
            progress = Progress(spent, report.mip_primal_bound, report.mip_dual_bound)
            answer.user_interrupt = (
                cancelled.is_set()
                or spent > seconds
                or bool(should_continue and not should_continue(progress))
            )

        highs.setCallback(follow, None)
        highs.startCallback(_CALLBACK.kCallbackMipInterrupt)
        highs.startCallback(_CALLBACK.kCallbackMipImprovingSolution)
        _run_interruptibly(highs, cancelled)
        status, info, solution = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
        self.estimated += estimate.total(checks, info.simplex_iteration_count)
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
