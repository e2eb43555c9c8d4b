"""One neuron with no input learns to beat every 2, 3, 4 or 5 steps."""

from collections.abc import Iterator

import numpy as np

from potentia.experiments.lab import Findings, Lab
from potentia.experiments.one_neuron import COLOURS, Lesson, Trained, best_of_starts, response
from potentia.golden.builder import Builder
from potentia.golden.network import Network
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array
from potentia.learning import quantize

PERIODS = (2, 3, 4, 5)
TRAINING_LAPS = (1, 2, 4)
VALIDATION_STEPS, TEST_STEPS, SHOWN_STEPS = 100, 10_000, 20
STARTS = 30
FIRST_BIAS = np.pi / 2
"""With this bias, either activation opens with a beat. It is trained along with `p`."""
BEAT = 0.9
"""An output above this is a beat."""


def targets(period: int, laps: int) -> Array:
    """1 on the beat, and back at the initial 0 just before the next. The way there is free."""
    return np.tile([1, *[np.nan] * (period - 2), 0], laps)


def wrong_steps(outputs: Array, period: int) -> int:
    """Beats that are missing or out of turn."""
    return int(np.sum((outputs > BEAT) != (np.arange(len(outputs)) % period == 0)))


def train(lab: Lab, activation: str, period: int) -> Trained:
    def build(builder: Builder) -> Network:
        # An input weight would share its scale with p, and leave p fewer bits.
        state, p = builder.state(1), builder.generator().uniform(-3, 3)
        neuron = builder.neurons(activation, bias=FIRST_BIAS, operand=state, gain=p)
        return builder.network(builder.update(state, neuron), "every")

    def lessons() -> Iterator[Lesson]:
        # Over many laps, an orbit that is still wrong is chaotic and its gradient misleads.
        for laps in TRAINING_LAPS:
            wanted = targets(period, laps)[None]
            yield (
                np.zeros(wanted.shape),
                wanted,
                Recipe.exact(epochs=200, learning_rate=0.03 / laps),
            )

    silence = np.zeros(VALIDATION_STEPS)
    return best_of_starts(
        lab, build, lessons, lambda model: wrong_steps(response(model, silence), period), STARTS
    )


def run(lab: Lab) -> Findings:
    lab.figure.set_size_inches(10, 7)
    grid = lab.figure.subplots(len(PERIODS), len(COLOURS), sharex=True, sharey=True)
    metrics: dict[str, object] = {"steps": TEST_STEPS}
    met, silence, shown = True, np.zeros(TEST_STEPS), np.arange(TEST_STEPS)[-SHOWN_STEPS:]
    for (activation, colour), column in zip(COLOURS.items(), grid.T, strict=True):
        core = lab if activation == "sine" else None
        metrics[activation] = by_period = {}
        for period, axes in zip(PERIODS, column, strict=True):
            trained = train(lab, activation, period)
            outputs = response(trained.model, silence, core)
            untrained = response(quantize(trained.first, [silence]), silence)
            wrong = wrong_steps(outputs, period)
            met &= not (core and wrong)
            by_period[f"period_{period}"] = {
                "wrong_steps": wrong,
                "wrong_steps_before": wrong_steps(untrained, period),
                **trained.summary(),
            }
            for beat in shown[shown % period == 0]:
                axes.axvspan(beat - 0.3, beat + 0.3, color="lightgray")
            axes.axhline(BEAT, color="gray", linestyle=":")
            axes.plot(shown, outputs[shown], "o-", color=colour)
            axes.set_title(f"{activation}, period {period}: {wrong:,} wrong steps", fontsize=10)
    grid[0, 0].set(xticks=shown[::5], ylim=(-1.15, 1.15))
    lab.figure.supxlabel("step (a beat is due in each grey band, and must cross the dotted line)")
    lab.figure.supylabel("the neuron's state")
    lab.figure.suptitle(f"The last {SHOWN_STEPS} of {TEST_STEPS:,} steps with no input")
    return Findings(met, metrics)
