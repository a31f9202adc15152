"""Simulated annealing for any problem at compiled speed, and neural networks trained by it."""

import lazy_loader

from metanneal import errors  # noqa: F401  (`metanneal.errors` needs no import of its own.)

# The names in __init__.pyi are imported on first use, so that `import metanneal` and `--help` stay quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
