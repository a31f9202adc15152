"""The space of the fixed-point networks for a table that fit in a number of bytes."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError, default_float_errors
from metanneal.learning import FixedPointNetwork, TrainingSet
from metanneal.parts import Space, as_state, check_number, check_whole, clock
from metanneal_compact.distillation import distilled, is_worth_distilling
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.cached_loss import CachedLoss, Change, add_change
from metanneal_compact.kernels.edits import Editor
from metanneal_compact.kernels.forward import new_forward
from metanneal_compact.kernels.layout import FIRST, HEADER, MAX_LEVEL, NO_INPUT, OUTPUTS, SECOND, ZERO_LEVEL
from metanneal_compact.kernels.restructure import REFIT_ITERATIONS, SWAP, Restructure
from metanneal_compact.kernels.size import NO_LIMIT, NUMBER
from metanneal_compact.network import network_of
from metanneal_compact.problem_data import MAX_PRODUCTS, MAX_ROWS, MAX_UNITS, ProblemData
from metanneal_compact.start import check_budget, first_state
from metanneal_compact.validation import choose_ridge, held_out
from metanneal_compact.windows.screening import screened

BYTE_COST = 0.1
"""The default charge for a byte, in nats of training loss."""
_PRODUCT_COST = 1.0
"""Products and thresholds are picked from many, so some fit the noise by chance. Each is charged this much more."""
_LEVEL_COST, _LEVEL_COST_PER_RIDGE = 5.0, 2.0
"""A threshold's level is picked from hundreds. Its jump takes only a small weight, and so would escape the ridge."""
_MAX_BYTES = 2**24
_MAX_MEAN_WEIGHT = 10
_WEIGHT_WORK, _STRUCTURE_WORK = 1.5e9, 3.6e10
"""Limits on the arithmetic of a default run of up to 3,000 rows. They come to a second or two."""
_MAX_SWEEPS, _MAX_STRUCTURE_MOVES = 200, 600


def _rounded(state: np.ndarray, row: int, column: int, amount: float) -> float:
    step, limit = layout.step_at(state, row, column), layout.grid_range(column)
    value = min(max(np.rint((state[row, column] + amount) / step) * step, -limit), limit - step)
    return value - state[row, column]


class _Kernel(NamedTuple):
    def admit_weights(self, state: np.ndarray, change: Change) -> Change:
        row, first, amount, second, other = change
        if row == HEADER:
            return change
        if first == second:
            return row, first, _rounded(state, row, first, amount + other), first, 0.0
        return row, first, _rounded(state, row, first, amount), second, _rounded(state, row, second, other)

    def apply_weights(self, state: np.ndarray, change: Change) -> Change:
        add_change(state, change, 1.0)
        return change[0], change[1], -change[2], change[3], -change[4]


@attrs.frozen(eq=False, repr=False)
class Networks(Space):
    """Networks with one hidden layer of ReLU units or none, few-bit weights, and a choice of inputs."""

    data: ProblemData
    ridge: float

    def start(self, rng: np.random.Generator, deadline: float = math.inf) -> np.ndarray:
        """Return the best of a few shapes. At the `deadline`, by `clock`, no more are tried."""
        cost = self.cost_kernel(BYTE_COST, cached_blocks=1).evaluate
        return first_state(self.data, self.ridge, cost, rng, deadline)

    def kernel(self, state: np.ndarray) -> Any:
        return _Kernel()

    def editor(self) -> Restructure:
        """A kernel with which a move edits a copy of a state, and refits that."""
        data, refit = self.data, self.data.refit(self.ridge)
        editor = Editor(refit.gradient, data.spreads, data.sizes.kinds, MAX_PRODUCTS)
        return Restructure(SWAP, 0, editor, refit, data.sizes, data.blank_state())

    def cost_kernel(self, byte_cost: float, cached_blocks: int) -> CachedLoss:
        data, example = self.data, self.data.blank_state()
        cache, scratch = (new_forward(data.inputs, example, slots) for slots in (cached_blocks, 1))
        charges = byte_cost / 8, _PRODUCT_COST, _LEVEL_COST + _LEVEL_COST_PER_RIDGE * self.ridge
        return CachedLoss(cache, scratch, data.loss, data.sizes, self.ridge, *charges, np.zeros(2))

    def network(self, state: np.ndarray) -> FixedPointNetwork:
        """The network that a state stands for, which predicts and can be saved and exported."""
        return network_of(self.data, self.validate(state))

    def validate(self, state: Any) -> np.ndarray:
        state = as_state(state, self.data.blank_state().shape, np.float32)
        if not (self._has_valid_header(state) and self._has_valid_terms(state) and _is_on_grid(state)):
            raise InputError("This is not a state of this space. Use one from a run on the same table.")
        if self.data.sizes.bits(state) > self.data.sizes.max_bits:
            raise InputError(
                "This state takes more than max_bytes or max_instructions. Use one from a run with the same budget."
            )
        return state

    def default_moves(self) -> dict[str, float]:
        weight_moves, structure_moves = self.planned_moves()
        shares = {"activate": 0.25, "deactivate": 0.2, "swap": 0.4, "bits": 0.15}
        structure = {f"compact.{name}": share * structure_moves for name, share in shares.items()}
        return {"compact.weight": weight_moves, **structure}

    def planned_moves(self) -> tuple[int, int]:
        """How many weight moves and structure moves a default run makes. Each kind has a limit on its work."""
        data = self.data
        blocks, inputs, length = data.inputs.shape
        weights = min(
            data.sizes.max_bits / 4, (inputs + data.outputs) * min(MAX_UNITS, 4 + blocks * length / 50)
        )
        # With many inputs, choosing the ridge and the start has already taken much of the time.
        growth = max(data.rows / 3000, 1) ** 0.5 / (1 + (inputs / 400) ** 2)
        weight_move = (blocks * length + 200) * (data.outputs + 3)
        structure_move = 3 * (REFIT_ITERATIONS + blocks) * length * (weights + 40 * data.outputs + 60)
        return (
            math.ceil(min(_MAX_SWEEPS * weights, growth * _WEIGHT_WORK / weight_move)),
            math.ceil(min(_MAX_STRUCTURE_MOVES, growth * _STRUCTURE_WORK / structure_move)),
        )

    def _has_valid_header(self, state: np.ndarray) -> bool:
        terms, units, *bits, gain, outputs = state[HEADER, : layout.HEADER_LENGTH].tolist()
        return (
            terms in range(1, len(self.data.spreads) + MAX_PRODUCTS + 1)
            and units in range(MAX_UNITS + 1)
            and all(each in range(layout.MIN_BITS, layout.MAX_BITS + 1) for each in bits)
            and abs(gain) <= layout.MAX_GAIN
            and not gain % (1 if self.data.scaling else layout.GAIN_STEP)
            and outputs == self.data.outputs
        )

    def _has_valid_terms(self, state: np.ndarray) -> bool:
        terms = [tuple(each) for each in state[[FIRST, SECOND], 1 : layout.term_count(state) + 1].T.tolist()]
        inputs = {first for first, second in terms if second == NO_INPUT}
        return (
            len(inputs) + MAX_PRODUCTS >= len(set(terms)) == len(terms)
            and inputs <= set(range(len(self.data.spreads)))
            and all(first in inputs and self._is_second(first, second, inputs) for first, second in terms)
        )

    def _is_second(self, first: float, second: float, inputs: set[float]) -> bool:
        is_level = second - ZERO_LEVEL in range(-MAX_LEVEL, MAX_LEVEL + 1)
        return (
            second in inputs
            or second == NO_INPUT
            or (is_level and self.data.sizes.kinds[int(first)] == NUMBER)
        )


def _is_on_grid(state: np.ndarray) -> bool:
    """Whether every weight is on its grid, and the room for others holds 0."""
    for row in range(OUTPUTS, layout.end_row(state)):
        bits, length = layout.row_bits(state, row), layout.row_length(state, row)
        if state[row, length:].any():
            return False
        for column, values in enumerate((state[row, :1], state[row, 1:length])):
            step, limit = layout.grid_step(bits, column), layout.grid_range(column)
            if ((values % step != 0) | (values < -limit) | (values >= limit)).any():
                return False
    return not state[layout.end_row(state) :].any()


def _weighted_rows(sample_weight: Any, rows: int) -> np.ndarray:
    """The rows whose weight is above 0."""
    weights = np.asarray(1 if sample_weight is None else sample_weight, float)
    return np.flatnonzero(np.broadcast_to(weights, rows))


@default_float_errors()
def networks(
    X: Any,
    y: Any,
    max_bytes: int = 256,
    *,
    task: str = "classification",
    ridge: float | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    categorical_features: Any = "from_dtype",
    max_instructions: int | None = None,
    features: Any = None,
    channel_names: Any = None,
    _seconds: float = math.inf,
) -> Networks:
    """The fixed-point networks for a table whose constants fit in max_bytes.

    By default the `ridge` is chosen by cross-validation, in which the rows of each of `groups` stay together.
    On a table that is small for `max_bytes`, the networks then imitate larger models. With a `ridge` they do not.
    """
    deadline, max_bytes = clock() + _seconds, min(check_whole("max_bytes", max_bytes), _MAX_BYTES)
    ridge = None if ridge is None else check_number("ridge", ridge, at_least=0)
    if max_instructions is not None:
        max_instructions = min(check_whole("max_instructions", max_instructions, 1), NO_LIMIT)
    windows = None
    # The windows in a list may differ in length, so only its first is looked at.
    if not hasattr(X, "columns") and np.ndim(X[:1] if isinstance(X, list | tuple) else X) == 3:
        # This checks the task, targets and weights, which the screening needs before there is a table.
        TrainingSet.from_table(np.zeros((len(X), 1)), y, task=task, sample_weight=sample_weight)
        rows = _weighted_rows(sample_weight, len(X))
        windows = screened(X, np.asarray(y), task == "regression", rows, features, channel_names)
        X, categorical_features = windows.table(X), "from_dtype"
    elif features is not None or channel_names is not None:
        raise InputError(
            "features and channel_names are for (windows, samples, channels). Leave them out for a table."
        )
    options = {"task": task, "sample_weight": sample_weight, "categorical_features": categorical_features}
    table = TrainingSet.from_table(X, y, **options).counted(_MAX_MEAN_WEIGHT).with_sample_first(MAX_ROWS)
    sources = _weighted_rows(sample_weight, len(y))[np.unique(table.origins, return_index=True)[1]]
    if groups is not None:
        if np.shape(groups) != (len(y),):
            raise InputError(
                f"groups has shape {np.shape(groups)}. Give one group for each of {len(y)} rows."
            )
        groups = np.asarray(groups).astype(str)[sources]
    data = ProblemData.of(table, X, sources, max_bytes, max_instructions, windows)
    check_budget(data)
    if ridge is not None and table.classes is not None:
        return Networks(data, ridge)
    rng = np.random.default_rng(0)
    chosen, variance = choose_ridge(data, groups, rng, deadline)
    if (
        ridge is None
        and is_worth_distilling(data)
        and (held := held_out(data.rows, groups))
        and clock() < deadline
    ):
        data, chosen = distilled(data, held, chosen, rng, deadline)
    # Dividing by the noise's variance puts a regression's loss in nats, as a classifier's is.
    weighted = attrs.evolve(data, loss=data.loss._replace(weights=data.loss.weights / np.float32(variance)))
    return Networks(weighted, (chosen if ridge is None else ridge) / variance)
