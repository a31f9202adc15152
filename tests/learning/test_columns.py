from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from metanneal.learning import TrainingSet

LABELS = [0, 1, 0]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_large_identifiers_stay_apart_beside_a_missing_one(library):
    sites, module = [2**60 + 1, 2**60 + 2, None], pytest.importorskip(library)
    build = getattr(module, "table", None) or module.DataFrame
    X = build({"site": pd.array(sites, "Int64") if library == "pandas" else sites})
    encoding = TrainingSet.from_table(X, LABELS, categorical_features=["site"]).encoding
    assert encoding.columns[0].categories == tuple(map(str, sites[:2]))
    assert encoding.transform(X).ravel().tolist() == [-1, 1, 0]


@pytest.mark.parametrize("kind", ["object", "arrow"])
def test_decimals_are_numbers(kind):
    dtype = object if kind == "object" else pd.ArrowDtype(pytest.importorskip("pyarrow").decimal128(6, 2))
    X = pd.DataFrame({"price": pd.Series([Decimal("1.25"), None, Decimal("3.5")], dtype=dtype)})
    np.testing.assert_array_equal(
        TrainingSet.from_table(X, LABELS).encoding.codes(X).ravel(), [1.25, np.nan, 3.5]
    )
