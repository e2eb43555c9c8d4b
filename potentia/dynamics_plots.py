"""Pictures of one neuron's dynamics. Each draws on the axes given, or on a figure of its own."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from potentia.golden.dynamics import Bifurcation, Hysteresis, Neuron


def plot_cobweb(
    neuron: Neuron, start: float = 0.0, steps: int = 40, axes: Axes | None = None
) -> Figure:
    """The neuron's map, its fixed points, and the orbit from `start`."""
    figure, axes = _canvas(axes, "state", "next state")
    states = np.linspace(-neuron.peak, neuron.peak, 1001)
    corners = np.repeat([start, *neuron.orbit(start, steps)], 2)
    axes.plot(states, states, color="lightgray")
    axes.plot(states, neuron.step(states), color="black", label="one step")
    axes.plot(corners[:-1], corners[1:], linewidth=0.8, label=f"orbit from {start:g}")
    points = neuron.fixed_points()
    for stable, face, label in (True, "tab:red", "stable"), (False, "white", "unstable"):
        if chosen := [point.state for point in points if point.stable == stable]:
            axes.scatter(chosen, chosen, c=face, edgecolors="tab:red", zorder=3, label=label)
    axes.legend(fontsize=8)
    return figure


def plot_hysteresis(loop: Hysteresis, axes: Axes | None = None) -> Figure:
    figure, axes = _canvas(axes, "bias", "settled state")
    axes.plot(loop.biases, loop.rising, label="bias rising")
    axes.plot(loop.biases, loop.falling, "--", label="bias falling")
    for number, band in enumerate(loop.bands):
        axes.axvspan(*band, color="0.92", label=None if number else "remembers")
    axes.legend(fontsize=8)
    return figure


def plot_bifurcation(diagram: Bifurcation, axes: Axes | None = None) -> Figure:
    figure, axes = _canvas(axes, diagram.over, "state")
    unstable = [
        (value, point.state)
        for value, points in zip(diagram.values, diagram.fixed_points, strict=True)
        for point in points
        if not point.stable
    ]
    values = np.repeat(diagram.values, diagram.states[0].size)
    axes.scatter(values, diagram.states, s=0.5, c="black", linewidths=0, label="where orbits go")
    if unstable:
        across, up = np.transpose(unstable)
        axes.scatter(across, up, s=1, c="tab:red", linewidths=0, label="unstable fixed point")
    # No corner of such a diagram is sure to be empty, so the legend gets a strip of its own.
    low, high = axes.get_ylim()
    axes.set_ylim(low - (high - low) / 12, high)
    axes.legend(fontsize=8, markerscale=6, loc="lower center", ncols=2, columnspacing=0.5)
    return figure


def _canvas(axes: Axes | None, across: str, up: str) -> tuple[Figure, Axes]:
    axes = axes or Figure(layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up)
    figure = axes.figure.figure
    assert isinstance(figure, Figure)
    return figure, axes
