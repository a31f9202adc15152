from pathlib import Path
from typing import Any

import attrs
import click

from metanneal.cli import options
from metanneal.errors import InputError
from metanneal.files import check_output


def _byte_budgets(context: Any, parameter: Any, values: tuple[str, ...]) -> list[int] | None:
    budgets: Any = options.split_commas(context, parameter, values)
    return [click.IntRange(1).convert(each, parameter, context) for each in budgets] if values else None


@click.command(short_help="Cross-validate several models on a table.")
@click.argument("data")
@options.columns
@click.option(
    "--models",
    multiple=True,
    callback=options.split_commas,
    metavar="A,B",
    help="Each a NAME from metanneal plugins, or LABEL=NAME.",
)
@click.option("--set", "settings", multiple=True, metavar="MODEL:KEY=VALUE", help="A model's parameter.")
@click.option("--folds", type=int, metavar="K", help="By default 5.")
@click.option("--test", type=options.INPUT_FILE, help="Score on this table instead of on folds.")
@click.option("--repeats", type=int, default=1, metavar="N", help="Repeat with other folds and seeds.")
@click.option("--metric", metavar="NAME", help="A scikit-learn scorer; by default accuracy, or r2.")
@click.option("--seconds", type=float, metavar="S", help="The same time limit for each annealer's fit.")
@click.option("--spend-seconds", is_flag=True, help="Give each annealer as many steps as fill --seconds.")
@click.option(
    "--max-bytes",
    multiple=True,
    callback=_byte_budgets,
    metavar="A,B",
    help="Compare the best models whose constants fit in each of these sizes.",
)
@click.option("--report", type=options.OUTPUT_FILE, help="Write an HTML page with plots.")
@options.checkpoint("the finished folds")
@options.seed()
@options.jobs
@options.scheduler
@options.as_json
@options.reading
def compare(
    data: str,
    models: tuple[str, ...],
    settings: tuple[str, ...],
    folds: int | None,
    test: Path | None,
    report: Path | None,
    jobs: int,
    scheduler: str | None,
    as_json: bool,
    reading: Any,
    **given: Any,
) -> None:
    """Cross-validate several models on DATA: a CSV, TSV, xlsx or Parquet file, or one of wine, iris, cancer,
    digits, circles, monk1, monk2 and monk3."""
    if test and folds is not None:
        raise InputError("Pass --folds or --test, not both.")
    if test and (given["group"] or given["time"]):
        raise InputError(
            "--test is a split of its own. Leave out --group and --time, and --drop their columns."
        )
    if test and given["window"]:
        raise InputError("--test takes no --window. Fit the model, and score it with predict --target.")
    options.check_not_an_input(report, data, test, given["checkpoint"])
    check_output(report, "a report")
    by_model = _settings_by_model(settings)
    from metanneal.learning.tables import read_dataset, read_like

    columns = "target", "task", "drop", "keep", "group", "time", "independent", "window", "hop"
    table = read_dataset(data, reading, **{name: given.pop(name) for name in columns})
    options.print_notes(table.notes)
    X, y, cv, groups = table.X, table.y, 5 if folds is None else folds, table.dependence
    if test:
        held_out = read_like(test, reading, table)
        options.print_notes(held_out.notes)
        X, y, cv, groups = _as_single_split(table, held_out)
    from metanneal.learning import comparison

    with options.cluster(scheduler):
        outcome = comparison.compare(
            X,
            y,
            _models_by_label(models),
            cv,
            n_jobs=jobs,
            settings=by_model,
            task=table.task,
            groups=groups,
            progress=True,
            **given,
        )
    if as_json:
        options.print_json(outcome.to_dict() | {"notes": [*options.printed_notes(), *outcome.notes]})
    else:
        click.echo(outcome)
    if report:
        attrs.evolve(outcome, notes=(*table.dependence.notes, *outcome.notes)).report(
            report, f"Models for {Path(data).name}"
        )
        options.print_notes([f"Wrote {report}."])


def _models_by_label(models: tuple[str, ...]) -> dict[str, str] | None:
    labelled = {model.partition("=")[0].strip(): model.rpartition("=")[2].strip() for model in models}
    if len(labelled) < len(models):
        raise InputError("--models names a model twice. Give each a label: --models a=NAME,b=NAME.")
    return labelled or None


def _settings_by_model(settings: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    by_model: dict[str, dict[str, Any]] = {}
    for key, value in options.settings(settings).items():
        model, colon, name = key.partition(":")
        if not colon:
            raise InputError(f"--set needs MODEL:KEY=VALUE, such as mlp:alpha=1, but {key!r} names no model.")
        by_model.setdefault(model, {})[name] = value
    return by_model


def _as_single_split(training: Any, test: Any) -> tuple[Any, Any, Any, Any]:
    """Concatenate two tables, and return X, y, the one split that separates them again, and the groups."""
    import numpy as np
    import pandas as pd

    X, y = (pd.concat(pair, ignore_index=True) for pair in ((training.X, test.X), (training.y, test.y)))
    X.attrs, inner = training.X.attrs, training.dependence.inner_groups
    groups = False if inner is None else np.pad(inner, (0, len(test.y)))
    return X, y, [np.split(np.arange(len(y)), [len(training.y)])], groups
