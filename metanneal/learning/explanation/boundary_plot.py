"""Plots a network's decision boundary, or a regression's prediction, over two features."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.patches import Patch

from metanneal.learning.encoding import Categorical, Numeric
from metanneal.learning.explanation.network_plot import short_label
from metanneal.learning.explanation.wiring import Wiring
from metanneal.learning.layers import Layer

_PIXELS = 400
_MAX_POINTS = 2000
_MAX_LINES = 8
_MAX_IN_LEGEND = 20


def plane_of(wiring: Wiring) -> list[int]:
    """Return the positions of the two columns to plot, or [] unless the network has or uses exactly two."""
    used = list(range(2)) if len(wiring.used) == 2 else np.flatnonzero(wiring.used).tolist()
    is_series = any(getattr(layer, "remembers", False) for layer in wiring.network.layers)
    return used if len(used) == 2 and not is_series else []


def draw_boundary(axes: Any, wiring: Wiring, codes: np.ndarray | None, targets: np.ndarray | None) -> None:
    """Draw the predictions and the rows. `targets` are class indices, or a regression's first output."""
    network, plane = wiring.network, plane_of(wiring)
    columns = [network.encoding.columns[position] for position in plane]
    points = np.empty((0, 2)) if codes is None else codes[:, plane]
    xs, ys = (_grid_coordinates(column, values) for column, values in zip(columns, points.T, strict=True))
    sums, values = _evaluate_grid(wiring, plane, xs, ys)
    area = {"extent": (xs[0], xs[-1], ys[0], ys[-1]), "origin": "lower", "aspect": "auto"}
    chosen = np.random.default_rng(0).permutation(len(points))[:_MAX_POINTS]
    if network.classes is None:
        image = axes.imshow(values[..., 0] * network.outputs[0].scale + network.outputs[0].center, **area)
        axes.figure.colorbar(image, ax=axes, label=wiring.names[-1][-network.layers[-1].width])
        colors = "white" if targets is None else image.to_rgba(targets[chosen])
    else:
        count = len(network.classes)
        palette = matplotlib.colormaps["tab10" if count <= 10 else "tab20"](np.arange(count) % 20)
        winners = (values[..., 0] > 0).astype(int) if values.shape[2] == 1 else values.argmax(axis=2)
        axes.imshow(palette[winners], alpha=0.25, **area)
        colors = "dimgray" if targets is None else palette[targets[chosen]]
        _legend(axes, network.classes[:_MAX_IN_LEGEND], palette)
    if len(points):
        axes.scatter(*points[chosen].T, s=14, color=colors, edgecolors="black", linewidths=0.3)
    for name, own in sums.items():
        if own.min() < 0 < own.max():
            lines = axes.contour(xs, ys, own, [0], colors="black", linewidths=0.7, linestyles="dashed")
            line = max(lines.allsegs[0], key=len)  # Labelled near its end, where there are few rows.
            box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0.3}
            axes.text(*line[len(line) // 16], name, fontsize=8, ha="center", va="center", bbox=box)
    for axis, column in zip((axes.xaxis, axes.yaxis), columns, strict=True):
        axis.set_label_text(short_label(column.name, 50))
        if isinstance(column, Categorical):
            ticks = range(0, len(column.categories), len(column.categories) // 12 + 1)
            axis.set_ticks(
                ticks, [short_label(column.categories[tick], 12) for tick in ticks], parse_math=False
            )


def _grid_coordinates(column: Numeric | Categorical, values: np.ndarray) -> np.ndarray:
    if isinstance(column, Categorical):
        return np.linspace(-0.499, max(len(column.categories), 1) - 0.501, _PIXELS)
    present = values[~np.isnan(values)]
    if not len(present) or not np.ptp(present):
        return column.fill + np.linspace(-3, 3, _PIXELS) * column.scale
    return present.min() + np.linspace(-0.05, 1.05, _PIXELS) * np.ptp(present)


def _evaluate_grid(
    wiring: Wiring, plane: list[int], xs: np.ndarray, ys: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the threshold units' sums by name, if there are few, and the last layer's values on the grid."""
    network, first = wiring.network, wiring.network.layers[0]
    live = np.flatnonzero(wiring.live[0])
    has_lines = first.activation == "step" and len(live) <= _MAX_LINES and len(network.layers) > 1
    is_code = [isinstance(each, Categorical) for each in network.encoding.columns]
    codes, sums, values = np.full((len(xs), len(is_code)), np.nan), [], []
    for height in ys:
        codes[:, plane[0]], codes[:, plane[1]] = xs, height
        inputs = network.encoding.inputs(np.where(is_code, codes.round(), codes))
        values.append(network.forward(inputs))
        if has_lines and isinstance(first, Layer):
            sums.append(first.sums(inputs)[:, live])
    names = [wiring.names[0][unit] for unit in live]
    return dict(zip(names, np.array(sums).transpose(2, 0, 1), strict=True)) if sums else {}, np.array(values)


def _legend(axes: Any, classes: np.ndarray, palette: np.ndarray) -> None:
    # Without the space, matplotlib would hide a label that begins with an underscore.
    handles = [
        Patch(color=palette[at], label=f" {short_label(label, 18)}") for at, label in enumerate(classes)
    ]
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0.2)
