"""`metanneal_graphs.Sampler` beside the annealers of dwave-samplers and OpenJij: 256 reads of 1,000 sweeps.

Each sampler gets the same dimod model and chooses its own temperatures. Times are this process's CPU time.
"""

import argparse
import time

import dimod
import networkx as nx
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from openjij import SASampler
from threadpoolctl import threadpool_limits

import metanneal_graphs

SWEEPS = 1000
GRAPHS = {
    "Torus, 32 by 32": lambda: nx.grid_2d_graph(32, 32, periodic=True),
    "Cubic lattice, 12 a side": lambda: nx.grid_graph([12, 12, 12], periodic=True),
    "Random, 1,000 nodes of degree 20": lambda: nx.gnm_random_graph(1000, 10_000, seed=0),
    "Random, 800 nodes of degree 48": lambda: nx.gnm_random_graph(800, 19_200, seed=0),
    "Complete, 256 nodes": lambda: nx.complete_graph(256),
}
TARGETS = {"±1": 40, "real": 12}


def spin_glass(graph, couplings):
    tails, heads = np.array(nx.convert_node_labels_to_integers(graph).edges).T
    weights = np.random.default_rng(0).normal(size=len(tails))
    weights = weights if couplings == "real" else np.sign(weights)
    return dimod.BQM.from_numpy_vectors(np.zeros(len(graph)), (tails, heads, weights), 0, "SPIN")


def measure(sampler, model, reads, **seed):
    sampler.sample(model, num_reads=reads, num_sweeps=2)  # Compiles. Fewer reads would use other code.
    began = time.process_time()
    samples = sampler.sample(model, num_reads=reads, num_sweeps=SWEEPS, **seed)
    seconds = time.process_time() - began
    energies = model.energies(samples)
    return energies.mean(), energies.std() / np.sqrt(reads), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reads", type=int, default=256)
    reads = parser.parse_args().reads
    print(
        "| Model | Couplings | metanneal: mean energy | s | dwave-samplers: mean energy | Times as long | Target "
        "| OpenJij: mean energy | Times as long |"
    )
    print("|---" * 9 + "|")
    for couplings, target in TARGETS.items():
        for name, graph in GRAPHS.items():
            model = spin_glass(graph(), couplings)
            energy, error, seconds = measure(metanneal_graphs.Sampler(), model, reads, seed=0)
            dwave = measure(SimulatedAnnealingSampler(), model, reads, seed=0)
            openjij = measure(SASampler(), model, reads)  # With a seed, all its reads are the same.
            print(
                f"| {name} | {couplings} | {energy:.1f} ± {error:.1f} | {seconds:.3f} "
                f"| {dwave[0]:.1f} ± {dwave[1]:.1f} | {dwave[2] / seconds:.0f} | {target} "
                f"| {openjij[0]:.1f} | {openjij[2] / seconds:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
