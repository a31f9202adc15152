from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.errors import InputError
from metanneal.files import check_output


@click.command(short_help="Describe a saved model as formulas and rules.")
@click.argument("model", type=options.INPUT_FILE)
@click.option("--plot", type=options.OUTPUT_FILE, help="Draw the network, and the boundary of two features.")
@click.option("--data", metavar="FILE", help="Rows to plot, and to measure how often each unit is on.")
@click.option("--target", metavar="COLUMN", help="The column that colours the plot; by default the last.")
@options.as_json
@options.reading
def explain(
    model: Path, plot: Path | None, data: str | None, target: str | None, as_json: bool, reading: Any
) -> None:
    """Print MODEL's size, the features that it uses, and its units as inequalities over those features."""
    options.check_not_an_input(plot, model, data)
    check_output(plot, "a plot")
    if target is not None and data is None:
        raise click.UsageError("--target names a column of the --data file. Pass --data too.")
    from metanneal.learning import explanation
    from metanneal.learning.model_files import read_network

    network, X, result = read_network(model), None, None
    if data is not None:
        from metanneal.learning.tables import read_features

        X, notes = read_features(data, reading, network.encoding, network.classes)
        options.print_notes(notes)
        try:
            if plot or target:
                y = _target(data, reading, target, network)
                y = y.iloc[X.lasts] if network.encoding.windows else y
                result = explanation.explain(network, X[y.notna().to_numpy()], y.dropna())
        except InputError:
            if target is not None:  # Without --target, the file need not have a target column.
                raise
    result = result or explanation.explain(network, X)
    if plot:
        result.plot(plot)
        options.print_notes([f"Wrote {plot}."])
    if as_json:
        return options.print_json(result.to_dict() | {"notes": options.printed_notes()})
    click.echo(result)


def _target(data: str, reading: Any, name: str | None, network: Any) -> Any:
    """A value for every row of the features, which is missing where the file has none."""
    from metanneal.learning.tables import read_dataset, read_known_target

    if name is None:
        name = read_dataset(data, reading).y.name
    y = read_known_target(data, reading, name, network)
    if any(y.name == column.name for column in network.encoding.columns):
        raise InputError(f"{y.name!r} is one of the model's features. Name its target instead.")
    return y
