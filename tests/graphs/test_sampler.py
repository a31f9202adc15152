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
@pytest.mark.parametrize("is_random", [False, True])
def test_reads_at_one_temperature_follow_the_boltzmann_distribution(vartype, rule, is_random):
    bqm, labels = model(vartype), ["b", 0, (1, 2)]
    settings = {"beta_range": (0.6, 0.6), "num_sweeps": 30, "proposal_acceptance_criteria": rule}
    samples = Sampler().sample(bqm, num_reads=5000, seed=0, randomize_order=is_random, **settings)
    dimod.testing.assert_sampleset_energies(samples, bqm)
    states = list(itertools.product(sorted(bqm.vartype.value), repeat=3))
    weights = np.exp(-0.6 * bqm.energies((states, labels)))
    bits = samples.record.sample[:, [samples.variables.index(label) for label in labels]] > 0
    counts = np.bincount(bits @ [4, 2, 1], minlength=8)
    assert scipy.stats.chisquare(counts, 5000 * weights / weights.sum()).pvalue > 1e-4


def free_spins(biases):
    return dimod.BQM.from_ising(dict(enumerate(biases)), {})


def all_spins(size, value):
    return {"initial_states": np.full((1, size), value), "initial_states_generator": "tile"}


@pytest.mark.parametrize("rule", ["Metropolis", "Gibbs"])
@pytest.mark.parametrize("reads", [1, 640])
@pytest.mark.parametrize("unit", [1, np.sqrt([2, 3, 5, 7, 3, 2, 3, 2]) / 1.5], ids=["whole", "real"])
def test_flips_are_accepted_with_the_rules_own_probability(rule, reads, unit):
    rises, each = 0.1 * unit * np.array([-120, -10, -1, 0, 1, 10, 60, 120]), 5000
    bqm = free_spins(np.repeat(rises / 2, each))
    options = all_spins(len(bqm.variables), -1) | {"proposal_acceptance_criteria": rule}
    samples = Sampler().sample(bqm, (1, 1), reads, 1, seed=0, **options).record.sample
    flips = (samples == 1).reshape(reads, len(rises), each).sum(axis=(0, 2))
    chances = np.minimum(np.exp(-rises), 1) if rule == "Metropolis" else 1 / (1 + np.exp(rises))
    least, most = scipy.stats.binom.interval(1 - 1e-5, reads * each, chances)
    assert ((least <= flips) & (flips <= most)).all()


@pytest.mark.parametrize("beta", [3.1, 4.5])
def test_rare_flips_of_whole_rises_have_their_probability(beta):
    bqm = free_spins(np.repeat([0.5, 1, 1.5], 3000))
    samples = Sampler().sample(bqm, (beta, beta), 1280, 1, seed=0, **all_spins(9000, -1)).record.sample
    flips = (samples == 1).reshape(1280, 3, 3000).sum(axis=(0, 2))
    least, most = scipy.stats.binom.interval(1 - 1e-5, 1280 * 3000, np.exp(-beta * np.arange(1, 4)))
    assert ((least <= flips) & (flips <= most)).all()


@pytest.mark.parametrize(("is_random", "beta", "sweeps"), [(False, 1, 5), (False, 1.6, 5), (True, 1, 1)])
def test_reads_are_independent(is_random, beta, sweeps):
    """They share a start, so that sharing an order of visits would show too."""
    bqm, options = free_spins(np.ones(300)), all_spins(300, 1) | {"randomize_order": is_random}
    spins = np.array(
        [
            Sampler().sample(bqm, (beta, beta), 64, sweeps, seed=seed, **options).record.sample
            for seed in range(300)
        ]
    )
    energies = spins.sum(axis=2)
    assert 0.7 < energies.mean(axis=1).var() / (energies.var() / 64) < 1.3
    by_read = spins.transpose(1, 0, 2).reshape(64, -1)
    between = np.corrcoef(by_read)[np.triu_indices(64, 1)] * np.sqrt(by_read.shape[1])
    assert scipy.stats.kstest(between, "norm").pvalue > 1e-4
    assert np.abs(between).max() < 5


def test_a_sweep_in_random_order_draws_variables_with_replacement():
    samples = Sampler().sample(
        free_spins(np.ones(100)), (np.inf, np.inf), 1000, 1, randomize_order=True, seed=0, **all_spins(100, 1)
    )
    missed = (samples.record.sample == 1).mean(axis=0)
    assert missed.mean() == pytest.approx(0.99**100, abs=0.005)
    assert np.abs(missed - 0.99**100).max() < 0.07


@pytest.mark.parametrize("reads", [1, 70])
@pytest.mark.parametrize("couplings", ["with ties", "real", "a few tiny"])
def test_greedy_sweeps_make_each_downhill_flip_in_the_order_of_the_labels(couplings, reads):
    rng, size = np.random.default_rng(0), 60
    matrix = np.triu(rng.choice([-1.0, 0, 1], (size, size), p=[0.04, 0.92, 0.04]), 1)
    matrix *= rng.random((size, size)) if couplings == "real" else 1
    biases = (couplings == "a few tiny") * rng.normal(size=size) * np.where(np.arange(size) % 12, 1, 1e-9)
    bqm = dimod.BQM({int(label): biases[label] for label in rng.permutation(size)}, {}, 0, "SPIN")
    bqm.add_quadratic_from((int(u), int(v), matrix[u, v]) for u, v in np.argwhere(matrix))
    spins = rng.choice([-1, 1], (reads, size))
    samples = Sampler().sample(
        bqm, beta_schedule_type="custom", beta_schedule=[np.inf] * 2, initial_states=spins
    )
    for node in [*range(size)] * 2:
        fields = spins @ (matrix + matrix.T)[node] + biases[node]
        spins[:, node] = np.where(fields, -np.sign(fields), spins[:, node])
    np.testing.assert_array_equal(samples.record.sample, spins)


@pytest.mark.parametrize("reads", [1, 64])
@pytest.mark.parametrize("last", [0, 1, 2, 3])
def test_each_sweep_of_a_long_schedule_has_its_own_temperature(last, reads):
    """A greedy sweep aligns the spins, and each later one at infinite temperature flips them all."""
    betas = np.zeros(600_000)
    betas[-1 - last] = np.inf
    samples = Sampler().sample(
        free_spins([1, 2]), num_reads=reads, beta_schedule_type="custom", beta_schedule=betas, seed=0
    )
    assert (samples.record.sample == -((-1) ** last)).all()


@pytest.mark.parametrize("penalty", [1e4, 1e30])
@pytest.mark.parametrize("is_random", [False, True])
def test_the_default_temperatures_resolve_an_objective_beside_large_penalties(penalty, is_random):
    terms = {(node, node + 1): penalty for node in range(0, 100, 2)} | {
        (node, node): -1 for node in range(100)
    }
    samples = Sampler().sample_qubo(terms, num_reads=64, randomize_order=is_random, seed=0)
    assert (samples.record.energy == -50).mean() > 0.9


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize(
    "start",
    [np.array([1, 0, 1], dtype) for dtype in (np.uint8, np.uint64, bool, np.float32)]
    + [np.array([1.0, -1, 1])],
    ids=repr,
)
def test_initial_states_of_any_type_keep_their_meaning(vartype, start):
    bqm, before = dimod.BQM(3, vartype), start.copy()
    samples = Sampler().sample(bqm, initial_states=start, num_sweeps=0)
    assert samples.record.sample.tolist() == [[1, min(bqm.vartype.value), 1]]
    np.testing.assert_array_equal(start, before)


def test_without_a_seed_numpys_global_one_counts():
    def read(seed):
        np.random.seed(seed)  # noqa: NPY002
        return Sampler().sample(free_spins(np.ones(50)), num_sweeps=0).record.sample.tolist()

    assert read(0) == read(0) != read(1)


def test_an_interrupt_function_that_fails_loses_no_reads(caplog):
    assert len(Sampler().sample(model(), num_reads=5, interrupt_function=lambda: 1 / 0)) == 1
    assert "ZeroDivisionError" in caplog.text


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
            bqm,
            beta_schedule_type="custom",
            beta_schedule=betas,
            num_sweeps_per_beta=200,
            seed=0,
            proposal_acceptance_criteria="Gibbs",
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
        {"num_reads": 1.5},
        {"initial_states": {"b": 2, 0: 1, (1, 2): 1}},
        {"initial_states": {"b": -1, 0: 0, (1, 2): 1}},
        {"initial_states": {"b": 1}},
        {"initial_states_generator": "tile"},
        {"initial_states_generator": "repeat"},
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
