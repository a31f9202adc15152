import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import metanneal as ma
from metanneal.parts import SymmetricVisiting
from metanneal.parts.random import InterpretedRandom

NOW = SimpleNamespace(progress=0.0)


def draws(visiting, count=20_000, now=NOW, at_once=False):
    kernel, rng = visiting.kernel(), InterpretedRandom(np.random.default_rng(0))
    if at_once:
        kernel.draw_many(jumps := np.full(count, np.nan), now, rng)
        return jumps
    return np.array([kernel.draw(now, rng) for _ in range(count)])


def student(q, temperature=1.0):
    return stats.t((3 - q) / (q - 1), scale=temperature ** (1 / (3 - q)) / math.sqrt(3 - q))


@pytest.mark.parametrize(
    ("name", "parameters", "reference"),
    [
        ("gaussian", {}, stats.norm()),
        ("gaussian", {"scale": 3}, stats.norm(scale=3)),
        ("cauchy", {}, stats.cauchy()),
        ("uniform", {}, stats.uniform(-0.5, 1)),
        ("tsallis", {"q": 1, "temperature": 4}, stats.norm(scale=math.sqrt(2))),
        ("tsallis", {"q": 1.001}, student(1.001)),
        ("tsallis", {"q": 1.01}, student(1.01)),
        ("tsallis", {"q": 2}, stats.cauchy()),
        ("tsallis", {"q": 2.6, "temperature": 0.5}, student(2.6, 0.5)),
    ],
)
@pytest.mark.parametrize("at_once", [False, True])
def test_visiting_distributions_match_scipy(name, parameters, reference, at_once):
    sample = draws(ma.use(name, **parameters), at_once=at_once)
    assert stats.kstest(sample, reference.cdf).pvalue > 0.01
    assert (np.abs(sample) > reference.isf(0.002)).sum() == pytest.approx(80, abs=30)


def test_a_limit_conditions_the_draws_and_clips_none():
    sample, whole = draws(ma.use("tsallis", q=2.6, limit=100)), student(2.6)
    low, high = whole.cdf([-100, 100])
    assert 1 - (high - low) == pytest.approx(0.25, abs=0.02)
    assert np.abs(sample).max() < 100
    assert stats.kstest(sample, lambda x: (whole.cdf(x) - low) / (high - low)).pvalue > 0.01


@pytest.mark.parametrize(("progress", "q", "temperature"), [(0, 2.6, 1), (1, 1.5, 0.01)])
def test_tsallis_can_decay_over_the_run(progress, q, temperature):
    decaying = ma.use("tsallis", q=2.6, final_q=1.5, final_temperature=0.01)
    sample = draws(decaying, now=SimpleNamespace(progress=progress))
    assert stats.kstest(sample, student(q, temperature).cdf).pvalue > 0.01


def test_tsallis_near_and_at_three():
    assert np.isfinite(draws(ma.use("tsallis", q=2.99)) ** 2).all()
    with pytest.raises(ma.MetannealError, match="q must be below 3"):
        ma.use("tsallis", q=3)


@pytest.mark.parametrize(
    ("name", "parameters", "chance"),
    [
        ("metropolis", {}, lambda x: min(math.exp(-x), 1)),
        ("barker", {}, lambda x: 1 / (1 + math.exp(x))),
        ("generalized_metropolis", {"q": 1}, lambda x: min(math.exp(-x), 1)),
        ("generalized_metropolis", {"q": 2}, lambda x: 1 / (1 + max(x, 0))),
        ("generalized_metropolis", {"q": 0.5}, lambda x: max(1 - max(x, 0) / 2, 0) ** 2),
        ("threshold", {}, lambda x: x <= 1),
        ("greedy", {}, lambda x: x <= 0),
    ],
)
def test_acceptance_rules_give_their_probabilities(name, parameters, chance):
    kernel, grid = ma.use(name, **parameters).kernel(), (np.arange(4000) + 0.5) / 4000
    thresholds = np.array([kernel.threshold(2.0, draw) for draw in grid])
    for rise in (-1.0, 0.0, 0.5, 1.9, 5.0):
        assert (rise <= thresholds).mean() == pytest.approx(float(chance(rise / 2)), abs=1e-3)
        if hasattr(kernel, "accepts"):
            quick = [
                kernel.accepts(rise, 2.0, InterpretedRandom(SimpleNamespace(random=lambda d=draw: 1 - d)))
                for draw in grid
            ]
            np.testing.assert_array_equal(quick, rise <= thresholds)


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("constant", {"temperature": 3}, [3, 3, 3]),
        ("geometric", {"start": 8, "end": 2}, [8, 4, 2]),
        ("geometric", {"start": 8, "end": 2, "plateaus": 2}, [8, 2, 2]),
        ("linear", {"start": 8, "end": 0}, [8, 4, 0]),
        ("logarithmic", {"start": 6}, [6, 3, 2]),
        ("fast", {"start": 21}, [21, 7, 3]),
        ("generalized", {"start": 21, "q": 2}, [21, 7, 3]),
        ("generalized", {"start": 6, "q": 1}, [6, 3, 2]),
        ("generalized", {"start": 105, "q": 3}, [105, 21, 5]),
    ],
)
def test_schedules(name, parameters, expected):
    assert ma.use(name, **parameters).temperatures(
        np.array([1.0, 3, 7]), np.array([0, 0.5, 1])
    ) == pytest.approx(expected)


def test_an_oscillating_schedule_swings_about_geometric_cooling():
    progress = np.array([0, 0.25, 0.5, 0.75, 1])
    schedule = ma.use("oscillating", start=16, end=1, waves=1, swing=3)
    assert schedule.temperatures(progress, progress) == pytest.approx([16, 24, 4, 2 / 3, 1])


@pytest.mark.parametrize("name", ["geometric", "linear", "logarithmic", "fast", "generalized", "oscillating"])
def test_open_temperatures_are_calibrated(queens, name):
    temperatures = ma.anneal(queens(), 5000, schedule=name, seed=0, trace="proposals").trace.temperature
    assert 10 > temperatures[500] > temperatures[-1] > 0


def test_the_compiled_metropolis_table_decides_as_the_logarithm_does():
    kernel = ma.use("metropolis").kernel()
    by_table = kernel.accepts.compiled_replacement
    for bits in [0, 2**53 - 1, *np.random.default_rng(0).integers(2**53, size=2000).tolist()]:
        limit, rng = -2 * math.log(1 - bits * 2.0**-53), SimpleNamespace(bits=lambda bits=bits: bits)
        for rise in (-1, 0, 0.5, 3, limit * 0.9999, limit * 1.0001 + 1e-9):
            assert by_table(kernel, rise, 2.0, rng) == (rise <= limit)


def test_anisotropy_policies():
    values = [-4.0, -1.0, 0.5, 3.0]
    shifts = {
        ma.use("isotropic"): [0, 0, 0, 0],
        ma.use("weight_based", scaled=False): [2, 0, 0, -1.5],
        ma.use("weight_based", scaled=True): [0.2, 0, 0, -0.15],
        ma.use("synaptic.constant_pull", strength=8): [0.8, 0.8, -0.5, -0.8],
    }
    for policy, expected in shifts.items():
        assert [policy.kernel().shift(value, 0.1) for value in values] == pytest.approx(expected)


@pytest.mark.parametrize("sizes", [lambda p: stats.logistic.ppf(p / 2), lambda p: 1.0, np.zeros_like])
def test_what_is_no_table_of_sizes_is_refused(sizes):
    class Backwards(SymmetricVisiting):
        def size_exceeded(self, probability):
            return sizes(probability)

    with pytest.raises(ma.MetannealError, match=r"Q\(1 - p / 2\)"):
        Backwards().kernel()


@pytest.mark.parametrize(
    "value", [10**400, "a" * 10_000, True, math.nan], ids=["huge", "long", "bool", "nan"]
)
@pytest.mark.parametrize("name", ["start", "plateaus"])
def test_an_absurd_setting_gets_a_short_refusal(name, value):
    with pytest.raises(ma.MetannealError, match=f"^geometric: {name} must be .{{1,130}}$"):
        ma.use("geometric", **{name: value})
