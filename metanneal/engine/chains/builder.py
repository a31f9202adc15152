"""Builds one chain's kernels from a problem's parts, and joins them into the loop."""

import warnings
from types import SimpleNamespace
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.compiler import CannotCompileError, is_jitted, jit_is_disabled
from metanneal.compiler.entry import bind
from metanneal.compiler.layout import Seen, describe
from metanneal.compiler.timing import clock_stopped
from metanneal.engine.adapters import FunctionCost, FunctionMove, Objects, private_copy
from metanneal.engine.chains.checks import CheckedMove, CheckedScorer, requiring_whole_states
from metanneal.engine.chains.replica_set import replica_set
from metanneal.engine.loop.best import Best
from metanneal.engine.loop.counters import COUNTERS, NOW, new_counters
from metanneal.engine.loop.loop import Loop, Step
from metanneal.engine.loop.move_selection import MoveSelection
from metanneal.engine.objective.constraint_functions import ConstraintFunctions
from metanneal.engine.objective.evaluation import ignore_change, ignore_state
from metanneal.engine.objective.objective import Objective
from metanneal.engine.problem import Problem, label
from metanneal.engine.settings import Settings
from metanneal.errors import InputError, InputTypeError, MetannealWarning
from metanneal.parts import Schedule, Setup, copy_state
from metanneal.parts.acceptance import Metropolis
from metanneal.parts.functions import name_of
from metanneal.parts.random import InterpretedRandom, Random, compiled_stream
from metanneal.parts.schedules import Auto


def _always(state: Any) -> bool:
    return True


def _never(change: Any) -> bool:
    return False


def _unscreened() -> tuple[float, int]:
    return 0.0, 0


class _Replace(NamedTuple):
    """The kind of change that every space has."""

    refresh: Any

    def apply(self, state: np.ndarray, change: np.ndarray) -> None:
        copy_state(change, state)
        self.refresh(state)


class _Admitted(NamedTuple):
    """A move's proposals, as the space mends them."""

    unmended: Any
    admit: Any

    def propose(self, state: np.ndarray, now: Any, rng: Random) -> Any:
        return self.admit(state, self.unmended(state, now, rng))


class _ByThreshold(NamedTuple):
    threshold: Any

    def accepts(self, rise: float, temperature: float, rng: Random) -> bool:
        return rise <= self.threshold(temperature, 1 - rng.uniform())


class Kernels:
    """A chain's state and kernels, compiled if possible."""

    state: Any
    best_copy: Any
    run: Any
    """The loop."""
    calibrate: Any
    """The loop before cooling begins, which never uses replicas."""
    measure: Any
    """A full evaluation."""
    _review: Any

    def __init__(self, problem: Problem, settings: Settings, generator: np.random.Generator) -> None:
        self.problem, self.settings, self.generator = problem, settings, generator
        self.holds_object = isinstance(problem.space, Objects)
        start = self._start()
        self.size = _size(start)
        self.state, self.best_copy = ([start], [start]) if self.holds_object else (start, start.copy())
        self.space = problem.space.kernel(start)
        setup = Setup(problem.space, self.space, start, is_metropolis=type(settings.acceptance) is Metropolis)
        self.objective = Objective(problem, setup, self._plain_cost)
        is_plain = self.objective.is_single and len(problem.weighted_moves) == 1
        setup = attrs.evolve(
            setup, rows=self.objective.rows, sole_cost=problem.costs[0][0] if is_plain else None
        )
        self.moves = [self._move_kernel(move, setup) for move, _ in problem.weighted_moves]
        self.acceptance = settings.acceptance.kernel()
        self.selection = MoveSelection(problem.weighted_moves, self._fixed_work(), self.objective.last_work)
        self.schedule = self._chosen_schedule()
        self.replicas = replica_set(problem, settings, setup, generator)
        seen: Seen = {}
        self.why_interpreted = self._why_not_compilable(seen) or self._compile(seen)
        if self.why_interpreted:
            self._join(compiled=False)

    def content(self, state: Any) -> Any:
        """A state as the user's code sees it."""
        return state[0] if self.holds_object else state

    def cost_of(self, state: Any) -> float:
        """Evaluate every term afresh, which rebuilds the costs' caches for this state."""
        self.measure(state)
        with np.errstate(invalid="ignore", over="ignore"):
            return self.objective.total()

    def review_replicas(self) -> None:
        """Look at the replicas of a run that has ended between two reviews."""
        step = int(self.now.step)
        if self.replicas and not self.replicas.were_reviewed_at(step):
            self.counters.cost = self._review(self.state, step)

    def apply_method(self, kind: str) -> Any:
        replace = _Replace(getattr(self.space, "refresh", ignore_state)).apply if kind == "replace" else None
        return getattr(self.space, f"apply_{kind}", replace)

    def _start(self) -> Any:
        space = self.problem.space
        if self.settings.start is not None:
            return space.validate(self.settings.start)
        if self.problem.start is not None:
            return private_copy(self.problem.start)
        start = space.start(self.generator)
        if not isinstance(start, np.ndarray) or not start.ndim:
            raise InputTypeError(f"{label(space)}.start must return a NumPy array, not {start!r:.60}.")
        return start.copy()

    def _chosen_schedule(self) -> Schedule:
        """The automatic one follows the problem's suggestion, or else its cost's, or else its space's."""
        problem, schedule = self.problem, self.settings.schedule
        if not isinstance(schedule, Auto):
            return schedule
        suggested = problem.schedule
        if suggested is None and self.objective.is_single:
            suggested = problem.costs[0][0].default_schedule(problem.space)
        return schedule.following(suggested or problem.space.default_schedule())

    def _move_kernel(self, move: Any, setup: Setup) -> Any:
        may_compile = isinstance(move, FunctionMove) and not self.settings.check
        return (may_compile and move.compiled_kernel(setup, self.generator)) or move.kernel(setup)

    def _fixed_work(self) -> np.ndarray:
        """Each move's work in a step, where a delta takes 1. A full evaluation grows with the state's length."""
        kinds = [move.kind for move, _ in self.problem.weighted_moves]
        has_deltas = np.array([self.objective.has_deltas(kind) or not self.settings.adapt for kind in kinds])
        return np.where(has_deltas | ~has_deltas.any(), 1.0, 1 + len(self.state) / 4)

    def _plain_cost(self, kernel: Any) -> Any:
        """Objects are always evaluated in full, since each change is a whole new object."""
        return SimpleNamespace(evaluate=kernel.evaluate) if self.holds_object else kernel

    def _why_not_compilable(self, seen: Seen) -> str | None:
        if self.settings.check:
            return "check=True verifies each step in Python"
        if self.holds_object:
            return "the problem has no space, so its states are Python objects"
        parts = [
            self.problem.space,
            *self.objective.parts,
            *(move for move, _ in self.problem.weighted_moves),
        ]
        kernels = [self.space, *self.objective.kernels, *self.moves]
        for part, kernel in zip([*parts, self.settings.acceptance], [*kernels, self.acceptance], strict=True):
            try:
                if isinstance(kernel, tuple) and jit_is_disabled():
                    return "NUMBA_DISABLE_JIT is set"
                describe(kernel, [], seen)
            except CannotCompileError as error:
                if isinstance(part, FunctionMove):
                    if hasattr(self.space, "admit_in_place") and not is_jitted(
                        getattr(part.function, "func", part.function)
                    ):
                        return f"the move {label(part)} is a Python function; decorate it with numba.njit"
                    return f"the move {label(part)} is a function; write it as a part with a kernel"
                if isinstance(part, FunctionCost) and not isinstance(kernel, tuple):
                    return f"{label(part)} is a Python function; decorate it with numba.njit"
                if isinstance(part, ConstraintFunctions):
                    name = name_of(part.first_python_function(self.state))
                    return f"{name} is a Python function; decorate it with numba.njit"
                return f"{label(part)} has no compiled form: {error}"
        return None

    def _compile(self, seen: Seen) -> str | None:
        with clock_stopped():
            self._join(compiled=True)
            rows = np.empty((0, 0))
            try:
                self.run = bind(self.run, seen, np.empty(0, np.int64), rows, rows)
                if not self.replicas:
                    self.calibrate = self.run
                elif self.schedule.needs_calibration():
                    self.calibrate = bind(self.calibrate, seen, np.empty(0, np.int64), rows, rows)
                if self.replicas:
                    self._review = bind(self._review, seen, self.state, 0)
                self.measure = bind(self.measure, seen, self.state)
            except CannotCompileError as failure:
                warnings.warn(f"Running interpreted, because {failure}", MetannealWarning, stacklevel=2)
                return "numba could not compile a kernel; the warning has its reasons"
        return None

    def _join(self, compiled: bool) -> None:
        self.now, self.counters = new_counters(NOW, compiled), new_counters(COUNTERS, compiled)
        stream: Any = compiled_stream if compiled else InterpretedRandom
        self.rng = stream(self.generator)
        keep = getattr(self.space, "keep", copy_state)
        self.best = Best(self.best_copy, keep, self.objective.rank, self.counters)
        steps = [self._step(number, compiled) for number in range(len(self.moves))]
        attempt = self.selection.attempt_method(steps, compiled and self.problem.has_interchangeable_moves())
        loop = Loop(self.state, attempt, self.objective.reweigh, self.rng, self.now, self.counters)
        self.run = self.calibrate = loop.run
        if self.replicas:
            refresh = getattr(self.space, "refresh", ignore_state)
            step = self.replicas.step(refresh, self.objective.kernels[0].evaluate, self.best)
            self.run, self._review = loop._replace(attempt=step.attempt).run, step.review
        measure = self.objective.measure
        self.measure = (lambda holder: measure(holder[0])) if self.holds_object else measure

    def _step(self, number: int, compiled: bool) -> Step:
        move, kernel = self.problem.weighted_moves[number][0], self.moves[number]
        apply = self.apply_method(move.kind)
        if apply is None:
            raise InputError(
                f"The move {label(move)} does not fit the space {label(self.problem.space)}, "
                f"which has no changes of the kind {move.kind!r}. Choose a move made for this space."
            )
        if not hasattr(kernel, "propose"):
            raise InputTypeError(f"The kernel of {label(move)} lacks the method propose(state, now, rng).")
        propose, possible = kernel.propose, getattr(kernel, "possible", _always)
        declines = getattr(kernel, "declines", _never)
        if self.holds_object:
            propose = lambda holder, now, rng: kernel.propose(holder[0], now, rng)  # noqa: E731
            if possible is not _always:
                possible = lambda holder: kernel.possible(holder[0])  # noqa: E731
        elif move.kind == "replace" and not compiled and not isinstance(move, FunctionMove):
            propose = requiring_whole_states(move, propose)
        if admit := getattr(self.space, f"admit_{move.kind}", None):
            propose = _Admitted(propose, admit).propose
        if self.settings.check:
            propose = CheckedMove(move, propose, declines, apply, self.problem.space).propose

        def checked(scorer: Any, cost: Any, methods: Any) -> Any:
            if not self.settings.check:
                return scorer
            in_full = methods.full_scorer(move.kind, apply, self.best)
            return CheckedScorer(scorer, in_full, cost, methods, move, self.now, self.objective.rows)

        scorer, stops_early = self.objective.scorer(move.kind, apply, self.best, checked)
        threshold = self.acceptance.threshold
        return Step(
            number=number,
            possible=possible,
            propose=propose,
            declines=declines,
            screened=getattr(kernel, "screened", _unscreened),
            feedback=getattr(kernel, "feedback", ignore_change) if self.settings.adapt else ignore_change,
            scorer=scorer,
            apply=apply,
            threshold=threshold,
            accepts=getattr(self.acceptance, "accepts", _ByThreshold(threshold).accepts),
            draws_first=stops_early,
            best=self.best,
            counters=self.counters,
        )


def _size(state: Any, depth: int = 0) -> int:
    """The number of variables, or a guess at it. Nested lists, dicts and arrays count by their items."""
    if isinstance(state, np.ndarray):
        return max(state.size, 1)
    items = list(state.values()) if isinstance(state, dict) else state
    if isinstance(items, list) and depth < 3:
        return max(
            sum(_size(item, depth + 1) if isinstance(item, list | np.ndarray) else 1 for item in items), 1
        )
    return max(len(state), 1) if hasattr(state, "__len__") else 10
