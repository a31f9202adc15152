import warnings
from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.errors import MetannealError, MetannealWarning


@click.command(short_help="Write a saved model as a C header or as ONNX.")
@click.argument("model", type=options.INPUT_FILE)
@click.option("--to", required=True, metavar="FORMAT", help="c, onnx, or a plugin's exporter.")
@click.option("--name", default="model", show_default=True, help="In C, the function is NAME_predict.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Such as arithmetic=float.")
@click.option("--verify", "data", metavar="DATA", help="Run the export on a table, and compare with Python.")
@click.option("-o", "--output", type=options.OUTPUT_FILE, required=True, metavar="FILE")
@options.as_json
@options.reading
def export(
    model: Path,
    to: str,
    name: str,
    settings: tuple[str, ...],
    data: str | None,
    output: Path,
    as_json: bool,
    reading: Any,
) -> None:
    """Write MODEL in another format, with its scaling and category codes built in."""
    options.check_not_an_input(output, model, data)
    from metanneal.learning import exporters
    from metanneal.learning.model_files import read_network
    from metanneal.registry.lookup import build, find

    exporter = build(find(to if "." in to else to.lower(), "exporters"), options.settings(settings))
    network, verdict = read_network(model), None
    if data is not None:
        from metanneal.learning.tables import read_features

        X, notes = read_features(data, reading, network.encoding)
        options.print_notes(notes)
        # The export below gives the same warnings, so they are not shown twice.
        with warnings.catch_warnings(action="ignore", category=MetannealWarning):
            verdict = exporters.verify(network, exporter, X, name)
    exporters.export(network, exporter, output, name)
    summary: dict[str, Any] = {"file": str(output), "format": to, "name": name}
    if verdict is not None:
        summary |= {"rows": verdict.rows, "differing": len(verdict.differing)}
        summary |= {"largest_error": verdict.largest_error}
    if as_json:
        options.print_json(summary)
    else:
        click.echo(f"Wrote {output}. {verdict or ''}".rstrip())
    if verdict is not None and not verdict:
        raise MetannealError(str(verdict))
