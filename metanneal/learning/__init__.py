"""All that a plugin needs to train, describe or export a network. docs/writing-an-estimator.md explains it."""

import lazy_loader

# The names in __init__.pyi are imported on first use, because some of them load scikit-learn or pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
