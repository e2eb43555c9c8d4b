"""Counting pulses modulo 4 and 8, with no more recurrent neurons than the modulus.

The thesis has only the title "Contador". The task is ours.
"""

import numpy as np
from matplotlib.axes import Axes

from potentia.experiments import machines
from potentia.experiments.lab import Findings, Lab
from potentia.experiments.machines import Results, Task
from potentia.golden.types import Array

MODULI = (4, 8)
BURST_STEPS, SHOWN_STEPS = 50, 60


def task(modulus: int) -> Task:
    """A pulse is 1 and a pause is -1. A linear readout names the count."""

    def streams(random: np.random.Generator, steps: int, lanes: int) -> tuple[Array, Array]:
        # The rate of pulses keeps changing, so that long pauses and long runs both occur.
        rates = random.uniform(0.1, 0.9, (steps // BURST_STEPS + 1, lanes))
        pulses = random.random((steps, lanes)) < rates[np.arange(steps) // BURST_STEPS]
        return 2.0 * pulses[:, None] - 1, pulses.cumsum(axis=0) % modulus

    lengths = tuple(modulus * halves // 2 for halves in (1, 2, 3, 4, 6, 8, 12))
    return Task(f"modulo {modulus}", streams, 1, modulus, modulus, lengths, updates=300)


def run(lab: Lab) -> Findings:
    results = {modulus: machines.compare(lab, task(modulus)) for modulus in MODULI}
    lab.figure.set_size_inches(12, 6)
    grid = lab.figure.add_gridspec(len(MODULI), 2, width_ratios=[2, 1])
    for row, (modulus, result) in enumerate(results.items()):
        _plot_end(lab.figure.add_subplot(grid[row, 0]), modulus, result)
    lab.figure.legend(
        *lab.figure.axes[0].get_legend_handles_labels(), loc="outside lower left", ncols=4
    )
    names = [f"modulo {modulus}" for modulus in MODULI]
    machines.plot_errors(lab.figure.add_subplot(grid[:, 1]), names, list(results.values()))
    return Findings(
        not any(result["sine"][1].errors for result in results.values()),
        {
            f"modulo_{modulus}": {"neurons": task(modulus).neurons, **machines.summary(result)}
            for modulus, result in results.items()
        },
    )


def _plot_end(axes: Axes, modulus: int, result: Results) -> None:
    (_, sine), (_, tanh), end = result["sine"], result["tanh"], np.s_[-SHOWN_STEPS:]
    steps = np.arange(len(sine.wanted))[end] + 1
    pulses = steps[sine.inputs[end, 0] > 0]
    axes.scatter(pulses, np.full(len(pulses), -1), marker="|", color="black", label="pulse")
    axes.step(steps, sine.wanted[end], where="mid", color="lightgray", lw=6, label="true count")
    axes.plot(steps, sine.answers[end], "o", markersize=5, label=machines.LABELS["sine"])
    axes.plot(steps, tanh.answers[end], "x", markersize=4, label=machines.LABELS["tanh"])
    axes.set(title=f"Modulo {modulus} with {modulus} neurons: the end of the test")
    axes.set(xlabel="step", ylabel="count", yticks=range(modulus))
