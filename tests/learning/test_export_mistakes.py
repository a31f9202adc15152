import numpy as np
import pytest

import metanneal as ma
from metanneal.learning import Layer, TrainingSet


def network_on(values):
    return TrainingSet.from_table(np.array(values, float)[:, None], [0, 0, 1, 1]).network(
        [Layer([[1.0]], [0.0])]
    )


@pytest.mark.parametrize("values", [[100_500, 100_700, 100_800, 101_000], [0.1, 0.2, 0.4, 0.7]])
def test_int16_inputs_are_refused_for_a_column_that_cannot_be_counts(values):
    int16 = ma.use("c", inputs="int16")
    assert "int16_t *features" in ma.export(network_on([-32767, 1, 2, 32767]), int16)
    with pytest.raises(ma.MetannealError, match="'x0' lies around"):
        ma.export(network_on(values), int16)


def test_a_file_in_place_of_the_format_is_explained():
    with pytest.raises(ma.MetannealError, match="The format comes before the file"):
        ma.export(network_on([1, 2, 3, 4]), "model.h")
