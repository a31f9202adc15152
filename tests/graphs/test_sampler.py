import itertools
import unittest

import numpy as np
import pytest
import scipy.stats

import metanneal_graphs
from metanneal import MetannealError

dimod = pytest.importorskip("dimod")
Sampler = metanneal_graphs.Sampler


@dimod.testing.load_sampler_bqm_tests(Sampler)
class TestDimodsOwnChecks(unittest.TestCase):
    def test_the_interface(self):
        dimod.testing.assert_sampler_api(Sampler())


def model(vartype="SPIN"):
    linear = {"b": 0.5, (1, 2): -1, 0: 0.25}
    return dimod.BQM(linear, {("b", 0): 1, (0, (1, 2)): -0.75, ("b", (1, 2)): 0.5}, 7, vartype)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("rule", ["Metropolis", "Gibbs"])
def test_reads_at_one_temperature_follow_the_boltzmann_distribution(vartype, rule):
    bqm, labels = model(vartype), ["b", 0, (1, 2)]
    settings = {"beta_range": (0.6, 0.6), "num_sweeps": 30, "proposal_acceptance_criteria": rule}
    samples = Sampler().sample(bqm, num_reads=5000, seed=0, **settings)
    dimod.testing.assert_sampleset_energies(samples, bqm)
    states = list(itertools.product(sorted(bqm.vartype.value), repeat=3))
    weights = np.exp(-0.6 * bqm.energies((states, labels)))
    bits = samples.record.sample[:, [samples.variables.index(label) for label in labels]] > 0
    counts = np.bincount(bits @ [4, 2, 1], minlength=8)
    assert scipy.stats.chisquare(counts, 5000 * weights / weights.sum()).pvalue > 1e-4


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_default_temperatures_find_the_ground_state_at_any_scale(scale):
    bqm = dimod.generators.gnp_random_bqm(14, 0.5, "SPIN", random_state=0)
    bqm.scale(scale)
    samples, ground = (
        Sampler().sample(bqm, num_reads=70, seed=0),
        dimod.ExactSolver().sample(bqm).first.energy,
    )
    assert len(samples) == 70
    assert np.isclose(samples.record.energy, ground, atol=0).mean() > 0.5


def test_a_seed_repeats_the_reads_and_no_two_batches_are_alike():
    bqm, settings = dimod.generators.ran_r(1, 30, seed=0), {"num_reads": 130, "beta_range": (0.01, 0.01)}
    first, again, other = (Sampler().sample(bqm, seed=seed, **settings).record.sample for seed in (0, 0, 1))
    assert (first == again).all()
    assert len(np.unique(np.vstack([first, other]), axis=0)) == 260


def test_initial_states_go_by_label_and_are_tiled_or_completed():
    given = [{0: 1, "b": -1, (1, 2): -1}, {(1, 2): 1, 0: -1, "b": -1}]
    kept = Sampler().sample(model(), initial_states=given, num_sweeps=0)
    assert list(kept.samples(sorted_by=None)) == given
    tiled = Sampler().sample(
        model(), initial_states=given, num_sweeps=0, num_reads=70, initial_states_generator="tile"
    )
    assert list(tiled.samples(sorted_by=None)) == given * 35
    completed = Sampler().sample(model(), initial_states=given, num_sweeps=0, num_reads=200, seed=0)
    assert len(completed.aggregate()) == 8


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_custom_schedule_is_followed_to_its_end():
    bqm = dimod.BQM.from_ising(dict.fromkeys(range(100), 1), {})
    frozen, molten = (
        Sampler().sample(
            bqm, beta_schedule_type="custom", beta_schedule=betas, num_sweeps_per_beta=200, seed=0
        )
        for betas in ([0, np.inf], [np.inf, 0])
    )
    assert frozen.first.energy == -100
    assert abs(molten.first.energy) < 50


def test_an_interrupt_keeps_the_reads_so_far():
    calls = itertools.count(1)
    assert len(Sampler().sample(model(), num_reads=500, interrupt_function=lambda: next(calls) == 70)) == 70


def test_dicts_empty_models_and_unknown_keywords():
    assert Sampler().sample_qubo({("a", "a"): -1, ("a", "b"): 2, ("b", "b"): -3}).first.sample == {
        "a": 0,
        "b": 1,
    }
    assert Sampler().sample(dimod.BQM({}, {}, 3, "SPIN"), num_reads=4).record.energy.tolist() == [3] * 4
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="chain_strength"):
        assert Sampler().sample_ising({"a": 1}, {}, chain_strength=2).first.energy == -1


@pytest.mark.parametrize(
    "keywords",
    [
        {"randomize_order": True},
        {"num_reads": 0},
        {"num_reads": 10**12},
        {"num_sweeps": -1},
        {"num_sweeps": 10, "num_sweeps_per_beta": 3},
        {"beta_range": (0, 1)},
        {"beta_range": (1, 2, 3)},
        {"beta_schedule": [1, 2]},
        {"beta_schedule": [-1], "beta_schedule_type": "custom"},
        {"num_sweeps": 5, "beta_schedule": [1], "beta_schedule_type": "custom"},
        {"beta_schedule_type": "cubic"},
        {"proposal_acceptance_criteria": "Glauber"},
        {"interrupt_function": 3},
        {"seed": -1},
    ],
    ids=str,
)
def test_a_bad_keyword_is_refused_by_name(keywords):
    with pytest.raises(MetannealError, match=next(iter(keywords))):
        Sampler().sample(model(), **keywords)
