"""`anneal`: rounds of work on the chains, with the progress bar, checkpoints and Ctrl-C between them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from metanneal.checkpoint_file import claimed
from metanneal.compiler import refresh_jitted
from metanneal.engine.chains.coordinator import Coordinator
from metanneal.engine.chains.executors import executor_for
from metanneal.engine.checkpoint.file import Checkpoint
from metanneal.engine.checkpoint.manager import CheckpointManager
from metanneal.engine.problem import Problem
from metanneal.engine.progress import progress_bar
from metanneal.engine.result import Event, Result
from metanneal.engine.settings import Settings, checked_jobs
from metanneal.engine.temperature.tempering import DEFAULT_RUNGS
from metanneal.errors import InputTypeError, default_float_errors
from metanneal.parts import Solver, check_number


@default_float_errors()
def anneal(
    problem: Problem,
    steps: int | None = None,
    seconds: float | None = None,
    *,
    target: float | None = None,
    patience: int | None = None,
    schedule: Any = "auto",
    acceptance: Any = "metropolis",
    adapt: bool = True,
    chains: int = 1,
    tempering: bool = False,
    n_jobs: int | None = None,
    start: Any = None,
    seed: Any = None,
    callback: Callable[[Event], Any] | None = None,
    progress: bool = False,
    checkpoint: Any = None,
    checkpoint_seconds: float = 30,
    trace: str = "summary",
    check: bool = False,
    solver: Solver | None = None,
) -> Result:
    """Minimise a problem's cost, and return the best state seen.

    Args:
        problem: What to anneal.
        steps: The most proposals to make, calibration included. With no budget, one that suits the size.
        seconds: The most time to take, without compilation. Beside `steps` it only stops the run.
        target: Stop at a cost this low.
        patience: Stop after this many steps without a new best.
        schedule: How the temperature falls; by default between calibrated temperatures.
        acceptance: Which rises in cost to accept.
        adapt: Whether to adapt the mix of moves and their step sizes.
        chains: How many independent chains to run. Budgets are for each.
        tempering: Hold the chains (8, if `chains` is 1) on a ladder of temperatures, and swap them.
        n_jobs: How many chains to work on at once; -1 for one on each core. It never changes the result.
        start: A good state to improve on. The automatic schedule then skips its hotter half.
        seed: With `steps` and no `seconds`, the same seed gives the same result.
        callback: Called with an `Event` about a thousand times, or a hundred for each of several chains.
            A true return value stops the run.
        progress: Whether to show a progress bar on standard error.
        checkpoint: A file to keep the run in. Repeating the call resumes from it.
        checkpoint_seconds: How often to write it.
        trace: "summary" for at most 2,049 entries, or "proposals" for every step with its full cost.
        check: Verify every delta and undo against a full evaluation, slowly, and name the part at fault.
        solver: An exact solver for this problem, which takes turns with the annealing.

    Ctrl-C raises `KeyboardInterrupt`, whose `result` attribute holds the best so far. So does that of
    an exception from your own code.
    """
    if not isinstance(problem, Problem):
        raise InputTypeError(f"anneal takes a Problem(space=..., cost=...), not {problem!r:.60}.")
    if callback is not None and not callable(callback):
        raise InputTypeError(f"callback must be a function of one event, not {callback!r:.60}.")
    if not isinstance(solver, Solver | None):
        raise InputTypeError(f"solver must be a metanneal.parts.Solver, not {solver!r:.60}.")
    n_jobs = checked_jobs(n_jobs)
    checkpoint_seconds = check_number("checkpoint_seconds", checkpoint_seconds, at_least=0)
    with claimed(checkpoint):
        file = None if checkpoint is None else Checkpoint(checkpoint)
        settings = Settings(
            steps=steps,
            seconds=seconds,
            target=target,
            patience=patience,
            schedule=schedule,
            acceptance=acceptance,
            adapt=bool(adapt),
            chains=DEFAULT_RUNGS if tempering and chains == 1 else chains,
            tempering=bool(tempering),
            seed=file.header.get("seed") if file and seed is None else seed,
            check=bool(check),
            trace=trace,
            start=start,
        )
        refresh_jitted(problem, settings)
        coordinator = Coordinator(problem, settings, callback, solver)
        manager = CheckpointManager(file, checkpoint_seconds, coordinator) if file else None
        return _run(coordinator, manager, n_jobs, progress)


def _run(
    coordinator: Coordinator, manager: CheckpointManager | None, n_jobs: int | None, progress: bool
) -> Result:
    try:
        (manager or coordinator).begin()
        with (
            progress_bar("Annealing", progress) as show,
            executor_for(coordinator.chains, n_jobs) as executor,
        ):
            while coordinator.running or coordinator.has_turn_left:
                coordinator.advance(executor)
                if manager:
                    manager.save_if_due(is_last=not coordinator.running)
                if progress:
                    show(*coordinator.progress())
    except BaseException as error:
        if not hasattr(error, "result"):
            with suppress(AttributeError):
                error.result = coordinator.partial_result(error)  # type: ignore[attr-defined]
        if manager:
            manager.flush(is_last=True)
        raise
    return coordinator.finish()
