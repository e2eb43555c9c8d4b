"""One neuron says, at every step, whether it has seen an odd number of ones."""

from collections.abc import Iterator

import numpy as np

from potentia.experiments.lab import Findings, Lab
from potentia.experiments.one_neuron import COLOURS, Lesson, Trained, best_of_starts, response
from potentia.golden import cells
from potentia.golden.builder import Builder
from potentia.golden.network import Network
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array

TRAINING_STEPS = (2, 4, 8, 16)
VALIDATION_STEPS, TEST_STEPS, SHOWN_STEPS = 200_000, 100_000, 40
STARTS = 30


def running_parity(bits: Array) -> Array:
    """Bits are -1 or 1. So is the answer, which is 1 after an odd number of ones."""
    return -np.cumprod(-bits, axis=-1)


def wrong_steps(outputs: Array, bits: Array) -> Array:
    return np.asarray(np.sign(outputs) != running_parity(bits))


def train(lab: Lab, activation: str) -> Trained:
    def build(builder: Builder) -> Network:
        neuron = cells.potentiated(builder, builder.input, 1, activation=activation, form="plain")
        # The readout is only a scale and an offset: it has no memory, and cannot see the input.
        return builder.network(builder.neurons(operand=neuron, gain=1.0), "every")

    def lessons() -> Iterator[Lesson]:
        for steps in TRAINING_STEPS:
            bits = lab.random.choice([-1, 1], (32, steps))
            recipe = Recipe.exact(epochs=200, learning_rate=0.3 / steps, input_noise=0.05)
            yield bits, running_parity(bits), recipe

    # A nearly right neuron slips only after a rare pattern, such as a long run of one bit.
    shares_of_ones = np.linspace(0, 1, VALIDATION_STEPS)
    bits = np.where(lab.random.random(VALIDATION_STEPS) < shares_of_ones, 1, -1)
    return best_of_starts(
        lab, build, lessons, lambda model: wrong_steps(response(model, bits), bits).sum(), STARTS
    )


def run(lab: Lab) -> Findings:
    trained = {activation: train(lab, activation) for activation in COLOURS}
    bits = lab.random.choice([-1, 1], TEST_STEPS)
    outputs = {
        activation: response(each.model, bits, lab if activation == "sine" else None)
        for activation, each in trained.items()
    }
    wrong = {name: int(wrong_steps(each, bits).sum()) for name, each in outputs.items()}
    _plot(lab, bits, outputs, wrong)
    scores = {name: {"wrong_steps": wrong[name], **trained[name].summary()} for name in COLOURS}
    return Findings(not wrong["sine"], {"steps": TEST_STEPS, **scores})


def _plot(lab: Lab, bits: Array, outputs: dict[str, Array], wrong: dict[str, int]) -> None:
    lab.figure.set_size_inches(9, 6)
    top, *rows = lab.figure.subplots(1 + len(outputs), sharex=True, height_ratios=[1, 2, 2])
    shown = np.arange(len(bits))[-SHOWN_STEPS:]
    top.bar(shown, bits[shown] > 0, width=0.5, color="black")
    top.set(ylabel="input bit", yticks=[0, 1])
    top.set_title(f"Running parity in one neuron: the last {len(shown)} of {len(bits):,} steps")
    for axes, (name, answers) in zip(rows, outputs.items(), strict=True):
        axes.bar(shown, running_parity(bits)[shown], width=1, color="lightgray", label="parity")
        axes.plot(shown, answers[shown], "o", color=COLOURS[name], label="output")
        axes.set_title(f"{name}: {wrong[name]:,} wrong steps", fontsize=10)
        axes.set_yticks([-1, 0, 1], ["even, -1", "0", "odd, 1"])
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    rows[-1].set_xlabel("step")
    rows[-1].ticklabel_format(axis="x", useOffset=False)
