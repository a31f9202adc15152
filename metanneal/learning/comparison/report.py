"""A comparison as a page of tables and figures."""

import functools
from typing import Any

import numpy as np

from metanneal.learning.comparison.outcome import Comparison, ModelOutcome
from metanneal.learning.experiments import Figure, Table
from metanneal.learning.pages import Section, write_page

_HALF_PAGE = 4.6


def write_report(comparison: Comparison, path: Any, title: str) -> None:
    sort = "a regression" if comparison.classes is None else f"{len(comparison.classes)} classes"
    about = f"{comparison.rows:,} rows, {sort}. Higher scores are better."
    height = max(3.2, 1 + 0.35 * len(comparison.models))
    figures = [
        Figure(
            "Score against size. Up and to the left is better.",
            functools.partial(_sizes, comparison),
            (_HALF_PAGE, height),
        ),
        Figure(
            "The score on each fold, and their mean.",
            functools.partial(_spread, comparison),
            (_HALF_PAGE, height),
        ),
    ]
    curves = [
        Figure(each.name, functools.partial(_curves, each), (3.0, 2.3))
        for each in comparison.models
        if each.curves
    ]
    confusions = [_confusion(each, comparison.classes or ()) for each in comparison.models if each.confusion]
    sections = [
        Section("", [comparison.advice, about, comparison.table(), *comparison.notes]),
        Section("Score, size and spread", figures),
        Section("Are the differences real?", _tests(comparison) if len(comparison.models) > 1 else []),
        Section(
            "Annealing",
            curves
            and [
                "Each model's own cost through its stages, one line for each fold.",
                *curves,
            ],
        ),
        Section(
            "Confusions",
            confusions
            and ["Held-out rows: the true class is at the left, the prediction above.", *confusions],
        ),
    ]
    write_page(path, title, sections)


def _tests(comparison: Comparison) -> list[Any]:
    if comparison.test_share is None:
        return ["With one split there is no telling. Cross-validate to measure the noise."]
    best = comparison.best
    rows = [
        [
            each.name,
            f"{best.score - each.score:.3f}",
            f"{comparison.p_value(each):.3f}",
            "worse" if comparison.is_worse(each) else "within noise",
        ]
        for each in comparison.models
        if each is not best
    ]
    caption = (
        f"Each model against the best, {best.name}, by a paired t-test corrected for the folds' shared rows. "
        "A gap within noise may still be real: more repeats tell more."
    )
    return [Table(caption, ["model", "gap", "p", "verdict"], rows)]


def _sizes(comparison: Comparison, figure: Any) -> None:
    axes = figure.subplots()
    for number, each in enumerate(comparison.models):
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
    axes.set(xscale="log", xlabel="parameters", ylabel=comparison.metric)
    if axes.containers:
        figure.legend(loc="outside lower center", ncols=2, frameon=False)


def _spread(comparison: Comparison, figure: Any) -> None:
    axes = figure.subplots()
    for number, each in enumerate(comparison.models):
        offsets = np.linspace(-0.2, 0.2, len(each.fold_scores)) * (len(each.fold_scores) > 1)
        axes.plot(each.fold_scores, number + offsets, "o", color=f"C{number}", alpha=0.6, markersize=5)
        axes.plot([each.score] * 2, [number - 0.35, number + 0.35], color="black")
    axes.set_yticks(range(len(comparison.models)), [each.name for each in comparison.models])
    axes.invert_yaxis()
    axes.set_xlabel(comparison.metric)
    axes.locator_params("x", nbins=4)


def _curves(model: ModelOutcome, figure: Any) -> None:
    axes = figure.subplots()
    for steps, costs in model.curves:
        axes.plot(steps, costs, linewidth=1)
    low, high = axes.dataLim.intervaly
    axes.set(xlabel="step", ylabel="cost", yscale="log" if high > 20 * low > 0 else "linear")
    axes.locator_params("x", nbins=3)


def _confusion(model: ModelOutcome, classes: tuple[Any, ...]) -> Table:
    rows = [
        [str(label), *(f"{count:,}" for count in row)]
        for label, row in zip(classes, model.confusion or (), strict=True)
    ]
    return Table(model.name, ["", *map(str, classes)], rows)
