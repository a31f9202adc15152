"""Makes an annealer use its time limit, by finding the number of steps that fills it."""

from collections.abc import Callable
from typing import Any

from sklearn.base import clone

_ENOUGH, _AIM = 0.85, 0.95
"""Shares of the limit. The aim is below 1 because a fit that is cut short does not finish cooling."""
_MAX_REFITS = 4


def fit_spending_seconds(model: Any, timed_fit: Callable[[Any], tuple[Any, float]]) -> tuple[Any, float]:
    """Fit again with more steps until a fit takes most of the model's `seconds`. Return it and its time.

    A model with no steps or no time limit is fitted once.
    """
    parameters = model.get_params()
    fitted, seconds = timed_fit(clone(model))
    if "steps" not in parameters or not parameters.get("seconds"):
        return fitted, seconds
    limit, steps_before, seconds_before = parameters["seconds"], 0, 0.0
    for _ in range(_MAX_REFITS):
        steps = getattr(getattr(fitted, "result_", None), "steps", 0)
        if seconds >= _ENOUGH * limit or steps <= steps_before:
            break
        # A line through the last two fits allows for the time that does not go into steps.
        rate = (steps - steps_before) / max(seconds - seconds_before, seconds / 10)
        more = int(steps + rate * (_AIM * limit - seconds))
        steps_before, seconds_before = steps, seconds
        fitted, seconds = timed_fit(clone(model).set_params(steps=more))
    return fitted, seconds
