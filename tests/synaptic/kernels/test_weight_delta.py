import numpy as np
import pytest

import metanneal as ma
from metanneal.parts import Setup


@pytest.mark.parametrize("cost", ["margin", "smooth_margin", "squared_error", "misclassified"])
def test_every_delta_equals_two_full_evaluations(layered_space_name, cost, space_of, random_state):
    space = space_of(layered_space_name)
    state, rng = random_state(space), np.random.default_rng(2)
    kernel = ma.use(f"synaptic.{cost}").kernel(Setup(space, None, state))
    current = kernel.refresh(state)
    for position in [*rng.permutation(space.size).tolist(), *range(space.size), *range(space.size)]:
        moved = state.copy()
        moved[position] += rng.normal()
        moved = space.snap(moved)
        change, after = (position, float(moved[position])), kernel.evaluate(moved, np.inf)
        assert kernel.delta_weight(state, change) == pytest.approx(
            after - current, abs=2e-5 * max(current, after)
        )
        if rng.random() < 0.5:
            kernel.commit_weight(state, change)
            state, current = moved, after
