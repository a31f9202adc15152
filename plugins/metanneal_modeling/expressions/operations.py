"""The elementwise operations: NumPy's function for each, and its scalar code."""

from collections.abc import Callable
from typing import Any

import numpy as np

DTYPES: dict[str, Any] = {"b": np.bool_, "i": np.int64, "f": np.float64}
"""An expression is boolean, whole or real, and these letters name the three."""

COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
_OPERATORS = {
    **COMPARISONS,
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
}
INCREASING = (
    *("sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "tanh", "arctan"),
    *("floor", "ceil", "rint", "trunc", "sign"),
)
_CALLED = (
    *INCREASING,
    *("floor_divide", "remainder", "power", "minimum", "maximum", "absolute", "square", "negative", "invert"),
    *("sin", "cos", "tan", "hypot", "arctan2"),
)
UFUNCS = frozenset({*_OPERATORS, *_CALLED})

_CODE = {
    **{name: f"({{}} {symbol} {{}})" for name, symbol in _OPERATORS.items()},
    **{name: f"np.{name}({', '.join(['{}'] * getattr(np, name).nin)})" for name in _CALLED},
    "negative": "(-{})",
    "absolute": "abs({})",
    "where": "({1} if {0} else {2})",
    "to_b": "({} != 0)",
    "to_i": "np.int64({})",
    "to_f": "np.float64({})",
}
# These compile sooner than NumPy's functions, which for reals are needed to pass NaN on.
_CODE_BY_DTYPE = {
    ("minimum", "i"): "min({}, {})",
    ("maximum", "i"): "max({}, {})",
    ("invert", "b"): "({} == 0)",
}
_OTHER_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": np.where,
    **{f"to_{letter}": lambda value, dtype=dtype: value.astype(dtype) for letter, dtype in DTYPES.items()},
}


def function_of(name: str) -> Callable[..., Any]:
    return _OTHER_FUNCTIONS.get(name) or getattr(np, name)


def code_of(name: str, dtype: str) -> str:
    """A format string with a field for each operand. `dtype` is the result's."""
    return _CODE_BY_DTYPE.get((name, dtype), _CODE[name])
