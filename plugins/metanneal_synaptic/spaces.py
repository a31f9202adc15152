"""The space of a network's weights. A state is a 1-D float64 array."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError, suggest
from metanneal.learning import ACTIVATIONS, GRIDS, GraphLayer, Layer, Network, TrainingSet
from metanneal.parts import Space, as_state, check_number, simd, unsigned
from metanneal_synaptic.kernels.activations import SERIES_TERMS
from metanneal_synaptic.kernels.data import CHUNK, Rows, pack_rows
from metanneal_synaptic.kernels.forward import GraphPass, LayeredPass, Scratch, TimeSeriesPass
from metanneal_synaptic.kernels.wiring import Change, Wiring
from metanneal_synaptic.topology import Topology, from_graph, layered


class _WeightsKernel(NamedTuple):
    """It rounds what any move proposes to the int8 or ternary grid."""

    grid_steps: np.ndarray
    max_level: float

    def nearest(self, position: int, value: float) -> float:
        step = self.grid_steps[unsigned(position)]
        return min(max(np.rint(value / step), -self.max_level), self.max_level) * step if step else value

    def admit_weight(self, state: np.ndarray, change: Change) -> Change:
        return change[0], self.nearest(change[0], change[1])

    def admit_replace(self, state: np.ndarray, change: np.ndarray) -> np.ndarray:
        if self.max_level < math.inf:
            for position in range(len(change)):
                change[position] = self.nearest(position, change[position])
        return change

    def apply_weight(self, state: np.ndarray, change: Change) -> Change:
        position = change[0]
        previous = float(state[unsigned(position)])
        state[unsigned(position)] = change[1]
        return position, previous


@attrs.frozen(eq=False, slots=False, repr=False)
class Weights(Space):
    """The weights and biases of a network. Create it with `use("synaptic.weights", X=X, y=y, ...)`."""

    training_set: TrainingSet
    topology: Topology
    activation: str
    output_activation: str
    grid: str
    time_series: bool
    initial_range: float | None
    row_count: int
    """Costs use only this many rows, from the start of the training set."""
    held_out_groups: np.ndarray | None = None
    """The group of each row after those that may be validated on. By default all may, and have no groups."""

    @cached_property
    def rows(self) -> Rows:
        return pack_rows(self.training_set, self.row_count, self.time_series)

    @cached_property
    def wiring(self) -> Wiring:
        topology = self.topology
        has_series = self.activation == "power_series"
        series_units = np.arange(topology.first_unit, topology.first_output).repeat(SERIES_TERMS * has_series)
        return Wiring(
            sources=np.concatenate((topology.sources, 0 * series_units)).astype(np.int32),
            targets=np.concatenate((topology.targets, series_units)).astype(np.int32),
            starts=np.searchsorted(topology.targets, np.arange(topology.nodes + 1)),
            first_unit=topology.first_unit,
            first_output=topology.first_output,
            nodes=topology.nodes,
            hidden_kind=ACTIVATIONS.index(self.activation),
            output_kind=ACTIVATIONS.index(self.output_activation),
        )

    @property
    def size(self) -> int:
        return len(self.wiring.sources)

    @cached_property
    def scales(self) -> np.ndarray:
        """The grid step of each layer's int8 or ternary weights."""
        if self.grid == "int8":
            return np.full(len(self.topology.sizes) - 1, 1 / 32)
        scales = np.minimum(1.5 / np.sqrt(self.topology.sizes[:-1]), 1)
        scales[-1] *= 0.6
        if self.activation == "step":
            scales[:-1] = 1  # A step unit's output does not depend on the scale of its sum.
        return scales

    @cached_property
    def grid_steps(self) -> np.ndarray:
        """The grid step at each position of a state, or 0 where any real value is allowed."""
        if self.grid == "float":
            return np.zeros(self.size)
        layers = np.searchsorted(self.topology.layer_starts, self.wiring.targets, side="right") - 2
        return self.scales[layers] * (self.wiring.sources > 0)

    def snap(self, state: np.ndarray) -> np.ndarray:
        """Round a state to the nearest one on the grid."""
        grid_steps, max_level = self.grid_steps, GRIDS[self.grid] or math.inf
        levels = np.round(state / np.where(grid_steps > 0, grid_steps, 1)).clip(-max_level, max_level)
        return np.where(grid_steps > 0, levels * grid_steps, state)

    def start(self, rng: np.random.Generator) -> np.ndarray:
        state = rng.uniform(-1, 1, self.size) * (self.initial_range or self._initial_ranges())
        state[self.wiring.starts[-1] + 1 :: SERIES_TERMS] += 1  # A power series starts close to tanh.
        return self.snap(state)

    def _initial_ranges(self) -> np.ndarray:
        """Weights start small enough not to saturate the units.

        Hidden biases start in a wide range, so that the units work in different parts of their activation
        function. That does much of the learning in advance.
        """
        wiring, weight_range = self.wiring, min(0.3, 3 / math.sqrt(self.topology.sizes[0]))
        ranges = np.where(wiring.sources > 0, weight_range, 1.5 if self.activation != "relu" else 0.5)
        ranges[wiring.starts[wiring.first_output] :] = 0.1
        return (
            np.where(self.grid_steps > 0, 0.7 * self.grid_steps, ranges) if self.grid == "ternary" else ranges
        )

    def kernel(self, state: np.ndarray) -> Any:
        return _WeightsKernel(self.grid_steps, float(GRIDS[self.grid] or math.inf))

    def validate(self, state: Any) -> np.ndarray:
        weights = as_state(state, (self.size,), np.float64)
        if self.grid == "float":
            return weights
        if not np.allclose(snapped := self.snap(weights), weights, rtol=1e-9, atol=0):
            raise InputError(
                f"The state's weights are not on the {self.grid} grid. Round them with space.snap(state)."
            )
        return snapped

    def admit(self, state: Any) -> np.ndarray:
        return self.snap(as_state(state, (self.size,), np.float64))

    def default_moves(self) -> list[str]:
        return ["synaptic.one_weight"]

    def is_true_class(self, classes: np.ndarray) -> np.ndarray:
        """For each output and row, whether the output is that of the row's class. A single output is class 1's."""
        outputs = self.topology.sizes[-1]
        return classes == (np.arange(outputs) if outputs > 1 else np.ones(1))[:, None]

    def forward(self) -> tuple[Any, Scratch]:
        """A new forward pass and its buffers. Each kernel needs its own."""
        sums, values, results = (simd.aligned_zeros(self.topology.nodes, CHUNK) for _ in range(3))
        scratch = Scratch(self.wiring, np.zeros(self.size, np.float32), sums, values)
        if not self.topology.ticks:
            return LayeredPass(scratch, self.rows.inputs), scratch
        graph = GraphPass(scratch, self.rows.inputs, self.topology.ticks)
        return TimeSeriesPass(graph, results) if self.time_series else graph, scratch

    def network(self, state: Any) -> Network:
        """Return the trained network that has this state's weights."""
        return self.training_set.network(self.layers(self.validate(state)))

    def layers(self, state: np.ndarray) -> Sequence[Layer | GraphLayer]:
        topology = self.topology
        series = state[len(topology.sources) :].reshape(-1, SERIES_TERMS).T
        spans = list(pairwise(topology.layer_starts.tolist()))
        if topology.ticks:
            units = topology.first_unit, topology.nodes
            weights, links, biases = (
                topology.block(state, span, units) for span in (spans[0], units, (0, 1))
            )
            shape = topology.sizes[-1], topology.ticks, self.time_series, series if series.size else None
            return [GraphLayer(weights, links, biases[0], self.activation, self.output_activation, *shape)]
        layers = []
        for number, (before, after) in enumerate(pairwise(spans)):
            is_hidden = after != spans[-1]
            own_series = series[:, after[0] - topology.first_unit : after[1] - topology.first_unit]
            layers.append(
                Layer(
                    weights=topology.block(state, before, after),
                    biases=topology.block(state, (0, 1), after)[0],
                    activation=self.activation if is_hidden else self.output_activation,
                    series=own_series if own_series.size else None,
                    grid=self.grid,
                    scale=1.0 if self.grid == "float" else float(self.scales[number]),
                )
            )
        return layers

    def __repr__(self) -> str:
        return f"Weights({'-'.join(map(str, self.topology.sizes))}, {self.size:,} to anneal)"


def weights(
    X: Any,
    y: Any,
    hidden_layer_sizes: Any = (20,),
    activation: str = "tanh",
    output_activation: str = "identity",
    weights: str = "float",
    mask: Any = None,
    graph: Any = None,
    ticks: int | None = None,
    time_series: bool = False,
    task: str = "classification",
    scaling: str = "standard",
    initial_range: float | None = None,
    sample_weight: Any = None,
    categorical_features: Any = "from_dtype",
) -> Weights:
    """The weights and biases of a network that learns `y` from `X`. See docs/synaptic.md for the options."""
    _check_choice("activation", activation, ACTIVATIONS)
    _check_choice("output_activation", output_activation, ("identity", "tanh"))
    _check_choice("weights", weights, tuple(GRIDS))
    if initial_range is not None:
        check_number("initial_range", initial_range, above=0)
    if graph is None and (time_series or ticks is not None):
        raise InputError(
            "time_series and ticks need a network given as graph=. Pass a graph, or leave them out."
        )
    if graph is not None and (mask is not None or weights != "float"):
        raise InputError(
            "graph= does not support mask, or int8 or ternary weights. Leave those out, or use layers."
        )
    training_set = TrainingSet.from_table(
        X,
        y,
        task=task,
        sample_weight=sample_weight,
        categorical_features=categorical_features,
        scaling=scaling,
        keep_order=bool(time_series),
    )
    rows, inputs = training_set.inputs.shape
    outputs = len(training_set.outputs if training_set.classes is None else training_set.classes)
    if isinstance(hidden_layer_sizes, str) and hidden_layer_sizes == "auto":
        hidden_layer_sizes = (_step_units_for(rows, max(outputs, 2)),)
    if task == "classification" and outputs == 2 and output_activation == "identity":
        outputs = 1
    topology = (
        layered(inputs, hidden_layer_sizes, outputs, mask)
        if graph is None
        else from_graph(inputs, graph, outputs, ticks)
    )
    return Weights(
        training_set, topology, activation, output_activation, weights, bool(time_series), initial_range, rows
    )


def _step_units_for(rows: int, outputs: int) -> int:
    """A step unit passes on one bit, so many classes or a fine boundary take far more of them than of smooth ones."""
    return min(12 + 6 * outputs + rows // 80, 128)


def _check_choice(name: str, value: Any, known: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{name} cannot be {value!r:.40}. {suggest(value, known)}")
