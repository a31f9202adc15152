import numpy as np
import pytest
from scipy import optimize

from metanneal_continuous.finite_differences import differences


@pytest.mark.parametrize(("is_central", "evaluations"), [(False, 4), (True, 5)])
def test_slopes_match_the_derivative_beside_walls_and_holes(is_central, evaluations, recorded):
    point = np.array([0.5, 2.0, -1.0])
    cost = recorded(lambda x: np.nan if x[2] > -1 else optimize.rosen(x))
    variables = [(0, -2.0, 2.0, 2.0), (1, -2.0, 2.0, 2.0), (2, -2.0, 2.0, 2.0)]
    slope, spent = differences(cost, (), point, optimize.rosen(point), variables, is_central)
    np.testing.assert_allclose(slope, 2 * optimize.rosen_der(point), rtol=1e-5)
    assert spent == len(cost.points) == evaluations
    assert np.max(cost.points) <= 2
