"""Finds plugins by entry point, and loads each on its own when it is first named."""

import functools
import importlib.metadata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import attrs
import pluggy

from metanneal.errors import InputError, MetannealError, suggest
from metanneal.registry import hooks

CORE = "core"
_PREFIX = "metanneal_"
_SLOW_HOOKS = {"metanneal_models": 1, "metanneal_experiments": 2}
"""The hooks that may import scikit-learn, in the order in which they are tried."""
_WARM_UPS = "metanneal_warm_ups"
_registered: dict[str, "Plugin"] = {}


@attrs.frozen(eq=False)
class Entry:
    """A registered part: its full name, its kind and its factory."""

    name: str
    kind: str
    factory: Callable[..., Any]


def plugin_of(part_name: str) -> str:
    return part_name.partition(".")[0] if "." in part_name else CORE


class Plugin:
    """A loaded plugin. Each has its own pluggy manager, so that a broken plugin cannot affect another."""

    def __init__(self, name: str, load: Callable[[], Any]) -> None:
        self.name = name
        self._entries_by_hook: dict[str, list[Entry]] = {}
        self._manager = pluggy.PluginManager("metanneal")
        self._manager.add_hookspecs(hooks)
        with self._reporting_load_errors():
            namespace = load()
            with suppress(ValueError):  # Most plugins add no hooks of their own.
                self._manager.add_hookspecs(namespace)
            self._manager.register(namespace, name)
            self._check_hooks(namespace)
        part_hooks = [hook for hook in vars(self._manager.hook) if hook != _WARM_UPS]
        self._hooks = sorted(part_hooks, key=lambda hook: _SLOW_HOOKS.get(hook, 0))

    def _check_hooks(self, namespace: Any) -> None:
        callers = vars(self._manager.hook)
        specified = [name for name, caller in callers.items() if caller.has_spec()]
        for name, caller in callers.items():
            if name not in specified and not all(each.optionalhook for each in caller.get_hookimpls()):
                raise InputError(f"{name} is not a hook. {suggest(name, specified)}")
        for name in specified:
            if hasattr(namespace, name) and not callers[name].get_hookimpls():
                raise InputError(f"{name} lacks the decorator @metanneal.hookimpl. Add it.")

    def entries(self, kind: str | None = None) -> Iterator[Entry]:
        """Yield the plugin's parts, or those of one kind. Each hook is called once, when first needed."""
        for hook in self._hooks:
            if kind is None or hook == _PREFIX + kind:
                if hook not in self._entries_by_hook:
                    self._entries_by_hook[hook] = self._call(hook)
                yield from self._entries_by_hook[hook]

    def warm_ups(self) -> dict[str, Callable[[], Any]]:
        with self._reporting_load_errors():
            answers = getattr(self._manager.hook, _WARM_UPS)()
            return {f"{self.name}.{name}": job for jobs in answers for name, job in _items(_WARM_UPS, jobs)}

    def _call(self, hook: str) -> list[Entry]:
        with self._reporting_load_errors():
            answers = getattr(self._manager.hook, hook)()
            found = [self._entry(hook, *item) for parts in answers for item in _items(hook, parts)]
            taken = {entry.name for entries in self._entries_by_hook.values() for entry in entries}
            for entry in found:
                if entry.name in taken:
                    raise InputError(f"it has two parts named {entry.name!r}. Rename one.")
        return found

    def _entry(self, hook: str, name: str, factory: Callable[..., Any]) -> Entry:
        return Entry(
            name if self.name == CORE else f"{self.name}.{name}", hook.removeprefix(_PREFIX), factory
        )

    @contextmanager
    def _reporting_load_errors(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            reason = error if isinstance(error, MetannealError) else f"{type(error).__name__}: {error}"
            raise MetannealError(f"The plugin {self.name!r} failed to load: {reason}") from error


def _items(hook: str, parts: Any) -> Any:
    if not isinstance(parts, Mapping) or not all(map(callable, parts.values())):
        raise InputError(f"{hook} must return a dict of names and factories, such as classes.")
    return parts.items()


def register(name: str, plugin: Any) -> None:
    """Use a module, or any object with hook implementations, as the plugin `name` without installing it.

    Registering a name again replaces the earlier plugin, as when a notebook's cell is run again.
    """
    if not isinstance(name, str) or not name or "." in name:
        raise InputError(f"A plugin's name must be a string without a dot, not {name!r:.60}.")
    if name in _entry_points():
        raise InputError(f"A plugin named {name!r} is installed already. Choose another name.")
    _registered[name] = Plugin(name, lambda: plugin)


def plugin_names() -> list[str]:
    """Return the names of all plugins, with the core first, without importing any."""
    return sorted({*_entry_points(), *_registered}, key=lambda name: (name != CORE, name))


def is_shipped(name: str) -> bool:
    """Whether the plugin is installed as a part of metanneal itself."""
    return any(point.dist and point.dist.name == "metanneal" for point in _entry_points().get(name, ()))


def load_plugin(name: str) -> Plugin:
    if name in _registered:
        return _registered[name]
    if name not in _entry_points():
        _entry_points.cache_clear()  # The plugin may have been installed since the entry points were read.
    if name not in _entry_points():
        raise InputError(f"There is no plugin named {name!r:.60}. {suggest(name, plugin_names())}")
    points = _entry_points()[name]
    if len({point.value for point in points}) > 1:
        owners = " and ".join(sorted(point.dist.name if point.dist else point.value for point in points))
        raise MetannealError(f"The plugin name {name!r} is claimed by both {owners}. Uninstall one.")
    return _load_installed(points[0])


@functools.cache
def _load_installed(point: importlib.metadata.EntryPoint) -> Plugin:
    return Plugin(point.name, point.load)


@functools.cache
def _entry_points() -> dict[str, list[importlib.metadata.EntryPoint]]:
    found: dict[str, list[importlib.metadata.EntryPoint]] = {}
    for point in importlib.metadata.entry_points(group="metanneal"):
        found.setdefault(point.name, []).append(point)
    return found
