"""What a run does when it is given no budget or no schedule."""

from metanneal.engine.assembly import Assembly
from metanneal.parts import Schedule
from metanneal.parts.schedules import Auto


def chosen_budget(parts: Assembly) -> int | None:
    """In steps; None when only the time is limited."""
    problem, settings, objective = parts.problem, parts.settings, parts.objective
    if settings.steps is not None or settings.seconds is not None:
        return settings.steps
    suggested = problem.costs[0][0].default_steps(problem.space)
    if suggested is not None and len(objective.parts) == 1:
        return suggested
    if parts.why_interpreted:
        return min(max(2000 * parts.size, 20_000), 200_000)
    if objective.uses_only_deltas:
        return min(max(20_000 * parts.size, 500_000), 100_000_000)
    return min(max(20_000 * parts.size, 200_000), 2_000_000)


def chosen_schedule(parts: Assembly) -> Schedule:
    """The automatic one follows the problem's suggestion, or else its cost's, or else its space's."""
    problem, schedule = parts.problem, parts.settings.schedule
    if not isinstance(schedule, Auto):
        return schedule
    suggested = problem.schedule
    if suggested is None and parts.objective.is_single:
        suggested = problem.costs[0][0].default_schedule(problem.space)
    return schedule.following(suggested or problem.space.default_schedule())
