"""The results of `compare`: scores, significance tests, a table and a recommendation."""

import math
from typing import Any

import attrs
import numpy as np

from metanneal.errors import plural
from metanneal.learning.categories import category_name
from metanneal.learning.comparison.chance import Baseline
from metanneal.learning.comparison.models import can_be_saved
from metanneal.learning.comparison.report import report_sections
from metanneal.learning.experiments import Table
from metanneal.learning.pages import table_as_html, table_as_text, write_page
from metanneal.learning.statistics import paired_p_value

_SIGNIFICANCE = 0.05
_SMALL_GAP = 0.02


@attrs.frozen(kw_only=True)
class ModelOutcome:
    """One model's results, averaged over the folds. Sizes and steps are None where they do not apply."""

    name: str
    score: float
    """The mean of `fold_scores`."""
    score_std: float
    """The standard deviation of `fold_scores`."""
    train_score: float
    """The mean score on the training rows."""
    hidden_units: float | None
    parameters: float | None
    bytes: float | None = None
    """The size of the constants: of a network's C export, or of a baseline that fits a size."""
    largest_bytes: int | None = None
    """The same in the fold where it was largest."""
    max_bytes: int | None = None
    """The model's limit on its size, if it has one."""
    steps: float | None
    fit_seconds: float
    """The time of one fit, without compilation."""
    compiled: bool | None
    remark: str | None
    can_be_saved: bool = True
    """Whether it is a network or can be converted to one, and so be saved and exported."""
    fold_scores: list[float]
    """The score on each fold's test rows."""
    confusion: list[list[int]] | None = attrs.field(repr=False)
    """The confusion matrix, summed over the folds, with a row for each true class."""
    recall: list[float] | None = attrs.field(default=None, repr=False)
    """For each class, the share of its held-out rows that were found; NaN if none was held out."""
    curves: list[Any] = attrs.field(repr=False)


def summarised(name: str, model: Any, folds: list[dict[str, Any]]) -> ModelOutcome:
    def mean(key: str) -> Any:
        values: Any = [fold.get(key) for fold in folds]  # Folds from an older checkpoint have no bytes.
        return None if None in values else float(np.mean(values))

    scores, compiled = [fold["score"] for fold in folds], mean("compiled")
    return ModelOutcome(
        name=name,
        **{
            key: mean(key)
            for key in ("score", "train_score", "hidden_units", "parameters", "bytes", "steps", "fit_seconds")
        },
        largest_bytes=None if mean("bytes") is None else max(fold["bytes"] for fold in folds),
        max_bytes=getattr(model, "max_bytes", None),
        score_std=float(np.std(scores, ddof=1)) if len(scores) > 1 else 0.0,
        compiled=None if compiled is None else compiled == 1,
        remark=model._remark() if hasattr(model, "_remark") else None,
        can_be_saved=can_be_saved(model),
        fold_scores=scores,
        confusion=folds[0]["confusion"] and np.sum([fold["confusion"] for fold in folds], axis=0).tolist(),
        recall=_recall(folds),
        curves=[fold["curve"] for fold in folds if fold["curve"]],
    )


def _recall(folds: list[dict[str, Any]]) -> list[float] | None:
    if folds[0]["confusion"]:
        confusion = np.sum([fold["confusion"] for fold in folds], axis=0)
        hits, rows = confusion.diagonal(), confusion.sum(axis=1)
    elif all("class_rows" in fold for fold in folds):
        hits, rows = (np.sum([fold[key] for fold in folds], axis=0) for key in ("class_hits", "class_rows"))
    else:
        return None
    return np.where(rows > 0, hits / np.maximum(rows, 1), np.nan).tolist()


def _count(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 or value == round(value) else f"{value:.1f}"


def _rank(model: ModelOutcome) -> float:
    return -math.inf if math.isnan(model.score) else model.score


@attrs.frozen(kw_only=True, repr=False)
class Comparison:
    """The result of `compare`. It prints as a table, and `comparison["mlp"]` is that model's outcome."""

    models: tuple[ModelOutcome, ...]
    task: str
    metric: str
    rows: int
    classes: tuple[Any, ...] | None
    test_share: float | None
    notes: tuple[str, ...]
    """Remarks for the reader, such as which models were left out."""
    byte_budgets: tuple[int, ...] = ()
    """The values of `max_bytes` that were compared."""
    baseline: Baseline | None = None
    """The `score` of a constant answer, and its `name`."""

    def __getitem__(self, name: str) -> ModelOutcome:
        return {model.name: model for model in self.models}[name]

    def __iter__(self) -> Any:
        return iter(self.models)

    @property
    def best(self) -> ModelOutcome:
        """The model with the highest score."""
        return max(self.models, key=_rank)

    def p_value(self, model: ModelOutcome) -> float | None:
        """The p-value of `model`'s gap to the best model, by Nadeau and Bengio's corrected paired t-test.

        It is None when there is only one split, because the variance cannot then be estimated.
        """
        if self.test_share is None:
            return None
        return paired_p_value(np.subtract(self.best.fold_scores, model.fold_scores), self.test_share)

    def is_worse(self, model: ModelOutcome) -> bool:
        p_value = self.p_value(model)
        return p_value is not None and p_value < _SIGNIFICANCE

    @property
    def advice(self) -> str:
        """Recommends the smallest model that can be saved, is close to the best and is not significantly worse."""
        if self.byte_budgets:
            return self._advice_by_budget()
        if len(self.models) == 1:
            return ""
        savable = tuple(each for each in self.models if each.can_be_saved)
        if self.best.can_be_saved or not savable:
            return self._pick(savable or self.models)
        others = attrs.evolve(self, models=savable)
        return (
            f"{others._pick(savable)} This leaves out {self.best.name}, which scores "
            f"{self.best.score:.3f} but cannot be saved or exported."
        )

    @property
    def baseline_sentence(self) -> str:
        if self.baseline is None or math.isnan(self.baseline.score):
            return ""
        verdict = " No model does better." * (self.best.score <= self.baseline.score)
        return f"Always answering {self.baseline.name} scores {self.baseline.score:.3f}.{verdict}"

    def _pick(self, models: tuple[ModelOutcome, ...]) -> str:
        best = self.best
        allowed = _SMALL_GAP * (abs(best.score) if self.metric.startswith("neg_") else 1)
        close = [each for each in models if best.score - each.score <= allowed and not self.is_worse(each)]
        pick = min(close or [best], key=lambda each: (each.parameters or math.inf, -each.score))
        if pick is best or (pick.parameters or math.inf) >= (best.parameters or math.inf):
            return f"Pick {best.name}: it scores highest, and no smaller model comes close."
        size = f"{pick.parameters:,.0f} parameters"
        if pick.score == best.score:
            return f"Pick {pick.name}: no model scores higher, and with {size} it is the smallest that does as well."
        caveat = "on this one split" if self.test_share is None else "which is within the noise"
        gap = best.score - pick.score
        return f"Pick {pick.name}: it has {size} and trails {best.name} by only {gap:.3f}, {caveat}."

    def _advice_by_budget(self) -> str:
        """Name the best model within each budget, whichever budget it was given."""
        sentences = []
        for budget in self.byte_budgets:
            fitting = [each for each in self.models if (each.largest_bytes or math.inf) <= budget]
            if fitting:
                best = max(fitting, key=lambda each: (_rank(each), -(each.bytes or 0)))
                sentences.append(f"Within {budget:,} bytes, {best.name} scores highest: {best.score:.3f}.")
                if not best.can_be_saved and (savable := [each for each in fitting if each.can_be_saved]):
                    best = max(savable, key=_rank)
                    sentences[-1] += (
                        f" It cannot be exported. The best that can is {best.name}: {best.score:.3f}."
                    )
        return "\n".join(sentences)

    def table(self) -> Table:
        size = "bytes" if self.byte_budgets else "parameters"
        header = ["model", self.metric, "spread", "training", "units", size, "fit (s)", "note"]
        rows = [
            [
                each.name,
                *(f"{score:.3f}" for score in (each.score, each.score_std, each.train_score)),
                _count(each.hidden_units),
                _count(getattr(each, size)),
                f"{each.fit_seconds:.3f}",
                ", ".join(filter(None, [each.remark, "interpreted" * (each.compiled is False)])),
            ]
            for each in self.models
        ]
        width = len(header) - (not any(row[-1] for row in rows))
        folds = len(self.best.fold_scores)
        counted = plural(folds, "fit" if self.test_share is None else "fold")
        caption = f"Means of {counted}; the spread is the score's standard deviation."
        return Table(caption, header[:width], [row[:width] for row in rows])

    def to_dict(self) -> dict[str, Any]:
        """Return the data that `metanneal compare --json` prints."""

        def is_shown(field: Any, value: Any) -> bool:
            return field.name not in ("curves", "can_be_saved", "recall") and not (
                field.name.endswith("bytes") and value is None
            )

        models = [
            {**attrs.asdict(each, filter=is_shown), "p_value": self.p_value(each)} for each in self.models
        ]
        keys = "task", "metric", "rows", "classes", "advice", "notes"
        baseline = self.baseline and attrs.asdict(self.baseline)
        recall = {
            each.name: dict(zip(map(category_name, self.classes or ()), each.recall, strict=True))
            for each in self.models
            if each.recall
        }
        return {
            "models": models,
            "baseline": baseline,
            "recall": recall,
            **{key: getattr(self, key) for key in keys},
        }

    def report(self, path: Any, title: str = "Comparison of models") -> None:
        """Write a self-contained HTML page that opens offline."""
        task = "a regression" if self.classes is None else f"{len(self.classes)} classes"
        about = f"{self.rows:,} rows, {task}. Higher scores are better."
        summary: list[str | Table] = [self.advice, about, self.table(), self.baseline_sentence, *self.notes]
        tests = self._significance_tests()
        sections = report_sections(
            self.models, self.metric, self.classes or (), summary, tests, self.byte_budgets
        )
        write_page(path, title, sections)

    def _significance_tests(self) -> list[str | Table]:
        if len(self.models) == 1:
            return []
        if self.test_share is None:
            return ["One split is too few for a significance test. Cross-validate to measure the noise."]
        best = self.best
        rows = [
            [
                each.name,
                f"{best.score - each.score:.3f}",
                f"{self.p_value(each):.3f}",
                "worse" if self.is_worse(each) else "within noise",
            ]
            for each in self.models
            if each is not best
        ]
        caption = (
            f"Each model against the best, {best.name}, by a paired t-test corrected for the folds' shared rows. "
            "A gap within noise may still be real: more repeats tell more."
        )
        return [Table(caption, ["model", "gap", "p", "verdict"], rows)]

    def __repr__(self) -> str:
        return "\n\n".join(
            filter(None, [table_as_text(self.table()), self.baseline_sentence, self.advice, *self.notes])
        )

    def _repr_html_(self) -> str:
        return table_as_html(self.table(), [self.baseline_sentence, self.advice, *self.notes])
