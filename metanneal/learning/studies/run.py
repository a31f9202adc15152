"""Turns a study into independent runs, and makes them."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from metanneal.checkpoint_file import claimed
from metanneal.digests import UserCode, sources_of_outside_plugins
from metanneal.engine import Result, anneal
from metanneal.engine.checkpoint.digest import digest_of_content
from metanneal.errors import InputError, MetannealError
from metanneal.learning.studies import plan
from metanneal.learning.studies.outcome import Study
from metanneal.learning.tasks import Journal, run_tasks
from metanneal.parts import check_number, check_whole

_SHARES = np.append(np.linspace(0, 1, 30), np.geomspace(1e-3, 1, 30))
"""Of a run, at which its best cost is kept."""


def study(
    problems: Any,
    settings: Any,
    seeds: Any = 10,
    steps: int | None = None,
    seconds: float | None = None,
    n_jobs: int | None = None,
    checkpoint: Any = None,
    *,
    leave_out_moves: bool = False,
    progress: bool = False,
) -> Study:
    """Anneal every problem under every setting with every seed, and rank the settings.

    Args:
        problems: A dict from label to a `Problem`, a `Model` or the path of an instance. To score a network on
            other rows, give `(problem, X_test, y_test)`.
        settings: A dict from label to a dict of `moves`, `cost`, `constraints`, or arguments of `anneal`. A
            function of a problem's label may return that dict.
        seeds: How many, from 0, or a list of them. A setting's own `seed` is added to each.
        steps: The budget of each run, unless its setting has its own.
        seconds: Likewise.
        n_jobs: How many runs to make at once; -1 for one on each core. With `steps`, it never changes a result.
        checkpoint: A file that keeps the finished runs. Repeating the call makes only the others.
        leave_out_moves: Also run each setting without each of its moves in turn.
        progress: Whether to show a progress bar on standard error.
    """
    problems = plan.labelled(problems, "problems", "{'mine': problem}")
    settings = plan.labelled(settings, "settings", "{'default': {}}")
    seeds, budget = plan.checked_seeds(seeds), dict[str, Any]()
    if steps is not None:
        budget["steps"] = check_whole("steps", steps)
    if seconds is not None:
        budget["seconds"] = check_number("seconds", seconds, at_least=0)
    cases = _cases(problems, settings, budget, leave_out_moves)
    if len(cases) * len(seeds) > plan.MAX_RUNS:
        raise InputError(f"A study takes up to {plan.MAX_RUNS:,} runs. Split this one, or use fewer seeds.")
    sources_of = functools.cache(
        sources_of_outside_plugins
    )  # For this call only: a plugin may be edited later.
    names = {key: _name_of(key, case, sources_of) if checkpoint else repr(key) for key, case in cases.items()}
    # Seed by seed, so that a machine whose speed drifts favours no setting.
    tasks = {
        f"{names[key]} {seed}": functools.partial(_run, case, seed)
        for seed in seeds
        for key, case in cases.items()
    }
    with claimed(checkpoint):
        journal = Journal(checkpoint, "study") if checkpoint else None
        if journal:
            journal.results = {name: run for name, run in journal.results.items() if not run["error"]}
        results = run_tasks(tasks, journal, n_jobs, "Studying", progress)
    return Study({(*key, seed): results[f"{names[key]} {seed}"] for key in cases for seed in seeds})


def _cases(
    problems: dict[str, Any], settings: dict[str, Any], budget: dict[str, Any], leaves_out: bool
) -> dict[tuple[str, str], plan.Case]:
    sources, by_setting = {label: plan.opened(label, each) for label, each in problems.items()}, {}
    for label, setting in settings.items():
        by_setting[label] = own = dict[str, plan.Case]()
        for problem, source in sources.items():
            options = budget | plan.checked_setting(label, setting(problem) if callable(setting) else setting)
            try:
                own[problem] = plan.case_of(*source, options)
            except MetannealError as error:
                raise InputError(f"The setting {label!r} does not suit {problem!r}: {error}") from None
        for move, cases in plan.without_each_move(own).items() if leaves_out else ():
            if (name := f"{label} without {move}") in settings:
                raise InputError(f"leave_out_moves needs the label {name!r}. Rename that setting.")
            by_setting[name] = cases
    return {(problem, label): own[problem] for problem in sources for label, own in by_setting.items()}


def _name_of(labels: tuple[str, str], case: plan.Case, sources_of: Callable[..., list[bytes]]) -> str:
    """A changed problem, setting or plugin gets another name, and so is run again."""
    code = UserCode(*case[:2])
    content = case, sorted(code.digests.items()), sources_of(frozenset(code.plugins))
    return f"{labels!r} {digest_of_content(content)}"


def _run(case: plan.Case, seed: int) -> dict[str, Any]:
    try:
        result = anneal(case.problem, **case.options | {"seed": seed + case.options.get("seed", 0)})
        return {
            "cost": result.cost,
            "feasible": result.feasible,
            "violation": sum(result.violations.values()),
            "seconds": result.seconds,
            "steps": result.steps,
            "curve": _curve(result),
            "error": "",
            **_network_figures(case, result),
        }
    except Exception as error:
        return {"feasible": False, "error": f"{type(error).__name__}: {error}"}


def _curve(result: Result) -> list[list[float]]:
    """Pairs of a time and the best feasible cost. A trace has steps, which share the run's time equally here."""
    trace = result.trace
    at = np.unique(np.searchsorted(trace.step, _SHARES * result.steps))
    at = at[at < len(trace) - 1]
    points = np.column_stack((trace.step[at] / max(result.steps, 1) * result.seconds, trace.best_cost[at]))
    points = np.vstack((points, [[result.seconds, result.cost if result.feasible else np.inf]]))
    points[:, 1] = np.maximum(points[:, 1], points[-1, 1])  # The final cost is evaluated afresh.
    points = points[np.isfinite(points[:, 1])]
    return points[np.diff(points[:, 1], prepend=np.inf) < 0].tolist()


def _network_figures(case: plan.Case, result: Result) -> dict[str, Any]:
    if not hasattr(case.problem.space, "network"):
        return {}
    from sklearn.metrics import accuracy_score, r2_score

    network = case.problem.space.network(result.state)
    figures = {"hidden_units": network.n_hidden_units, "parameters": network.n_parameters}
    if hasattr(network, "n_bytes"):
        figures["bytes"] = network.n_bytes
    if case.test_rows:
        X, y = case.test_rows
        figures["test_score"] = (r2_score if network.classes is None else accuracy_score)(
            y, network.predict(X)
        )
    return figures
