from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.files import write_atomically


@click.command(short_help="Apply a saved model to a table.")
@click.argument("model", type=options.OLD_FILE)
@click.argument("data")
@click.option("--probabilities", is_flag=True, help="Add a column for each class.")
@click.option("-o", "--output", type=options.NEW_FILE, help="Write the CSV here instead.")
@options.as_json
@options.reading
def predict(
    model: Path, data: str, probabilities: bool, output: Path | None, as_json: bool, reading: Any
) -> None:
    """Print a CSV with MODEL's prediction for each row of DATA. Columns are found by name, in any order."""
    options.spare(output, model, data)
    import pandas as pd

    import metanneal as ma
    from metanneal.learning.tables import read_features

    network = ma.load(model).network_
    X, notes = read_features(data, reading, network.encoding)
    options.say(notes)
    predictions = pd.DataFrame(network.predict(X))
    predictions.columns = (
        ["prediction"] if predictions.shape[1] == 1 else [f"prediction_{at}" for at in predictions]
    )
    if probabilities:
        shares = pd.DataFrame(network.predict_proba(X), columns=network.classes).add_prefix("probability_")
        predictions = predictions.join(shares)
    if as_json and not output:
        return options.print_json(predictions.to_dict("list"))
    if as_json:
        raise click.UsageError("--json prints to standard output, and -o writes CSV. Pass one of them.")
    if predictions.dtypes.iloc[0].kind == "O":
        predictions["prediction"] = predictions["prediction"].map(_as_spreadsheet_text)
    text = predictions.to_csv(index=False, lineterminator="\n")
    if output:
        write_atomically(output, text)
    else:
        click.echo(text, nl=False)


def _as_spreadsheet_text(label: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    is_formula = label.lstrip().startswith(("=", "+", "-", "@")) or label.startswith(("\t", "\r"))
    is_harmless = len(label) == 1 or (label[1:].replace(".", "", 1).isdecimal() and label[0] in "+-")
    return f"'{label}" if is_formula and not is_harmless else label
