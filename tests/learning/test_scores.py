import numpy as np
import pytest
from sklearn import metrics

from metanneal.learning import SCORES


@pytest.mark.parametrize("classes", ["two", "three"])
@pytest.mark.parametrize("name", SCORES)
def test_scores_are_scikit_learns(name, classes):
    rng = np.random.default_rng(0)
    y, weights = rng.integers(2 if classes == "two" else 3, size=90), rng.uniform(0.5, 2, 90)
    predicted = np.where(np.arange(90) % 4, y, np.roll(y, 1))
    matrix = metrics.confusion_matrix(y, predicted, sample_weight=weights).astype(float)
    average = {"average": "binary" if classes == "two" else "macro"}
    function, options = {
        "f1": (metrics.f1_score, average),
        "f1_macro": (metrics.f1_score, {"average": "macro"}),
        "f2": (metrics.fbeta_score, {"beta": 2, **average}),
        "jaccard": (metrics.jaccard_score, average),
        "matthews_corrcoef": (metrics.matthews_corrcoef, {}),
    }.get(name) or (getattr(metrics, f"{name}_score"), {})
    ours = SCORES[name](matrix.diagonal(), matrix.sum(axis=0), matrix.sum(axis=1))
    assert ours == pytest.approx(function(y, predicted, sample_weight=weights, **options))
