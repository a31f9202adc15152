"""Looks up a part by name, checks its parameters and builds it."""

import functools
import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from metanneal.errors import InputError, InputTypeError, MetannealError, suggest
from metanneal.registry.plugins import CORE, Entry, load_plugin, plugin_names, plugin_of


def use(name: str, /, **parameters: Any) -> Any:
    """Build the part called `name`, importing only its own plugin.

    >>> use("geometric", start=10, end=0.1).start
    10.0
    """
    return build(find(name), parameters)


def resolve(part: Any, kind: str, expected: type = object, *, prefer: str | None = None) -> Any:
    """Return `part` itself, or the part that it names.

    Args:
        part: A name, or what `use` returned.
        kind: The kind of part: a hook's name without "metanneal_", such as "moves" or "visiting".
        expected: A class of which the part must be an instance.
        prefer: A plugin in which to look up a bare name before the core.
    """
    found = build(_find_preferring(part, kind, prefer), {}) if isinstance(part, str) else part
    if expected is not object and (isinstance(found, type) or not isinstance(found, expected)):
        raise InputTypeError(
            f"{part!r:.60} is not one of the {_kind_label(kind)}. Pass a name or use(name, ...)."
        )
    return found


def _kind_label(kind: str | None) -> str:
    return kind if kind and kind.endswith("s") else f"{kind or ''} parts".lstrip()


def _find_preferring(name: str, kind: str, plugin: str | None) -> Entry:
    if plugin and "." not in name:
        for entry in load_plugin(plugin).entries(kind):
            if entry.name == f"{plugin}.{name}":
                return entry
    return find(name, kind)


def find(name: str, kind: str | None = None) -> Entry:
    if not isinstance(name, str):
        raise InputTypeError(f"A part's name must be a string, such as 'discrete.swap', not {name!r:.60}.")
    if kind == "models" and name in plugin_names():
        name = f"{name}.network"
    plugin = plugin_of(name)
    for entry in load_plugin(plugin).entries():
        if entry.name == name:
            if kind not in (None, entry.kind):
                raise InputError(
                    f"{name!r} is one of the {_kind_label(entry.kind)}, "
                    f"but one of the {_kind_label(kind)} is needed here."
                )
            return entry
    known = [entry.name for entry in entries_of_kind(kind, None if plugin == CORE else [plugin])]
    known += [each.removesuffix(".network") for each in known if kind and each.endswith(".network")]
    raise InputError(f"There is no {name!r:.60} among the {_kind_label(kind)}. {suggest(name, known)}")


def entries_of_kind(kind: str | None, plugins: list[str] | None = None) -> Iterator[Entry]:
    for plugin in plugins or plugin_names():
        with suppress(MetannealError):  # A broken plugin is reported when used, and by `metanneal plugins`.
            yield from load_plugin(plugin).entries(kind)


@functools.lru_cache(maxsize=256)
def parameters_of(entry: Entry) -> list[inspect.Parameter]:
    """Return the factory's public parameters. Those that begin with an underscore are private to the plugin."""
    try:
        parameters = inspect.signature(entry.factory).parameters.values()
        return [each for each in parameters if not each.name.startswith("_")]
    except ValueError:  # Some built-in functions have no signature.
        return [inspect.Parameter("parameters", inspect.Parameter.VAR_KEYWORD)]


def build(entry: Entry, parameters: dict[str, Any]) -> Any:
    accepted = parameters_of(entry)
    named = {each.name: each for each in accepted if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}
    if not any(each.kind is each.VAR_KEYWORD for each in accepted):
        for given in parameters:
            if given not in named:
                raise InputTypeError(f"{entry.name} has no parameter {given!r:.60}. {suggest(given, named)}")
    missing = [name for name, each in named.items() if each.default is each.empty and name not in parameters]
    if missing:
        example = ", ".join(f"{name}=..." for name in missing)
        raise InputTypeError(f"{entry.name} needs {' and '.join(missing)}: use({entry.name!r}, {example}).")
    try:
        return entry.factory(**parameters)
    except InputError as error:
        raise InputError(f"{entry.name}: {error}") from None
