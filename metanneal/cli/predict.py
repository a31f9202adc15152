import csv
import io
import math
import sys
from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.errors import InputError, plural
from metanneal.files import check_output, write_atomically

_LISTED_CLASSES = 10
_LISTED_COLUMNS = 3


@click.command(short_help="Apply a saved model to a table.")
@click.argument("model", type=options.INPUT_FILE)
@click.argument("data")
@click.option("--probabilities", is_flag=True, help="Add a column for each class.")
@click.option("--target", metavar="COLUMN", help="Also score the predictions against this column.")
@click.option("-o", "--output", type=options.OUTPUT_FILE, help="Write the CSV here instead.")
@options.as_json
@options.reading
def predict(
    model: Path,
    data: str,
    probabilities: bool,
    target: str | None,
    output: Path | None,
    as_json: bool,
    reading: Any,
) -> None:
    """Print a CSV with MODEL's prediction for each row of DATA. Columns are found by name, in any order."""
    options.check_not_an_input(output, model, data)
    check_output(output, "a table of predictions")
    from metanneal.learning.model_files import read_network
    from metanneal.learning.tables import read_features, read_known_target

    if as_json and output:
        raise click.UsageError("--json prints to standard output, and -o writes CSV. Pass one of them.")
    network = read_network(model)
    X, notes = read_features(data, reading, network.encoding, network.classes)
    columns, (guesses, remarks) = _columns(network, X, probabilities), _guesses(network, X)
    options.print_notes([*notes, *remarks])
    scores = {}
    if target is not None:
        if "prediction" not in columns:
            raise InputError("--target scores one column, but this model has several outputs. Leave it out.")
        truth = read_known_target(data, reading, target, network)
        truth = truth.iloc[X.lasts] if network.encoding.windows else truth
        scores = _scores(truth, columns["prediction"], network.classes is None)
        options.print_notes([_sentence(scores)])
    if network.encoding.windows:
        columns["last_row"] = (X.lasts + 1).tolist()
    if as_json:
        return options.print_json(columns | {"guess": guesses} | scores | {"notes": options.printed_notes()})
    if guesses and any(guesses):
        columns["guess"] = list(map(int, guesses))
    if network.classes is not None and isinstance(network.classes[0], str):
        columns["prediction"] = list(map(_as_spreadsheet_text, columns["prediction"]))
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([list(columns), *zip(*columns.values(), strict=True)])
    content = table.getvalue().encode(errors="backslashreplace")  # A label may hold a lone surrogate.
    if output:
        write_atomically(output, content)
    else:
        text, encoding = content.decode(), sys.stdout.encoding or "utf-8"
        if text.encode(encoding, "replace").decode(encoding) != text:
            options.print_notes(
                [f"Letters that {encoding} lacks are shown as escapes. -o FILE writes UTF-8."]
            )
        click.echo(text, nl=False)


def _columns(network: Any, X: Any, probabilities: bool) -> dict[str, list[Any]]:
    predicted = network.predict(X).T.tolist()
    if len(network.outputs) > 1:
        columns = {f"prediction_{at}": each for at, each in enumerate(predicted)}
    else:
        columns = {"prediction": predicted}
    if probabilities:
        by_class = zip(network.predict_proba(X).T.tolist(), network.classes, strict=True)
        columns |= {f"probability_{label}": each for each, label in by_class}
    return columns


def _guesses(network: Any, X: Any) -> tuple[list[bool] | None, list[str]]:
    """Whether each row is a guess, or None if the model cannot tell; and notes that say why."""
    if not network.knows_training_data:
        return None, [
            "The model holds no record of its training data, so guesses are not marked. Fit it again."
        ]
    features = network.encoding.features(X)
    marks = network.unlike_training(features)
    guesses, counts, causes = marks.any(axis=1), marks.sum(axis=0), []
    for at in (-counts).argsort(kind="stable")[: min(_LISTED_COLUMNS, (counts > 0).sum())]:
        column, row = network.encoding.columns[at], marks[:, at].argmax()
        value = features[row, at]
        if math.isnan(value):
            what = "missing, which it was not in training"
        elif hasattr(column, "categories"):
            what = "a new category"
        else:
            unit = " in counts" if network.encoding.windows else ""
            what = f"{value:.7g}{unit}, where training had {column.seen.least:.7g} to {column.seen.most:.7g}"
        causes.append(
            f"In {'window' if network.encoding.windows else 'data row'} {row + 1}, {column.name!r} is {what}."
        )
    summary = f"Guesses, marked in the column 'guess': {guesses.sum():,} of {plural(len(guesses), 'row')}."
    return guesses.tolist(), [" ".join([summary, *causes])] if causes else []


def _scores(truth: Any, predicted: list[Any], is_regression: bool) -> dict[str, Any]:
    """Over the rows that have a target."""
    from sklearn.metrics import r2_score

    from metanneal.learning.categories import category_name

    rows = truth.to_frame("truth").assign(predicted=predicted).dropna(subset="truth")
    if len(rows) < 1 + is_regression:
        raise InputError(f"The target {truth.name!r} has too few values to score. Name another column.")
    if is_regression:
        return {"rows": len(rows), "metric": "r2", "score": float(r2_score(rows.truth, rows.predicted))}
    is_right = rows.truth == rows.predicted.map(category_name)
    recall = is_right.groupby(rows.truth).mean().to_dict()
    return {"rows": len(rows), "metric": "accuracy", "score": float(is_right.mean()), "recall": recall}


def _sentence(scores: dict[str, Any]) -> str:
    lowest = sorted(scores.get("recall", {}).items(), key=lambda pair: pair[1])[:_LISTED_CLASSES]
    recalls = ", ".join(f"{label!r} {recall:.2f}" for label, recall in lowest)
    sentence = f"On {scores['rows']:,} rows, {scores['metric']} is {scores['score']:.3f}."
    return f"{sentence} Recall, from the lowest: {recalls}." if lowest else sentence


def _as_spreadsheet_text(label: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    is_formula = label.lstrip().startswith(("=", "+", "-", "@")) or label.startswith(("\t", "\r"))
    is_harmless = len(label) == 1 or (label[1:].replace(".", "", 1).isdecimal() and label[0] in "+-")
    return f"'{label}" if is_formula and not is_harmless else label
