"""Plugins and their parts, found by name."""

from metanneal.registry.hooks import hookimpl, hookspec
from metanneal.registry.lookup import resolve, use
from metanneal.registry.plugins import register

__all__ = ["hookimpl", "hookspec", "register", "resolve", "use"]
