"""Connections that learn their delays predict the Mackey-Glass series better than fixed ones."""

import dataclasses

import numpy as np
from matplotlib.figure import Figure

from potentia.experiments.lab import Findings, Lab
from potentia.golden.builder import Builder
from potentia.golden.dataset import Dataset
from potentia.golden.model import Model, Recognition
from potentia.golden.network import LearnedDelays, Network
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array
from potentia.learning import fit

LAG, SUBSTEPS, TRANSIENT = 17, 10, 500
CENTRE, GAIN = 0.87, 8
"""The series stays within 0.4 and 1.35, which this spreads over the core's input range."""
HORIZON, HIDDEN, LONGEST = 6, 8, 24
WARM_UP = 2 * LONGEST
"""Until then, a path through both layers may reach back to before the first sample."""
TRAINING_STEPS, HELD_OUT_STEPS = 3000, 1000
PIECE, STRIDE = WARM_UP + 50, 25
SPACINGS = range(1, 7)
RECIPE = Recipe.exact(epochs=200, batch_size=16, learning_rate=0.1)
PLOTTED_STEPS = 200


class FixedDelays(LearnedDelays):
    """The same connections, of which only the weights learn."""

    def gradient(self, by_matrix: Array) -> Array:
        gradient = super().gradient(by_matrix)
        gradient[1] = 0
        return gradient


def mackey_glass(steps: int, start: float) -> Array:
    """`dx/dt = 0.2 x(t - 17) / (1 + x(t - 17)^10) - 0.1 x` at whole times, from a constant past.

    The trapezoidal rule integrates it. The delayed term is known, so each step has a closed form.
    """
    delay, half = LAG * SUBSTEPS, 0.5 / SUBSTEPS
    values = [start] * (delay + 1)
    for _ in range((steps - 1) * SUBSTEPS):
        drive = sum(0.2 * past / (1 + past**10) for past in (values[-delay - 1], values[-delay]))
        values.append((values[-1] * (1 - 0.1 * half) + half * drive) / (1 + 0.1 * half))
    return np.array(values[delay::SUBSTEPS])


def predictor(seed: int) -> Network:
    """One connection into each hidden neuron and one out of it, with delays drawn at random."""
    builder = Builder(1, seed=seed)
    into = builder.delayed_sum(builder.input, HIDDEN, LONGEST, connections=1)
    out = builder.delayed_sum(builder.neurons("tanh", into), 1, LONGEST, connections=1)
    return builder.network(builder.neurons(total=out), "every")


def evenly_spaced(network: Network, spacing: int) -> Network:
    """`network` with paths that reach back 0, 1, 2... times `spacing` steps."""
    network, reach = network.copy(), spacing * np.arange(HIDDEN)
    first = np.minimum(reach, LONGEST)
    for layer, delays in zip(network.delays, (first, reach - first), strict=True):
        layer.connections[1].flat = delays
    network.move(np.zeros_like(network.free_values()))  # brings the matrices up to date
    return network


def frozen(network: Network) -> Network:
    """`network` with its delays fixed where they are."""
    layers = (FixedDelays(each.group, each.longest, each.connections) for each in network.delays)
    return dataclasses.replace(network, delays=tuple(layers))


def run(lab: Lab) -> Findings:
    training, validation, test = (
        mackey_glass(TRANSIENT + steps + HORIZON, lab.random.uniform(0.5, 1.3))[TRANSIENT:]
        for steps in (TRAINING_STEPS, WARM_UP + HELD_OUT_STEPS, WARM_UP + HELD_OUT_STEPS)
    )
    drawn = [predictor(seed) for seed in lab.random.integers(2**31, size=len(SPACINGS)).tolist()]
    starts = [*drawn, *map(evenly_spaced, drawn, SPACINGS)]
    # Both sides train from the same starts for equally long, and each enters its best.
    candidates = {"learned": starts, "fixed": list(map(frozen, starts))}
    predictions, errors, reaches, validated = {}, {}, {}, {}
    for name, networks in candidates.items():
        models = [_trained(lab, network, training) for network in networks]
        scores = [_error(_predicted(each.run(_inputs(validation))), validation) for each in models]
        model = models[np.argmin(scores)]
        predictions[name] = _predicted(lab.on_core(model, _inputs(test)))
        errors[name] = _error(predictions[name], test)
        paths = np.sum([each.connections[1].ravel() for each in model.network.delays], 0, float)
        reaches[name] = np.sort(paths).round(1).tolist()
        validated[name] = np.round(scores, 4).tolist()
    _plot(lab.figure, _wanted(test), predictions, errors)
    ratio = errors["learned"] / errors["fixed"]
    return Findings(
        ratio <= 0.5,
        {
            "test_nrmse": {name: round(error, 4) for name, error in errors.items()},
            "ratio": round(ratio, 3),
            "validation_nrmse_of_each_training": validated,
            "delay_of_each_path": reaches,
        },
    )


def _trained(lab: Lab, network: Network, series: Array) -> Model:
    scaled = GAIN * (series - CENTRE)
    pieces = np.lib.stride_tricks.sliding_window_view(scaled, PIECE + HORIZON)[::STRIDE]
    inputs, targets = pieces[:, :PIECE], map(_wanted, pieces)
    return fit(network, inputs, targets, RECIPE, seed=lab.seed, progress=lab.progress)


def _inputs(series: Array) -> Dataset:
    return Dataset([GAIN * (series[:-HORIZON] - CENTRE)])


def _wanted(series: Array) -> Array:
    return series[WARM_UP + HORIZON :]


def _predicted(answer: Recognition) -> Array:
    return np.asarray(answer.outputs[0][WARM_UP:, 0] / GAIN + CENTRE)


def _error(predicted: Array, series: Array) -> float:
    """The root mean square error, in deviations of the series."""
    wanted = _wanted(series)
    return float(np.sqrt(np.mean((predicted - wanted) ** 2)) / wanted.std())


def _plot(
    figure: Figure, wanted: Array, predictions: dict[str, Array], errors: dict[str, float]
) -> None:
    above, below = figure.subplots(2, sharex=True)
    above.plot(wanted[:PLOTTED_STEPS], color="lightgrey", linewidth=5, label="the series")
    for name, predicted in predictions.items():
        label = f"{name} delays: NRMSE {errors[name]:.3f}"
        above.plot(predicted[:PLOTTED_STEPS], linewidth=1, label=label)
        below.plot((predicted - wanted)[:PLOTTED_STEPS], linewidth=1)
    title = (
        f"Mackey-Glass, {HORIZON} steps ahead on the core, with {2 * HIDDEN} delayed connections"
    )
    above.set(title=title, ylabel="x")
    below.set(xlabel=f"Test step (the first {PLOTTED_STEPS} of {len(wanted):,})", ylabel="Error")
    figure.legend(loc="outside lower center", ncols=3)
