"""One potentiated neuron holds a bit through noise, and forgets it once `p` is too small."""

from collections.abc import Iterator

import numpy as np

from potentia.experiments.lab import Findings, Lab
from potentia.experiments.one_neuron import (
    COLOURS,
    Lesson,
    Trained,
    best_of_starts,
    bias_and_p,
    response,
)
from potentia.golden import cells
from potentia.golden.builder import Builder
from potentia.golden.model import Model
from potentia.golden.network import Network
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array
from potentia.learning import quantize

NOISE = 0.1
"""The deviation of the Gaussian noise on the input, where a write is one step of 1 or -1."""
TRAINING_STEPS = (8, 32, 64)
TRAINING_NOISE = 0.2
"""A long hold meets peaks of noise that short sequences would show too seldom."""
VALIDATION_HOLD, TEST_HOLD, SHORT_HOLD, WEAK_HOLD = 20_000, 100_000, 20, 2_000
SHORT_WRITES = 4
LAST_WRITE = SHORT_WRITES * SHORT_HOLD
STARTS = 10
WEAK_P = 0.9
"""Both activations have a greatest slope of 1, so the threshold is `p` = 1."""
FORGOTTEN_WITHIN = 100


def last_written(pulses: Array) -> Array:
    """The latest pulse at each step. The first step has one."""
    latest = np.maximum.accumulate((pulses != 0) * np.arange(pulses.shape[-1]), axis=-1)
    return np.take_along_axis(pulses, latest, axis=-1)


def trial(random: np.random.Generator, bit: int, hold: int) -> tuple[Array, Array]:
    """Noisy inputs and the bits due: writes that alternate, then `bit` and `hold` steps more."""
    pulses = np.zeros(LAST_WRITE + 1 + hold)
    writes = np.arange(SHORT_WRITES + 1)
    pulses[writes * SHORT_HOLD] = bit * (-1) ** writes[::-1]
    return pulses + random.normal(0, NOISE, len(pulses)), last_written(pulses)


def wrong_steps(model: Model, trials: list[tuple[Array, Array]]) -> int:
    return sum(_wrong(response(model, inputs), due) for inputs, due in trials)


def _wrong(outputs: Array, due: Array) -> int:
    return int(np.sum(np.sign(outputs) != due))


def train(lab: Lab, activation: str) -> Trained:
    def build(builder: Builder) -> Network:
        neuron = cells.potentiated(builder, builder.input, 1, activation=activation, form="plain")
        return builder.network(neuron, "every")

    def lessons() -> Iterator[Lesson]:
        for steps in TRAINING_STEPS:
            written = lab.random.random((256, steps)) < 3 / steps
            written[:, 0] = True
            pulses = written * lab.random.choice([-1, 1], written.shape)
            inputs = pulses + lab.random.normal(0, TRAINING_NOISE, pulses.shape)
            yield inputs, last_written(pulses), Recipe.exact(epochs=40)

    trials = [trial(lab.random, bit, VALIDATION_HOLD) for bit in (-1, 1)]
    return best_of_starts(lab, build, lessons, lambda model: wrong_steps(model, trials), STARTS)


def weakened(model: Model, inputs: Array) -> Model:
    """The same neuron, but for a potentiation below the threshold."""
    network = model.network.copy()
    bias_and_p(network)[1] = WEAK_P
    return quantize(network, [inputs])


def steps_remembered(outputs: Array, other: Array) -> int:
    """For how long two runs that differ only in their last write give different answers."""
    differing = np.flatnonzero(np.sign(outputs[LAST_WRITE:]) != np.sign(other[LAST_WRITE:]))
    return int(differing.max(initial=-1)) + 1


def run(lab: Lab) -> Findings:
    trained = {activation: train(lab, activation) for activation in COLOURS}
    bit = int(lab.random.choice([-1, 1]))
    inputs, due = trial(lab.random, bit, TEST_HOLD)
    opposite = [trial(lab.random, -bit, TEST_HOLD)]
    brief = inputs[: LAST_WRITE + 1 + WEAK_HOLD]
    weak, rewritten = weakened(trained["tanh"].model, brief), brief.copy()
    rewritten[LAST_WRITE] -= 2 * bit
    outputs = {
        "tanh": response(trained["tanh"].model, inputs, lab),
        "sine": response(trained["sine"].model, inputs),
        "weak": response(weak, brief, lab),
    }
    wrong = {name: _wrong(each, due[: len(each)]) for name, each in outputs.items()}
    wrong_opposite = {name: wrong_steps(each.model, opposite) for name, each in trained.items()}
    remembered = steps_remembered(outputs["weak"], response(weak, rewritten, lab))
    _plot(lab, inputs, due, outputs, wrong)
    metrics: dict[str, object] = {"hold": TEST_HOLD}
    for name, each in trained.items():
        errors = {"wrong_steps": wrong[name], "wrong_steps_on_other_bit": wrong_opposite[name]}
        metrics[name] = errors | each.summary()
    metrics["below_threshold"] = {"p": WEAK_P, "steps_remembered": remembered}
    held = not wrong["tanh"] and not wrong_opposite["tanh"]
    return Findings(held and remembered <= FORGOTTEN_WITHIN, metrics)


def _plot(
    lab: Lab, inputs: Array, due: Array, outputs: dict[str, Array], wrong: dict[str, int]
) -> None:
    lab.figure.set_size_inches(11, 7)
    grid = lab.figure.subplots(1 + len(outputs), 2, sharex="col", sharey=True)
    opening = LAST_WRITE + 3 * SHORT_HOLD
    for (near, far), (name, values) in zip(grid, {"input": inputs, **outputs}.items(), strict=True):
        colour = {"input": "black", "weak": "tab:red", **COLOURS}[name]
        if name in wrong:
            near.fill_between(range(opening), due[:opening], step="mid", color="lightgray")
            far.set_title(f"wrong on {wrong[name]:,} of {len(values):,} steps", fontsize=10)
        near.plot(values[:opening], color=colour)
        near.set_ylabel(f"tanh, p cut to {WEAK_P}" if name == "weak" else name)
        held = values[LAST_WRITE:]
        far.plot(np.arange(1, len(held)), held[1:], color=colour, linewidth=0.6)
    grid[0, 0].set_title(f"Writing (grey: the bit last written), with noise of {NOISE}")
    grid[0, 1].set(title="Holding", xscale="log")
    grid[-1, 0].set_xlabel("step")
    grid[-1, 1].set_xlabel("steps since the last write")
