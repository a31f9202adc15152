import numpy as np
import pytest

from metanneal_synaptic import SynapticAnnealingClassifier as Classifier


def test_a_step_lies_about_midway_between_the_nearest_rows(noisy):
    X, y, _ = noisy(200, 0)
    model = Classifier((6, 4), activation="step", random_state=0).fit(X, y)
    values = model.network_.encoding.transform(X)
    for weights, biases in zip(model.coefs_[:2], model.intercepts_, strict=False):
        sums = values @ weights + biases
        divided = [unit for unit in sums.T if unit.min() < 0 <= unit.max()]
        assert divided
        for unit in divided:
            above, below = unit[unit >= 0].min(), -unit[unit < 0].max()
            assert below / (above + below) == pytest.approx(2**0.5 / 3)
        values = np.where(sums >= 0, 1, -1)
    assert model.score(X, y) > 0.8
