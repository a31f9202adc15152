"""What a run does when it is given no budget."""

from metanneal.engine.chains.builder import Kernels


def chosen_budget(kernels: Kernels) -> int | None:
    """In steps; None when only the time is limited."""
    problem, settings, objective = kernels.problem, kernels.settings, kernels.objective
    if settings.steps is not None or settings.seconds is not None:
        return settings.steps
    if kernels.replicas:
        return kernels.replicas.last_step
    suggested = objective.parts[0].default_steps(problem.space)
    if suggested is not None and len(objective.parts) == 1:
        return getattr(kernels.moves[0], "default_steps", suggested)
    if kernels.why_interpreted:
        return min(max(5000 * kernels.size, 20_000), 200_000)
    # Small problems can afford the steps that usually find their optimum.
    is_quick = objective.uses_deltas and not problem.has_guided_moves()
    steps = max(20_000 * kernels.size, min(100_000 * kernels.size, 2_000_000) * is_quick)
    if objective.uses_only_deltas and not problem.has_guided_moves():
        return min(max(steps, 500_000), 100_000_000)
    return min(max(steps, 200_000), 2_000_000)
