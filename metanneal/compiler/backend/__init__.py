"""All code that imports numba or llvmlite.

Modules that use numba's internals are imported only when something is compiled, where a failure under
an untested numba becomes an interpreted run. `host` uses nothing but public interfaces.
"""
