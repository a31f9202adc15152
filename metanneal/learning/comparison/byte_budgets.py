"""Compares models at several sizes: one copy of each model for each value of `max_bytes`."""

from typing import Any

import numpy as np
from sklearn.base import clone

from metanneal.errors import InputError
from metanneal.parts import check_whole

DEFAULT_SIZED_MODELS = ("compact.network", "pruned_tree", "int8_linear", "int8_mlp")
_UNSIZED_MODELS = {
    "classification": ("synaptic.ternary", "constructive.network"),
    "regression": ("synaptic.ternary",),
}
"""The annealers that take no budget. They are compared at the size that they come to."""


def default_models(task: str) -> tuple[str, ...]:
    return DEFAULT_SIZED_MODELS + _UNSIZED_MODELS[task]


def checked_budgets(max_bytes: Any) -> list[int]:
    listed: Any = max_bytes if np.iterable(max_bytes) and not isinstance(max_bytes, str) else [max_bytes]
    budgets = sorted({check_whole("max_bytes", each, 1) for each in listed})
    if not budgets:
        raise InputError("max_bytes is empty. Give one or more numbers of bytes, such as [64, 256].")
    return budgets


def at_budgets(models: dict[str, Any], budgets: list[int]) -> dict[str, Any]:
    """Replace each model that has the parameter `max_bytes` by a copy for each budget."""
    sized = {label: model for label, model in models.items() if "max_bytes" in model.get_params()}
    if not sized:
        raise InputError(
            f"None of these models takes max_bytes. Add one that does: {', '.join(DEFAULT_SIZED_MODELS)}."
        )
    copies = {
        label + budget_suffix(budget): clone(model).set_params(max_bytes=budget)
        for budget in budgets
        for label, model in sized.items()
    }
    return copies | {label: model for label, model in models.items() if label not in sized}


def budget_suffix(budget: int | None) -> str:
    return "" if budget is None else f"@{budget}"
