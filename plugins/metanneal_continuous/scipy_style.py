"""`minimize`, with the arguments and the result of SciPy's `dual_annealing`."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

import metanneal as ma
from metanneal.errors import InputError, InputTypeError, default_float_errors, suggest
from metanneal.parts import check_number, check_whole
from metanneal_continuous.local_search import ConfiguredSearch, LocalSearch
from metanneal_continuous.objective import Objective, Stop
from metanneal_continuous.quasi_newton import QuasiNewton
from metanneal_continuous.search import Search
from metanneal_continuous.spaces import Box
from metanneal_continuous.wide_bounds import search_wide

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

_ITERATIONS = 1000
_MINIMIZER_KEYS = ("method", "jac", "hess", "hessp", "bounds", "constraints", "tol", "callback", "options")


def _also_taking_func(function: Any) -> Any:
    """`dual_annealing` calls its first argument `func`, and SciPy's `minimize` calls it `fun`."""

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if "func" in keywords and not args and "fun" not in keywords:
            keywords["fun"] = keywords.pop("func")
        return function(*args, **keywords)

    return call


@_also_taking_func
@default_float_errors()
def minimize(
    fun: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    *,
    x0: Any = None,
    maxfun: float | None = None,
    maxiter: int | None = None,
    seed: Any = None,
    rng: Any = None,
    callback: Callable[[np.ndarray, float, int], Any] | None = None,
    integrality: Any = None,
    no_local_search: bool = False,
    minimizer_kwargs: Mapping[str, Any] | None = None,
    initial_temp: float | None = None,
    restart_temp_ratio: float | None = None,
    visit: float | None = None,
    accept: float | None = None,
) -> "OptimizeResult":
    """Find the global minimum of `fun(x, *args)` in a box, by annealing and local search.

    Args:
        fun: Returns one number, and is never called outside the box. `numba.njit` makes the run compiled.
            It may also be passed as `func`.
        bounds: A (low, high) pair for each variable, or SciPy's `Bounds`. Equal bounds pin a variable.
        args: Further arguments of `fun`.
        x0: A first guess, inside the box.
        maxfun: The evaluations to spend, local search included. It is never exceeded.
        maxiter: The budget in `dual_annealing`'s terms: 3 evaluations for each variable and iteration, plus
            100 for each variable. With neither budget, it is 1,000; with both, the smaller applies.
        seed: A whole number, a `Generator` or a `RandomState`.
        rng: Another name for `seed`.
        callback: `callback(x, f, context)` is called with new best points, from annealing (context 0) or local
            search (1). A true return value stops the search.
        integrality: True for the variables that take whole numbers only.
        no_local_search: Only anneal.
        minimizer_kwargs: Arguments of `scipy.optimize.minimize`, in place of the default local search.
        initial_temp: Each run's first temperature; by default from the spread of the costs.
        restart_temp_ratio: Each run's last temperature, as a fraction of its first.
        visit: The q of a Tsallis distribution for the jumps of single variables, in place of Cauchy's.
        accept: The q of the generalised Metropolis rule, in place of the plain one.

    Ctrl-C raises `KeyboardInterrupt`, whose `result` attribute holds the best so far.
    """
    if not callable(fun):
        raise InputTypeError(f"fun must be a function fun(x, *args), not {fun!r:.60}.")
    if callback is not None and not callable(callback):
        raise InputTypeError(f"callback must be a function callback(x, f, context), not {callback!r:.60}.")
    box, generator = Box(bounds, integrality), _generator(seed, rng)
    args = tuple(args) if isinstance(args, tuple | list) or _is_spread(fun, args) else (args,)
    objective = Objective(fun, args, box, _budget(maxfun, maxiter, len(box.free)), callback)
    search = Search(
        objective=objective,
        rng=generator,
        local_search=_local_search(no_local_search, minimizer_kwargs),
        visiting="cauchy" if visit is None else _tsallis(visit),
        acceptance="metropolis" if accept is None else _generalized_metropolis(accept),
        first_temperature=_optional("initial_temp", initial_temp, above=0),
        cooling=_optional("restart_temp_ratio", restart_temp_ratio, above=0, below=1),
    )
    objective.best = box.anywhere(generator) if x0 is None else _guess(box, x0)
    try:
        with suppress(Stop):
            if box.is_wide.any():
                search_wide(search, objective.best if x0 is not None else box.admit(0 * box.low))
            else:
                search.run(objective.best, x0 is not None)
    except KeyboardInterrupt as interrupt:
        interrupt.result = _result(objective, "Interrupted")  # type: ignore[attr-defined]
        raise
    if not objective.evaluations:
        return _result(objective, "The budget allowed no evaluation")
    if objective.best_cost == math.inf:
        raise InputError(
            f"fun was NaN or infinite at all {objective.evaluations:,} points tried. "
            "Check it, or pass an x0 where it is finite."
        )
    return _result(objective, "The callback stopped the search" if objective.was_stopped else None)


def _is_spread(fun: Any, args: Any) -> bool:
    """Whether an array stands for several arguments, as in SciPy. It is one where `fun` can take it so."""
    if not isinstance(args, np.ndarray) or not args.ndim:
        return False
    try:
        inspect.signature(fun).bind(None, args)
    except (TypeError, ValueError) as error:
        return isinstance(error, TypeError)
    return False


def _result(objective: Objective, failure: str | None) -> "OptimizeResult":
    from scipy.optimize import OptimizeResult

    done = "The budget of evaluations was spent" if len(objective.box.free) else "Every variable is pinned"
    return OptimizeResult(
        x=objective.best,
        fun=objective.best_cost,
        success=failure is None,
        status=int(failure is not None),
        message=[failure or done],
        nfev=objective.evaluations,
        njev=objective.gradients,
        nhev=objective.hessians,
        nit=math.ceil(objective.steps / (2 * len(objective.best))),
    )


def _budget(maxfun: Any, maxiter: Any, size: int) -> int:
    budgets = [] if maxfun is None or maxfun == math.inf else [check_whole("maxfun", maxfun)]
    if maxiter is not None or not budgets:
        iterations = _ITERATIONS if maxiter is None else check_whole("maxiter", maxiter, maximum=2**40)
        budgets.append(max(size, 1) * (3 * iterations + 100))
    return min(budgets)


def _generator(seed: Any, rng: Any) -> np.random.Generator:
    if seed is not None and rng is not None:
        raise InputTypeError("seed and rng are two names for one argument. Pass only one.")
    given = rng if seed is None else seed
    try:
        is_legacy = isinstance(given, np.random.RandomState)
        return np.random.default_rng(given.randint(2**31, size=4) if is_legacy else given)
    except (TypeError, ValueError):
        raise InputError(
            f"A seed must be a whole number from 0 or a NumPy Generator, not {given!r:.60}."
        ) from None


def _guess(box: Box, x0: Any) -> np.ndarray:
    try:
        return box.validate([x0] if np.isscalar(x0) else x0)
    except InputError as error:
        raise InputError(f"x0 does not fit the bounds. {error}") from None


def _optional(name: str, value: Any, **bounds: float) -> float | None:
    return None if value is None else check_number(name, value, **bounds)


def _tsallis(visit: Any) -> Any:
    return ma.use("tsallis", q=check_number("visit", visit, at_least=1, below=3))


def _generalized_metropolis(accept: Any) -> Any:
    return ma.use("generalized_metropolis", q=check_number("accept", accept))


def _local_search(
    no_local_search: bool, options: Mapping[str, Any] | None
) -> Callable[..., LocalSearch] | None:
    if options is not None and not isinstance(options, Mapping):
        raise InputTypeError(
            f"minimizer_kwargs must be a dict, such as {{'method': 'Powell'}}, not {options!r:.60}."
        )
    if no_local_search or not options:
        return None if no_local_search else QuasiNewton
    for is_at_fault, complaint in (
        ("args" in options, "cannot contain args. Pass args= to minimize instead"),
        (
            options.get("jac") is True,
            "cannot contain jac=True. Make fun return one number, and pass a function as jac",
        ),
        (options.get("constraints"), "cannot contain constraints. Use metanneal.Problem(constraints=...)"),
    ):
        if is_at_fault:
            raise InputError(f"minimizer_kwargs {complaint}.")
    for key in options:
        if key not in _MINIMIZER_KEYS:
            raise InputError(f"minimizer_kwargs has the unknown key {key!r}. {suggest(key, _MINIMIZER_KEYS)}")
    return functools.partial(ConfiguredSearch, options)
