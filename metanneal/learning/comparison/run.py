"""The `compare` function: checks its arguments, and runs every model on every fold."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.checkpoint_file import claimed
from metanneal.errors import InputError, default_float_errors
from metanneal.learning.columns import Columns, as_pandas, is_frame
from metanneal.learning.comparison import byte_budgets, folds
from metanneal.learning.comparison.chance import constant_baseline, rare_class_warning
from metanneal.learning.comparison.checkpoint import FoldJournal, SharedInputs
from metanneal.learning.comparison.models import DEFAULT_MODELS, built_models, prepared, takes_windows
from metanneal.learning.comparison.outcome import Comparison, summarised
from metanneal.learning.dependence import Split, dependence_of, for_classes, is_count, splits_of
from metanneal.learning.estimators import as_input_errors, notes_on_values
from metanneal.learning.targets import check_no_markers, task_of
from metanneal.learning.tasks import run_tasks
from metanneal.learning.training_set import TrainingSet, checked_targets
from metanneal.learning.windows.encoding import Windows, checked_windows, has_windows
from metanneal.learning.windows.overlaps import dependence_of_windows, overlaps_of, without_overlaps
from metanneal.parts import check_number, check_whole

_MAX_DEFAULT_MODEL_SECONDS = 60
_WINDOW_MODELS = ("compact.network", "mlp", "linear_model")


@default_float_errors()
def compare(
    X: Any,
    y: Any,
    models: Any = None,
    cv: Any = 5,
    seed: int = 0,
    n_jobs: int | None = None,
    *,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    repeats: int = 1,
    task: str | None = None,
    metric: str | None = None,
    seconds: float | None = None,
    progress: bool = False,
    checkpoint: Any = None,
    max_bytes: int | Sequence[int] | None = None,
    spend_seconds: bool = False,
    groups: Any = None,
    times: Any = None,
) -> Comparison:
    """Cross-validate models on the same folds, with any preprocessing fitted inside each fold.

    Args:
        X: Raw features: numbers of any scale, missing values and text columns. Or (windows, samples, channels).
        y: Labels or numbers.
        models: Names, or a dict from label to a name or a scikit-learn estimator. By default both plugins'
            `network` and `published`, `mlp`, `linear_model` and `mlp_lbfgs`.
        cv: The number of stratified folds, a scikit-learn splitter, or pairs of training and test rows.
        seed: For the folds, and for every model that has no `random_state` of its own.
        n_jobs: How many folds to work on at once; -1 for one on each core.
        settings: Parameters for models that are given by name: `{"mlp": {"alpha": 1}}`.
        repeats: How often to repeat the cross-validation, with other folds and seeds.
        task: "classification" or "regression". By default text means classes, and so do integers that repeat,
            if there are up to 20 or `y` has a name such as label.
        metric: The name of a scikit-learn scorer; by default accuracy, or R².
        seconds: The same time limit for each fit of every annealer.
        progress: Whether to show a progress bar on standard error.
        checkpoint: A file that stores the finished folds. Repeating the call runs only the missing ones.
        max_bytes: One or several limits on a model's constants. Each model with that parameter runs at each, as
            `LABEL@BYTES`. The default models are then `compact.network`, `pruned_tree`, `int8_linear`,
            `int8_mlp`, `synaptic.ternary` and, for classes, `constructive.network`.
        spend_seconds: Whether to give each annealer as many steps as fill `seconds`.
        groups: Each row's subject. No subject is then in both the training and the test rows, also inside a model.
            Without `groups` and `times`, subjects, a log in time order and copies of rows are looked for, and decide
            the folds. False says that the rows are independent.
        times: Each row's time, as numbers or datetimes. Each fold then trains on earlier rows than it tests on.
    """
    seed, repeats = check_whole("seed", seed, 0, 2**31), check_whole("repeats", repeats, 1, 1000)
    seconds = None if seconds is None else check_number("seconds", seconds, above=0)
    if spend_seconds and seconds is None:
        raise InputError("There is no time to spend. Give seconds too, or --seconds.")
    budgets = [] if max_bytes is None else byte_budgets.checked_budgets(max_bytes)
    windows = X if has_windows(X) else None
    if windows is not None:
        windows = X if hasattr(X, "shape") else checked_windows(X)
        X = Windows.of(windows).table(windows)
    X, target_name = as_pandas(X), getattr(y, "name", None)
    y = checked_targets(y, Columns(X).rows)
    X, y = X if is_frame(X) else np.asarray(X), y.ravel() if y.size == len(y) else y
    task = task or task_of(X, y, target_name)
    has_classes, table = task == "classification", TrainingSet.from_table(X, y, task=task)
    check_no_markers(X, y, has_classes)
    metric = folds.checked_metric(metric, task)
    # With the user's own splits, each model looks at its training rows for itself.
    has_own_splits = groups is None and times is None and not is_count(cv)
    if windows is None:
        dependence = dependence_of(X, y, has_classes, False if has_own_splits else groups, times)
    else:
        overlaps = overlaps_of(windows)
        dependence = dependence_of_windows(overlaps, y, False if has_own_splits else groups, times)
    with as_input_errors():
        splits = splits_of(cv, X, y, has_classes, repeats, seed, dependence)
    if windows is not None:
        splits = without_overlaps(splits, overlaps)
        if not all(len(training) for training, _ in splits):
            raise InputError(
                "In some fold every training window overlaps a test window. Hold out longer stretches."
            )
        models = _WINDOW_MODELS if models is None and not budgets else models
    if has_classes and is_count(cv):
        splits = for_classes(splits, y, dependence, needs_two=metric != "accuracy")
    if not has_classes:
        learnt, scored = folds.sound_rows(table)
        splits = [(training[learnt[training]], test[scored[test]]) for training, test in splits]
    models = byte_budgets.default_models(task) if budgets and models is None else models
    chosen, notes = built_models(DEFAULT_MODELS[task] if models is None else models, task, settings or {}), []
    chosen = byte_budgets.at_budgets(chosen, budgets) if budgets else chosen
    if models is None and seconds is None:
        notes = _leave_out_slow(chosen, table, len(splits))
    # The command line has made its own notes on the table.
    found = () if groups is dependence else dependence.notes
    notes = [
        *found,
        *notes_on_values(X, table.network(())),
        *notes,
        *_single_row_classes(table),
        *folds.unscored_notes(table),
    ]
    read = {
        label: X if windows is None or not takes_windows(each) else windows for label, each in chosen.items()
    }
    if windows is not None and not all(map(takes_windows, chosen.values())):
        notes.append(
            f"Models other than compact get {X.shape[1]} summary features, whose bytes are not counted."
        )
    inputs = SharedInputs(
        X if windows is None else np.reshape(np.asarray(windows), (len(y), -1)),
        y,
        splits,
        task,
        metric,
        seed,
        seconds,
        bool(spend_seconds),
        dependence.inner_groups,
    )
    with claimed(checkpoint or None):
        journal = FoldJournal(checkpoint, inputs, chosen) if checkpoint else None
        name_of = journal.fold_name if journal else "{} {}".format
        folds.warm_up_all(chosen, X, y, n_jobs)
        tasks = {
            name_of(label, number): functools.partial(
                folds.run_fold,
                label,
                prepared(model, random_state=seed + number, seconds=seconds),
                read[label],
                y,
                split,
                task,
                metric,
                spend_seconds,
                None if has_own_splits else dependence,
            )
            for label, model in chosen.items()
            for number, split in enumerate(splits)
        }
        results = run_tasks(tasks, journal, n_jobs, "Validating", progress)
    outcome = Comparison(
        models=tuple(
            summarised(label, model, [results[name_of(label, number)] for number in range(len(splits))])
            for label, model in chosen.items()
        ),
        task=task,
        metric=metric,
        rows=len(y),
        classes=None if table.classes is None else tuple(table.classes.tolist()),
        test_share=_test_share(splits),
        notes=tuple(notes),
        byte_budgets=tuple(budgets),
        baseline=constant_baseline(y, splits, task, metric, dependence.groups is not None),
    )
    best = outcome.best
    if metric == "accuracy" and best.confusion and outcome.classes:
        notes += filter(None, [rare_class_warning(best.name, best.score, best.confusion, outcome.classes)])
    return attrs.evolve(outcome, notes=tuple(notes))


def _single_row_classes(table: TrainingSet) -> list[str]:
    """A note on the classes that have only one row, if there are any."""
    if table.classes is None:
        return []
    single = table.classes[np.bincount(table.targets, table.weights) == 1].tolist()
    listed = ", ".join(map(repr, single[:10]))
    return [f"A class of one row cannot be predicted when that row is held out: {listed}."] if single else []


def _test_share(splits: list[Split]) -> float | None:
    """Return the mean fraction of rows held out, or None if all splits are equal and only the seeds differ."""
    if all(np.array_equal(test, splits[0][1]) for _, test in splits):
        return None
    return float(np.mean([len(test) / (len(training) + len(test)) for training, test in splits]))


def _leave_out_slow(chosen: dict[str, Any], table: TrainingSet, fits: int) -> list[str]:
    """Remove the published methods that would take too long from `chosen`, and return a note on each."""
    notes = []
    outputs = len(table.outputs if table.classes is None else table.classes)
    for label, model in list(chosen.items()):
        if label.endswith(".published"):
            expected = fits * model._expected_seconds(*table.inputs.shape, outputs)
            if expected > _MAX_DEFAULT_MODEL_SECONDS:
                del chosen[label]
                notes.append(
                    f"{label} was left out, as it would take about {expected / 60:,.0f} min. "
                    f"To add it, name it among the models: --models {label},..."
                )
    return notes
