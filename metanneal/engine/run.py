"""`anneal`: paces a chain, and attends to the clock, the callback and Ctrl-C between its chunks."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from metanneal.engine.chain import Chain, next_multiple
from metanneal.engine.objective import INFEASIBLE
from metanneal.engine.problem import Problem
from metanneal.engine.progress import Show, progress_bar
from metanneal.engine.result import Event, Result
from metanneal.engine.settings import Settings
from metanneal.errors import InputTypeError
from metanneal.parts import clock

_CHUNK_SECONDS = 0.03
_CALLBACKS = 1000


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
    start: Any = None,
    seed: Any = None,
    callback: Callable[[Event], Any] | None = None,
    progress: bool = False,
    trace: str = "summary",
    check: bool = False,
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
        start: A good state to improve on. The automatic schedule then skips its hotter half.
        seed: With `steps` and no `seconds`, the same seed gives the same result.
        callback: Called with an `Event` about a thousand times; a true return value stops the run.
        progress: Whether to show a progress bar on standard error.
        trace: "summary" for at most 2,049 entries, or "proposals" for every step with its full cost.
        check: Verify every delta and undo against a full evaluation, slowly, and name the part at fault.

    Ctrl-C raises `KeyboardInterrupt`, whose `result` attribute holds the best so far. So does that of
    an exception from your own code.
    """
    if not isinstance(problem, Problem):
        raise InputTypeError(f"anneal takes a Problem(space=..., cost=...), not {problem!r:.60}.")
    if callback is not None and not callable(callback):
        raise InputTypeError(f"callback must be a function of one event, not {callback!r:.60}.")
    settings = Settings(
        steps=steps,
        seconds=seconds,
        target=target,
        patience=patience,
        schedule=schedule,
        acceptance=acceptance,
        adapt=bool(adapt),
        seed=seed,
        check=bool(check),
        trace=trace,
        start=start,
    )
    began = clock()
    chain = Chain(problem, settings)
    try:
        with progress_bar("Annealing", progress) as show:
            _drive(chain, began, callback, show)
    except BaseException as error:
        chain.seconds = clock() - began
        if not hasattr(error, "result"):
            with suppress(AttributeError):
                reason = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
                error.result = chain.salvage(reason)  # type: ignore[attr-defined]
        raise
    return chain.finish()


def _drive(chain: Chain, began: float, callback: Callable[[Event], Any] | None, show: Show) -> None:
    seconds, chunk = chain.settings.seconds, 1
    # A budget too large ever to be spent must not starve the callback that is meant to end the run.
    most_between_calls = 2**18 if chain.compiled else 1000
    between_calls = chain.budget and min(max(chain.budget // _CALLBACKS, 1), most_between_calls)
    chain.begin()
    while not chain.stop_reason:
        chain.seconds = clock() - began
        if seconds is not None and chain.seconds >= seconds:
            chain.stop_reason = "seconds"
            break
        step, was_cooling = chain.step, chain.cooling is not None
        chunk = _chunk_size(chain, chunk)
        chain.advance(
            min(chunk, next_multiple(step, between_calls) - step) if callback and between_calls else chunk
        )
        due = chain.stop_reason or not between_calls or chain.step % between_calls == 0
        if callback and was_cooling and due and chain.step > step and callback(chain.event()):
            chain.stop_reason = chain.stop_reason or "callback"
        share = max(
            chain.step / chain.budget if chain.budget else 0, chain.seconds / seconds if seconds else 0
        )
        best = chain.tally.best
        show(1 if chain.stop_reason else share, f"best {best:.8g}" if best < INFEASIBLE else "")
    chain.seconds = clock() - began


def _chunk_size(chain: Chain, previous: int) -> int:
    """As many steps as fit a short while, growing gradually because the first timings are rough."""
    if not chain.seconds_per_step:
        return 1
    duration, seconds = _CHUNK_SECONDS, chain.settings.seconds
    if seconds is not None:
        duration = min(duration, seconds / 50, seconds - chain.seconds)
    return max(1, min(int(duration / chain.seconds_per_step), 512 * previous))
