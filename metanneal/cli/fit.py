from pathlib import Path
from typing import Any

import attrs
import click
from click.core import ParameterSource

from metanneal.cli import options
from metanneal.errors import InputError, default_float_errors
from metanneal.files import check_output


@click.command(short_help="Train a network on a table, and save it.")
@click.argument("data")
@options.columns
@click.option(
    "--model", default="synaptic.network", show_default=True, metavar="NAME", help="See metanneal plugins."
)
@click.option(
    "--max-bytes",
    type=click.IntRange(1),
    metavar="N",
    help="Limit the constants of the C export. The default model is then compact.network.",
)
@click.option(
    "--max-instructions",
    type=click.IntRange(1),
    metavar="N",
    help="Limit one prediction's instructions on a Cortex-M0. The default model is then compact.network.",
)
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A parameter of the model.")
@click.option(
    "--folds",
    type=int,
    default=5,
    show_default=True,
    metavar="K",
    help="For the validation score; 0 for none.",
)
@click.option(
    "--metric",
    metavar="NAME",
    help="A scikit-learn scorer; by default the cost if it is one, or accuracy, or r2.",
)
@click.option("-o", "--output", type=options.OUTPUT_FILE, required=True, metavar="MODEL.json")
@options.seed()
@options.jobs
@options.as_json
@options.reading
@default_float_errors()
def fit(
    data: str,
    model: str,
    max_bytes: int | None,
    max_instructions: int | None,
    settings: tuple[str, ...],
    folds: int,
    metric: str | None,
    output: Path,
    seed: int,
    jobs: int,
    as_json: bool,
    reading: Any,
    **columns: Any,
) -> None:
    """Train a network on all rows of DATA, and estimate its score on new rows by cross-validation."""
    options.check_not_an_input(output, data)
    check_output(output, "a model file")
    parameters = options.settings(settings)
    is_default_model = click.get_current_context().get_parameter_source("model") is ParameterSource.DEFAULT
    given = {"max_bytes": max_bytes, "max_instructions": max_instructions}
    limits = {name: limit for name, limit in given.items() if limit is not None}
    model = "compact.network" if (limits or columns["window"]) and is_default_model else model
    for name in limits.keys() & parameters:
        raise InputError(f"Pass --{name.replace('_', '-')} or --set {name}, not both.")
    import metanneal as ma
    from metanneal.learning.comparison.folds import checked_metric, is_metric, scorer
    from metanneal.learning.comparison.models import can_be_saved, named_model, takes_windows
    from metanneal.learning.estimators import as_input_errors
    from metanneal.learning.explanation.footprint import footprint_of
    from metanneal.learning.tables import read_dataset

    table = read_dataset(data, reading, **columns)
    options.print_notes(table.notes)
    if metric is None and is_metric(parameters.get("cost")):
        metric = parameters["cost"]
    estimator, metric = named_model(model, table.task, parameters), checked_metric(metric, table.task)
    if not can_be_saved(estimator):
        others = "synaptic, constructive, compact, mlp or linear_model" if not limits else "compact"
        raise InputError(f"{model} is not a network, so it cannot be saved. Use {others}.")
    if columns["window"] and not takes_windows(estimator):
        raise InputError(f"{model} takes no windows. Leave out --model, which then is compact.network.")
    for name in limits.keys() - estimator.get_params():
        raise InputError(
            f"{model} cannot keep to --{name.replace('_', '-')}. Leave out --model, which then is compact.network."
        )
    estimator.set_params(**limits)
    comparison = None
    if folds:
        splitting: Any = {"task": table.task, "groups": table.dependence}
        comparison = ma.compare(
            table.X, table.y, {model: estimator}, folds, seed, metric=metric, progress=True, **splitting
        )
        options.print_notes(comparison.notes)
    validated = comparison and comparison.best
    fitted, network, X, y = _trained(estimator, table, seed, jobs)
    options.print_notes(network.glitch_notes())
    ma.save(network, output)
    with as_input_errors():
        train_score = scorer(metric, y.to_numpy(), table.task)(fitted, X, y)
    compared = comparison and comparison.to_dict()
    summary: dict[str, Any] = {
        "model": model,
        "metric": metric,
        "score": validated and validated.score,
        "score_std": validated and validated.score_std,
        "baseline": compared and compared["baseline"],
        "folds": validated and len(validated.fold_scores),
        "tested_on": validated and table.dependence.tested_on,
        "recall": compared and compared["recall"].get(model),
        "train_score": train_score,
        "hidden_units": network.n_hidden_units,
        "parameters": network.n_parameters,
        "bytes": footprint_of(network).bytes,
        "instructions": getattr(fitted, "n_instructions_", None),
        "file": str(output),
        "notes": options.printed_notes(),
    }
    if as_json:
        return options.print_json(summary)
    if comparison and validated:
        spread = f"spread {validated.score_std:.3f} over {summary['folds']} folds of {summary['tested_on']}"
        click.echo(f"Validation {metric}: {validated.score:.3f} ({spread})")
        click.echo(comparison.baseline_sentence)
    click.echo(f"Training {metric}: {train_score:.3f}")
    size = f", bytes {summary['bytes']:,}" if hasattr(fitted, "n_bytes_") else ""
    size += f", instructions at most {summary['instructions']:,}" if summary["instructions"] else ""
    click.echo(
        f"Wrote {output}: hidden units {network.n_hidden_units:,}, parameters {network.n_parameters:,}{size}."
    )


def _trained(estimator: Any, table: Any, seed: int, jobs: int) -> tuple[Any, Any, Any, Any]:
    """The fitted model, its network, and the rows to score it on."""
    from metanneal.learning import TrainingSet
    from metanneal.learning.comparison.folds import sound_rows, unscored_notes
    from metanneal.learning.comparison.models import fitted_on, groups_for, prepared
    from metanneal.learning.estimators import as_input_errors
    from metanneal.learning.model_files import network_of

    rows: Any = slice(None)
    scored: Any = slice(None)
    if table.task == "regression" and len(table.X.shape) == 2:
        encoded = TrainingSet.from_table(table.X, table.y, task=table.task)
        rows, scored = sound_rows(encoded)
        options.print_notes(encoded.network(()).glitch_notes() + unscored_notes(encoded))
    X, y, groups = table.X[rows], table.y[rows], groups_for(estimator, table.dependence, rows)
    # scikit-learn's logistic regression has an n_jobs that does nothing but warn.
    n_jobs = None if type(estimator).__module__.startswith("sklearn.") else jobs
    with as_input_errors():
        fitted = fitted_on(prepared(estimator, random_state=seed, n_jobs=n_jobs), table.task, X, y, groups)
    network = network_of(fitted)
    if unit := table.y.attrs.get("unit"):
        network = attrs.evolve(
            network, outputs=tuple(attrs.evolve(each, unit=unit) for each in network.outputs)
        )
    return fitted, network, table.X[scored], table.y[scored]
