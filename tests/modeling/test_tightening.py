"""A bare maximum or count as the objective, on problems with a planted optimum."""

import numpy as np
import pytest

from metanneal_modeling import Model

OBJECTIVES = {
    "highest": lambda colour: colour.max() + 1,
    "counted": lambda colour: (np.bincount(colour, minlength=30) > 0).sum(),
    "any": lambda colour: (colour[:, None] == np.arange(30)).any(axis=0).sum(),
}


def colouring(objective, then=lambda colour: ()):
    """Nodes 0 to 4 are all joined, and five colours suffice."""
    edges = np.argwhere(
        np.triu(np.random.default_rng(0).random((100, 100)) < 0.4) | np.pad(np.ones((5, 5), bool), (0, 95))
    )
    m, edges = Model(), edges[edges[:, 0] % 5 != edges[:, 1] % 5]
    colour = m.choices(100, 30, name="colour")
    m.require(colour[edges[:, 0]] != colour[edges[:, 1]])
    m.minimize(objective(colour), then=then(colour))
    return m


@pytest.mark.parametrize("name", OBJECTIVES)
def test_every_form_finds_the_fewest_colours(name):
    solution = colouring(OBJECTIVES[name]).solve(1_500_000, seed=0)
    assert (solution.feasible, solution.objective, len(set(solution["colour"]))) == (True, 5, 5)
    assert solution.result.steps <= 1_500_000
    assert solution.result.trace.best_cost[-1] == 5


def test_a_later_objective_that_pulls_the_other_way_does_not_spoil_the_first():
    solution = colouring(OBJECTIVES["highest"], lambda colour: -colour.sum()).solve(1_500_000, seed=0)
    assert solution.objectives == (5, -200)  # Only the planted colouring has five, with twenty nodes each.


@pytest.mark.parametrize("unit", [1, 0.25])
def test_the_least_share_is_raised_to_an_even_one(unit):
    cuts = np.sort(np.random.default_rng(0).integers(0, 200, (20, 9)))
    sizes, m = unit * np.diff(cuts, prepend=0, append=200).ravel(), Model()
    m.maximize(np.bincount(m.choices(200, 20), sizes, minlength=20).min())
    assert m.solve(500_000, seed=0).objective >= 199 * unit


def test_rounds_resume_from_their_checkpoints_and_stop_at_a_target(tmp_path):
    m = colouring(OBJECTIVES["highest"])
    first, again = (m.solve(100_000, seed=0, target=12, checkpoint=tmp_path / "run") for _ in range(2))
    assert (first.result.stop_reason, first.objective <= 12) == ("target", True)
    assert again["colour"].tolist() == first["colour"].tolist()
