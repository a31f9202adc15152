"""A dimod sampler that takes the place of dwave-samplers' `SimulatedAnnealingSampler`."""

import inspect
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dimod
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import check_whole
from metanneal_graphs.graph import Edges
from metanneal_graphs.quadratic.costs import Qubo
from metanneal_graphs.sampler.betas import SCHEDULE_TYPES, Betas, chosen_betas, default_beta_range
from metanneal_graphs.sampler.reads import reads

_MAX_READ_BYTES = 2**34


class _UnscaledQubo(Qubo):
    """The user's temperatures apply to the weights as they are, however huge some may be."""

    @property
    def annealed_edges(self) -> Edges:
        return self.edges


class Sampler(dimod.Sampler, dimod.Initialized):
    """Anneals binary quadratic models, with up to 64 reads in one vector register."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        """The keywords of `sample`, each with the properties that bear on it."""
        signature = inspect.signature(Sampler.sample).parameters.values()
        names = [each.name for each in signature if each.kind is each.KEYWORD_ONLY]
        return {name: ["beta_schedule_options"] * (name == "beta_schedule_type") for name in names}

    @property
    def properties(self) -> dict[str, Any]:
        """The choices of `beta_schedule_type`."""
        return {"beta_schedule_options": SCHEDULE_TYPES}

    def sample(
        self,
        bqm: Any,
        *,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        beta_range: Sequence[float] | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        beta_schedule: Sequence[float] | None = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        proposal_acceptance_criteria: str = "Metropolis",
        randomize_order: bool = False,
        interrupt_function: Callable[[], bool] | None = None,
        seed: int | None = None,
        **unknown: Any,
    ) -> Any:
        """Return a `dimod.SampleSet` with the last state of each of `num_reads` independent anneals.

        Args:
            bqm: A `dimod.BinaryQuadraticModel`.
            num_reads: By default 1, or the number of `initial_states`.
            num_sweeps: How often each variable is visited; by default 1,000.
            beta_range: The first and the last inverse temperature. By default they follow from the biases.
            num_sweeps_per_beta: How many sweeps share a temperature.
            beta_schedule_type: "geometric", "linear" or "custom".
            beta_schedule: The inverse temperatures of a custom schedule.
            initial_states: Samples to start from, in any form that dimod takes.
            initial_states_generator: Where those are too few: "random", "tile" or "none".
            proposal_acceptance_criteria: "Metropolis" or "Gibbs".
            randomize_order: Must be false, since reads that share a register visit the variables together.
            interrupt_function: Called after each read. A true return value ends the sampling.
            seed: The same seed gives the same reads.
            **unknown: Ignored, with dimod's warning.
        """
        times = [time.perf_counter_ns()]
        self.remove_unknown_kwargs(**unknown)
        _check_options(bqm, randomize_order, proposal_acceptance_criteria, interrupt_function)
        seed = None if seed is None else check_whole("seed", seed)
        labels = list(bqm.variables)
        if num_reads is not None:
            num_reads = check_whole("num_reads", num_reads, 1, _MAX_READ_BYTES // max(len(labels), 100))
        starts = self._starts(bqm, labels, num_reads, initial_states, initial_states_generator, seed)
        count, cost = num_reads or len(starts) or 1, _as_qubo(bqm, labels) if labels else None
        if beta_range is None and beta_schedule_type != "custom":
            beta_range = default_beta_range(cost) if cost else (0.1, 1.0)
        per_beta = check_whole("num_sweeps_per_beta", num_sweeps_per_beta, 1)
        betas = chosen_betas(beta_schedule_type, beta_range, beta_schedule, num_sweeps, per_beta)

        times.append(time.perf_counter_ns())
        is_gibbs, schedule = (
            proposal_acceptance_criteria.lower() == "gibbs",
            Betas(betas if len(betas) else np.ones(1)),
        )
        states: Iterator[Any] = itertools.repeat((), count)
        if cost:
            states = reads(cost, count, starts, len(betas) * per_beta, schedule, is_gibbs, seed)
        bits = np.array(list(_until(interrupt_function, states)), np.int8)

        times.append(time.perf_counter_ns())
        info = {"beta_range": beta_range, "beta_schedule_type": beta_schedule_type}
        values = 2 * bits - 1 if bqm.vartype is dimod.SPIN else bits
        samples = dimod.SampleSet.from_samples_bqm((values, labels), bqm, info=info)
        spent = np.diff([*times, time.perf_counter_ns()]).tolist()
        samples.info["timing"] = dict(
            zip(("preprocessing_ns", "sampling_ns", "postprocessing_ns"), spent, strict=True)
        )
        return samples

    def _starts(
        self, bqm: Any, labels: list[Any], count: int | None, given: Any, generator: str, seed: int | None
    ) -> np.ndarray:
        """A row of bits for each read, or none where all start at random."""
        if given is None and generator == "random":
            return np.empty((0, len(labels)), np.int8)
        if isinstance(given, list) and all(
            isinstance(each, dict) and each.keys() == set(labels) for each in given
        ):
            # dimod 0.12 mixes up the values of dicts whose keys come in different orders.
            given = [{label: each[label] for label in labels} for each in given]
        parsed = self.parse_initial_states(bqm, given, generator, count, seed and seed % 2**32).initial_states
        return (parsed.record.sample[:, [parsed.variables.index(label) for label in labels]] > 0).astype(
            np.int8
        )


def _check_options(bqm: Any, randomize_order: bool, acceptance: Any, interrupt_function: Any) -> None:
    if not isinstance(bqm, dimod.BinaryQuadraticModel):
        raise InputTypeError(
            f"sample takes a dimod.BinaryQuadraticModel, not {bqm!r:.60}. For dicts, use sample_qubo or sample_ising."
        )
    if randomize_order:
        raise InputError(
            "randomize_order=True is not supported: all reads visit the variables in turn. Leave it out."
        )
    if str(acceptance).lower() not in ("metropolis", "gibbs"):
        raise InputError(
            f"proposal_acceptance_criteria must be 'Metropolis' or 'Gibbs', not {acceptance!r:.40}."
        )
    if interrupt_function is not None and not callable(interrupt_function):
        raise InputTypeError(f"interrupt_function must be a function, not {interrupt_function!r:.40}.")


def _as_qubo(bqm: Any, labels: list[Any]) -> Qubo:
    linear, (tails, heads, weights), _ = bqm.to_numpy_vectors(labels)
    linear, weights, size = linear.astype(float), weights.astype(float), len(labels)
    if bqm.vartype is dimod.SPIN:  # A spin is twice its bit, less 1.
        linear = 2 * (linear - np.bincount(tails, weights, size) - np.bincount(heads, weights, size))
        weights = 4 * weights
    tails, heads = (np.append(ends, np.arange(size)).astype(np.int64) for ends in (tails, heads))
    return _UnscaledQubo(Edges(size, tails, heads, np.append(weights, linear), True, labels))


def _until(interrupt_function: Callable[[], bool] | None, states: Iterator[Any]) -> Iterator[Any]:
    for state in states:
        yield state
        if interrupt_function and interrupt_function():
            return
