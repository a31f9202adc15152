"""Tells whether the user's functions, or the data that they read, have changed."""

from metanneal.digests.inspection import closure_of, globals_of, is_cache, sources_of_outside_plugins
from metanneal.digests.user_code import CODE, UserCode

__all__ = ["CODE", "UserCode", "closure_of", "globals_of", "is_cache", "sources_of_outside_plugins"]
