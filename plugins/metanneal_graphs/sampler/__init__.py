"""A dimod sampler that takes the place of dwave-samplers' `SimulatedAnnealingSampler`."""

import inspect
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import dimod
import numpy as np

from metanneal.errors import default_float_errors
from metanneal_graphs.sampler.betas import SCHEDULE_TYPES, chosen_betas, default_beta_range
from metanneal_graphs.sampler.model import Model
from metanneal_graphs.sampler.options import check_options, whole_option
from metanneal_graphs.sampler.reads import batches_of_reads
from metanneal_graphs.sampler.starts import parsed_starts

_MAX_READ_BYTES = 2**34


class Sampler(dimod.Sampler, dimod.Initialized):
    """Anneals binary quadratic models, with up to 64 reads in one vector register."""

    parameters: Any = None
    """The keywords of `sample`, each with the properties that bear on it."""
    properties: Any = None
    """The choices of `beta_schedule_type`."""

    def __init__(self) -> None:
        _, _, *names, _ = inspect.signature(Sampler.sample).parameters
        self.parameters = {name: ["beta_schedule_options"] * (name == "beta_schedule_type") for name in names}
        self.properties = {"beta_schedule_options": SCHEDULE_TYPES}

    @default_float_errors()
    def sample(
        self,
        bqm: Any,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], bool] | None = None,
        beta_schedule: Sequence[float] | None = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        **kwargs: Any,
    ) -> Any:
        """Return a `dimod.SampleSet` with the last state of each of `num_reads` independent anneals.

        Args:
            bqm: A `dimod.BinaryQuadraticModel`.
            beta_range: The first and the last inverse temperature. By default they follow from the biases.
            num_reads: By default 1, or the number of `initial_states`.
            num_sweeps: By default 1,000. A sweep makes as many proposals as there are variables.
            num_sweeps_per_beta: How many sweeps share a temperature.
            beta_schedule_type: "geometric", "linear" or "custom".
            seed: The same seed gives the same reads. By default it is drawn from NumPy's global generator.
            interrupt_function: Called after each read. A true return value ends the sampling, as does an
                exception, which is logged.
            beta_schedule: The inverse temperatures of a custom schedule.
            initial_states: Samples to start from, in any form that dimod takes.
            initial_states_generator: Where those are too few: "random", "tile" or "none".
            randomize_order: Whether each proposal picks its variable at random, and not in turn. It is slower.
            proposal_acceptance_criteria: "Metropolis" or "Gibbs".
            **kwargs: Ignored, with dimod's warning.
        """
        times = [time.perf_counter_ns()]
        self.remove_unknown_kwargs(**kwargs)
        check_options(bqm, proposal_acceptance_criteria, interrupt_function)
        # Programs for dwave-samplers repeat their reads through `np.random.seed`.
        entropy = np.random.randint(2**31, size=4) if seed is None else whole_option("seed", seed)  # noqa: NPY002
        if num_reads is not None:
            num_reads = whole_option(
                "num_reads", num_reads, 1, _MAX_READ_BYTES // max(len(bqm.variables), 100)
            )
        starts, labels = parsed_starts(bqm, initial_states, initial_states_generator, num_reads)
        model, count = Model(bqm, labels), num_reads or len(starts) or 1
        cost = model.as_qubo() if labels else None
        if beta_range is None and beta_schedule_type != "custom":
            beta_range = default_beta_range(cost, model.is_spin) if cost else [0.1, 1.0]
        schedule = chosen_betas(
            beta_schedule_type, beta_range, beta_schedule, num_sweeps, num_sweeps_per_beta
        )

        times.append(time.perf_counter_ns())
        is_gibbs = proposal_acceptance_criteria.lower() == "gibbs"
        batches: Iterable[np.ndarray] = [np.empty((count, 0), np.int8)]
        if cost:
            batches = batches_of_reads(
                cost, count, starts, schedule, is_gibbs, bool(randomize_order), entropy
            )
        reads = [model.samples(bits) for bits in _until(interrupt_function, batches)]

        times.append(time.perf_counter_ns())
        energies = np.concatenate([model.energies(batch) for batch in reads])
        info = {"beta_range": beta_range, "beta_schedule_type": beta_schedule_type}
        samples = dimod.SampleSet.from_samples((np.concatenate(reads), labels), bqm.vartype, energies, info)
        spent = np.diff([*times, time.perf_counter_ns()]).tolist()
        samples.info["timing"] = dict(
            zip(("preprocessing_ns", "sampling_ns", "postprocessing_ns"), spent, strict=True)
        )
        return samples


def _until(
    interrupt_function: Callable[[], bool] | None, batches: Iterable[np.ndarray]
) -> Iterator[np.ndarray]:
    for batch in batches:
        for done in range(1, len(batch) + 1):
            if interrupt_function and _interrupts(interrupt_function):
                yield batch[:done]
                return
        yield batch


def _interrupts(interrupt_function: Callable[[], bool]) -> bool:
    try:
        return bool(interrupt_function())
    except Exception:
        # Not a warning, which a filter could turn into an error that loses the reads.
        logging.getLogger(__name__).exception("interrupt_function failed, which ended the sampling.")
        return True
