from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.errors import InputError


@click.command(short_help="Say what a saved model does.")
@click.argument("model", type=options.OLD_FILE)
@click.option("--plot", type=options.NEW_FILE, help="Draw the network, and the boundary of two features.")
@click.option("--data", metavar="FILE", help="Rows to count under each unit, and to show in the plot.")
@click.option("--target", metavar="COLUMN", help="What colours those rows; by default the last column.")
@options.as_json
@options.reading
def explain(
    model: Path, plot: Path | None, data: str | None, target: str | None, as_json: bool, reading: Any
) -> None:
    """Print MODEL's size, the features that it uses, and its units as inequalities over those features."""
    options.spare(plot, model, data)
    if target is not None and data is None:
        raise click.UsageError("--target names a column of the file that --data gives. Pass that too.")
    from metanneal.learning import explanation
    from metanneal.learning.model_files import read_network

    network, X, account = read_network(model), None, None
    if data is not None:
        from metanneal.learning.tables import read_dataset, read_features

        X, notes = read_features(data, reading, network.encoding)
        options.say(notes)
        try:
            y = read_dataset(data, reading, target).y if plot or target else None
            if y is not None and y.name in X:
                raise InputError(f"{y.name!r} is one of the model's features. Name its target instead.")
            if y is not None:
                account = explanation.explain(network, X, y)
        except InputError:
            if target is not None:  # Unless one was named, the file need not have a target.
                raise
    account = account or explanation.explain(network, X)
    if plot:
        account.plot(plot)
        options.say([f"Wrote {plot}."])
    if as_json:
        return options.print_json(account.to_dict())
    click.echo(account)
