import csv
import io
import sys
from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.files import write_atomically


@click.command(short_help="Apply a saved model to a table.")
@click.argument("model", type=options.INPUT_FILE)
@click.argument("data")
@click.option("--probabilities", is_flag=True, help="Add a column for each class.")
@click.option("-o", "--output", type=options.OUTPUT_FILE, help="Write the CSV here instead.")
@options.as_json
@options.reading
def predict(
    model: Path, data: str, probabilities: bool, output: Path | None, as_json: bool, reading: Any
) -> None:
    """Print a CSV with MODEL's prediction for each row of DATA. Columns are found by name, in any order."""
    options.check_not_an_input(output, model, data)
    from metanneal.learning.model_files import read_network
    from metanneal.learning.tables import read_features

    if as_json and output:
        raise click.UsageError("--json prints to standard output, and -o writes CSV. Pass one of them.")
    network = read_network(model)
    X, notes = read_features(data, reading, network.encoding)
    options.print_notes(notes)
    columns = _columns(network, X, probabilities)
    if as_json:
        return options.print_json(columns)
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


def _as_spreadsheet_text(label: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    is_formula = label.lstrip().startswith(("=", "+", "-", "@")) or label.startswith(("\t", "\r"))
    is_harmless = len(label) == 1 or (label[1:].replace(".", "", 1).isdecimal() and label[0] in "+-")
    return f"'{label}" if is_formula and not is_harmless else label
