import numpy as np
import pytest
from sklearn import metrics

import metanneal as ma
from metanneal.learning import TrainingSet, metric_of
from metanneal_compact import CompactClassifier
from metanneal_synaptic import SynapticAnnealingClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
SIZE = np.exp(X[:, 0] + RNG.normal(size=300) / 2)
IS_LARGE = (SIZE > 1.5) * 1


@pytest.mark.parametrize(
    ("function", "y", "sign"),
    [
        *(
            (each, IS_LARGE, -1)
            for each in (metrics.f1_score, metrics.recall_score, metrics.mutual_info_score)
        ),
        (metrics.zero_one_loss, IS_LARGE, 1),
        (lambda truth, guess: -metrics.f1_score(truth, guess), IS_LARGE, 1),
        (metrics.r2_score, SIZE, -1),
        (metrics.mean_squared_log_error, SIZE, 1),
    ],
)
def test_a_score_is_negated_and_a_loss_is_not(function, y, sign):
    table = TrainingSet.from_table(X, y, task="regression" if y is SIZE else "classification")
    predicted, guess = np.empty_like(table.targets), np.roll(y, 1)
    predicted[table.origins] = np.roll(table.targets[table.origins], 1, axis=0)
    assert metric_of(function, table, 300)(predicted) == pytest.approx(sign * function(y, guess))


@pytest.mark.parametrize(
    "model", [CompactClassifier(32, ridge=1.0), SynapticAnnealingClassifier((3,), steps=2000)]
)
def test_an_estimator_maximises_a_score(model):
    fitted = model.set_params(cost=lambda truth, guess: (truth == guess).mean(), random_state=0).fit(
        X, IS_LARGE
    )
    assert fitted.score(X, IS_LARGE) > 0.8


@pytest.mark.parametrize(
    ("cost", "complaint"),
    [
        (np.eye(2), "If it holds gains"),
        (metrics.make_scorer(metrics.f1_score), "In place of a scikit-learn scorer"),
    ],
)
def test_gains_and_scorers_are_refused(cost, complaint):
    with pytest.raises(ma.MetannealError, match=complaint):
        metric_of(cost, TrainingSet.from_table(X, IS_LARGE), 300)


def test_a_function_gets_the_sample_weights():
    weights = np.random.default_rng(0).uniform(1, 9, 300)
    table = TrainingSet.from_table(X, IS_LARGE, sample_weight=weights)
    found = metric_of(metrics.zero_one_loss, table, 300)(np.zeros(300, int))
    assert found == pytest.approx(np.average(IS_LARGE, weights=weights))
