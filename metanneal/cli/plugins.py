import inspect
from typing import Any

import click

from metanneal.cli import options
from metanneal.errors import InputError, MetannealError
from metanneal.registry.lookup import parameters_of
from metanneal.registry.plugins import Entry, load_plugin, plugin_names


@click.command(short_help="List the installed plugins and their parts.")
@click.argument("name", required=False)
@options.as_json
def plugins(name: str | None, as_json: bool) -> None:
    """List every plugin's parts and their parameters, or those of the plugin NAME."""
    found = [
        _described(each)
        for each in ([name.lower() if name not in plugin_names() else name] if name else plugin_names())
    ]
    if as_json:
        return options.print_json({"plugins": found})
    for plugin in found:
        click.secho(plugin["name"], bold=True)
        if plugin["error"]:
            click.echo(f"  {plugin['error']}")
        for kind in dict.fromkeys(part["kind"] for part in plugin["parts"]):
            click.echo(f"  {kind}")
            for part in (part for part in plugin["parts"] if part["kind"] == kind):
                parameters = [
                    key if default is None else f"{key}={default}"
                    for key, default in part["parameters"].items()
                ]
                click.echo(click.wrap_text(f"{part['name']}({', '.join(parameters)})", 100, " " * 4, " " * 8))
                if part["summary"]:
                    click.echo(click.wrap_text(part["summary"], 100, " " * 6, " " * 6))
        click.echo()


def _described(name: str) -> dict[str, Any]:
    try:
        return {"name": name, "error": None, "parts": list(map(_part, load_plugin(name).entries()))}
    except MetannealError as error:
        if name not in plugin_names():
            raise InputError(str(error)) from None
        return {"name": name, "error": str(error), "parts": []}


def _part(entry: Entry) -> dict[str, Any]:
    """Describe a part. Each parameter maps to the repr of its default, or to None if it has no default."""
    parameters: dict[str, str | None] = {}
    for each in parameters_of(entry):
        if each.kind is each.VAR_KEYWORD and entry.kind == "models":
            parameters.update(_estimator_parameters(entry))
        elif each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            parameters[each.name] = (
                None if each.default is each.empty else repr(each.default).replace("NOTHING", "...")
            )
    summary = (inspect.getdoc(entry.factory) or "").partition("\n")[0]
    return {"name": entry.name, "kind": entry.kind, "summary": summary, "parameters": parameters}


def _estimator_parameters(entry: Entry) -> dict[str, str]:
    try:
        return {key: repr(value) for key, value in entry.factory().get_params(deep=False).items()}
    except Exception:  # The factory needs arguments or is broken. Both are reported when the model is used.
        return {}
