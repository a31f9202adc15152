from pathlib import Path
from typing import Any

import click

from metanneal.cli import options
from metanneal.errors import InputError, MetannealError
from metanneal.files import Kind, check_output

_KINDS: dict[str, Kind] = {"c": "a C export", "onnx": "an ONNX export"}


@click.command(short_help="Write a saved model as a C header or as ONNX.")
@click.argument("model", type=options.INPUT_FILE)
@click.option("--to", required=True, metavar="FORMAT", help="c, onnx, or a plugin's exporter.")
@click.option("--name", default="model", show_default=True, help="In C, the function is NAME_predict.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Such as arithmetic=float.")
@click.option(
    "--verify",
    "data",
    metavar="DATA",
    help="Run the export on a table, and write it only if it agrees with Python.",
)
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
    if kind := _KINDS.get(to.lower().removeprefix("core.")):
        check_output(output, kind)
    from metanneal.learning import exporters
    from metanneal.learning.model_files import read_network
    from metanneal.registry.lookup import build, find

    exporter = build(find(to if "." in to else to.lower(), "exporters"), options.settings(settings))
    network, verdict = read_network(model), None
    if data is not None:
        from metanneal.learning.tables import read_features

        X, notes = read_features(data, reading, network.encoding, network.classes)
        options.print_notes(notes)
        verdict = exporters.verify(network, exporter, X, name)
    elif getattr(exporter, "inputs", None) == "int16" and not network.knows_training_data:
        raise InputError(
            f"{model} holds no record of its training data, so nothing shows that they were 16-bit counts. "
            "Pass them to --verify, or fit the model again."
        )
    is_refused = verdict is not None and not verdict
    if not is_refused:
        exporters.export(network, exporter, output, name)
    summary: dict[str, Any] = {"file": None if is_refused else str(output), "format": to, "name": name}
    if verdict is not None:
        summary |= {"rows": verdict.rows, "differing": len(verdict.differing)}
        summary |= {"largest_error": verdict.largest_error}
    if as_json:
        options.print_json(summary | {"notes": options.printed_notes()})
    if is_refused:
        raise MetannealError(f"{verdict} Nothing was written to {output}.")
    if not as_json:
        click.echo(f"Wrote {output}. {verdict or ''}".rstrip())
