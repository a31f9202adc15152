"""The hybrid model: another model builds the topology, and synaptic annealing tunes its weights."""

from typing import Any

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

import metanneal as ma
from metanneal.errors import InputError
from metanneal.learning import Layer, Network, NetworkClassifier, TrainingSet
from metanneal.parts import check_number, resolve
from metanneal_synaptic.costs import Margin, WeightNorm
from metanneal_synaptic.spaces import Weights
from metanneal_synaptic.topology import layered
from metanneal_synaptic.training.validation import DEFAULT_SHARPNESS

_SUM_STD = 3.0
"""When a threshold unit becomes a tanh unit, its sum is scaled to this standard deviation."""


@attrs.define(slots=False, eq=False, repr=False)
class HybridClassifier(NetworkClassifier):
    """Converts the units that `builder` chooses to tanh units with the same terms, and anneals their weights."""

    builder: Any = "constructive.published"
    ridge: float = 0.1
    steps: int | None = None
    random_state: Any = None

    def _train(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> tuple[Network, Any]:
        ridge, seed = (
            check_number("ridge", self.ridge, above=0),
            check_random_state(self.random_state).randint(2**31),
        )
        builder = resolve(self.builder, "models")
        if not isinstance(builder, NetworkClassifier):
            raise InputError(
                f"builder must be a classifier that trains a network, not {self.builder!r:.60}. "
                "Try 'constructive.published'."
            )
        if builder.get_params().get("random_state", 0) is None:
            builder = clone(builder).set_params(random_state=seed)
        groups = False if self._groups is None else self._groups
        built = clone(builder).fit(X, y, sample_weight, groups=groups).network_
        if not all(isinstance(layer, Layer) for layer in built.layers):
            raise InputError("builder must train layers, not a graph. Try 'constructive.published'.")
        space, start = _as_tanh_network(built, X, y, sample_weight)
        problem = ma.Problem(space=space, start=start, cost=[(Margin(), 1), (WeightNorm(), ridge)])
        steps = 300 * space.size if self.steps is None else self.steps
        result = ma.anneal(
            problem, steps, schedule=ma.use("geometric", start=ridge / 5, end=ridge / 200), seed=seed
        )
        first, *rest = space.layers(result.state)
        if (pairs := built.layers[0].pairs) is not None:
            plain, products = np.split(first.weights, [len(first.weights) - len(pairs)])
            first = Layer(plain, first.biases, first.activation, pairs, products)
        return Network(built.encoding, (first, *rest), built.classes, sharpness=DEFAULT_SHARPNESS), result


def _as_tanh_network(
    built: Any, X: Any, y: np.ndarray, sample_weight: np.ndarray
) -> tuple[Weights, np.ndarray]:
    """Return a space whose inputs include the network's product terms, and the network as a state of it."""
    table, first = TrainingSet.from_table(X, y, sample_weight=sample_weight), built.layers[0]
    inputs = built.encoding.transform(X)[sample_weight > 0][np.unique(table.origins, return_index=True)[1]]
    matrices = [layer.weights for layer in built.layers]
    terms = inputs
    if first.pairs is not None:
        terms = np.hstack((inputs, inputs[:, first.pairs[:, 0]] * inputs[:, first.pairs[:, 1]]))
        matrices[0] = np.vstack((first.weights, first.pair_weights))
    sizes = [layer.units for layer in built.layers]
    topology = layered(terms.shape[1], sizes[:-1], sizes[-1], [matrix != 0 for matrix in matrices])
    state = []
    for layer, matrix in zip(built.layers, matrices, strict=True):
        sums = layer.sums(inputs)
        spread = np.sqrt((sums**2).mean()) if layer is built.layers[-1] else sums.std(axis=0) / _SUM_STD
        scaled = np.vstack((layer.biases, matrix)) / np.where(spread > 0, spread, 1)
        state.append(scaled.T[np.vstack((np.ones(layer.units), matrix)).T != 0])
        inputs = layer.forward(inputs)
    space = Weights(
        attrs.evolve(table, inputs=terms), topology, "tanh", "identity", "float", False, None, len(terms)
    )
    return space, np.concatenate(state)
