"""The figures and the layout of a comparison's HTML report."""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from metanneal.learning.comparison.byte_budgets import budget_suffix
from metanneal.learning.experiments import Figure, Table
from metanneal.learning.pages import Section

_HALF_PAGE_INCHES = 4.6


class ModelResults(Protocol):
    """The results of one model that the report shows."""

    @property
    def name(self) -> str: ...
    @property
    def score(self) -> float: ...
    @property
    def score_std(self) -> float: ...
    @property
    def fold_scores(self) -> list[float]: ...
    @property
    def parameters(self) -> float | None: ...
    @property
    def bytes(self) -> float | None: ...
    @property
    def max_bytes(self) -> int | None: ...
    @property
    def curves(self) -> list[Any]: ...
    @property
    def confusion(self) -> list[list[int]] | None: ...


def report_sections(
    models: Sequence[ModelResults],
    metric: str,
    classes: Sequence[Any],
    summary: Sequence[str | Table],
    significance: Sequence[str | Table],
    byte_budgets: Sequence[int],
) -> list[Section]:
    """Return the report's sections: the given summary and significance tests, and the models' figures."""
    inches = _HALF_PAGE_INCHES, max(3.2, 1 + 0.35 * len(models))
    figures = [
        Figure(
            "Score against size. Up and to the left is better.",
            functools.partial(_plot_bytes, models, metric, byte_budgets)
            if byte_budgets
            else functools.partial(_plot_sizes, models, metric),
            inches,
        ),
        Figure(
            "The score on each fold, and their mean.",
            functools.partial(_plot_fold_scores, models, metric),
            inches,
        ),
    ]
    curves = [
        Figure(each.name, functools.partial(_plot_curves, each), (3.0, 2.3)) for each in models if each.curves
    ]
    confusions = [_confusion_table(each, classes) for each in models if each.confusion]
    return [
        Section("", summary),
        Section("Score, size and spread", figures),
        Section("Are the differences real?", significance),
        Section(
            "Annealing",
            curves and ["Each model's own cost through its stages, one line for each fold.", *curves],
        ),
        Section(
            "Confusions",
            confusions
            and ["Held-out rows: the true class is at the left, the prediction above.", *confusions],
        ),
    ]


def _plot_sizes(models: Sequence[ModelResults], metric: str, figure: Any) -> None:
    axes = figure.subplots()
    for number, each in enumerate(models):
        if each.parameters:
            marker = "osD^vP"[number % 6]
            axes.errorbar(
                each.parameters,
                each.score,
                each.score_std,
                fmt=marker,
                color=f"C{number}",
                label=each.name,
                elinewidth=1,
                markerfacecolor="none",
                markersize=8,
            )
    axes.set(xscale="log", xlabel="parameters", ylabel=metric)
    if axes.containers:
        figure.legend(loc="outside lower center", ncols=2, frameon=False)


def _plot_bytes(models: Sequence[ModelResults], metric: str, budgets: Sequence[int], figure: Any) -> None:
    """A line for each model through its budgets, at the bytes that it used."""
    axes = figure.subplots()
    lines: dict[str, list[tuple[float, float, float]]] = {}
    for each in models:
        if each.bytes:
            label = each.name.removesuffix(budget_suffix(each.max_bytes))
            lines.setdefault(label, []).append((each.bytes, each.score, each.score_std))
    for number, (label, points) in enumerate(lines.items()):
        style = "osD^vP"[number % 6] + "-"
        axes.errorbar(*np.transpose(points), fmt=style, label=label, elinewidth=0.6, markerfacecolor="none")
    for budget in budgets:
        axes.axvline(budget, color="gray", linewidth=0.6, linestyle=":")
    axes.set(xlabel="bytes of constants", ylabel=metric)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)


def _plot_fold_scores(models: Sequence[ModelResults], metric: str, figure: Any) -> None:
    axes = figure.subplots()
    for number, each in enumerate(models):
        offsets = np.linspace(-0.2, 0.2, len(each.fold_scores)) * (len(each.fold_scores) > 1)
        axes.plot(each.fold_scores, number + offsets, "o", color=f"C{number}", alpha=0.6, markersize=5)
        axes.plot([each.score] * 2, [number - 0.35, number + 0.35], color="black")
    axes.set_yticks(range(len(models)), [each.name for each in models])
    axes.invert_yaxis()
    axes.set_xlabel(metric)
    axes.locator_params("x", nbins=4)


def _plot_curves(model: ModelResults, figure: Any) -> None:
    axes = figure.subplots()
    for steps, costs in model.curves:
        axes.plot(steps, costs, linewidth=1)
    low, high = axes.dataLim.intervaly
    axes.set(xlabel="step", ylabel="cost", yscale="log" if high > 20 * low > 0 else "linear")
    axes.locator_params("x", nbins=3)


def _confusion_table(model: ModelResults, classes: Sequence[Any]) -> Table:
    rows = [
        [str(label), *(f"{count:,}" for count in row)]
        for label, row in zip(classes, model.confusion or (), strict=True)
    ]
    return Table(model.name, ["", *map(str, classes)], rows)
