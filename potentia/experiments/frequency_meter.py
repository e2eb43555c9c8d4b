"""Four neurons hear a tone of unknown phase and loudness, and answer with its frequency."""

from dataclasses import dataclass

import numpy as np

from potentia.experiments.lab import Findings, Lab
from potentia.golden import cells
from potentia.golden.builder import Builder
from potentia.golden.dataset import Dataset
from potentia.golden.model import Model, Recognition
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array
from potentia.learning import fit

HIDDEN, OUTPUTS = 3, 1
"""Four neurons, counting the linear one that gives the reading."""
LOWEST, HIGHEST = 0.04, 0.25
"""In cycles per step."""
MIDDLE, RANGE = (LOWEST + HIGHEST) / 2, HIGHEST - LOWEST
MAX_ERROR_PERCENT = 1.0
AMPLITUDES = (1.5, 2.5)
"""A filter's gain would give away the frequency of a tone whose amplitude was known."""
STEPS = 256

TRAINING_TONES, VALIDATION_TONES, TEST_TONES = 3200, 2000, 300
RECIPE = Recipe.exact(epochs=50, learning_rate=0.04)
TRIES, GOOD_ENOUGH_PERCENT = 5, 0.75


@dataclass(frozen=True)
class Tones:
    frequencies: Array
    signals: Array

    @classmethod
    def draw(cls, count: int, random: np.random.Generator) -> "Tones":
        """One from each of `count` equal bands, so that even a few cover the whole range."""
        frequencies = LOWEST + RANGE * (np.arange(count) + random.random(count)) / count
        cycles = np.outer(frequencies, np.arange(STEPS)) + random.random((count, 1))
        amplitudes = random.uniform(*AMPLITUDES, (count, 1))
        return cls(frequencies, amplitudes * np.sin(2 * np.pi * cycles))

    @property
    def data(self) -> Dataset:
        return Dataset(self.signals)

    @property
    def targets(self) -> Array:
        return (self.frequencies - MIDDLE) / RANGE

    def errors_percent(self, readings: Array) -> Array:
        """Each reading's error, as a percentage of the range."""
        return np.asarray(100 * (readings - self.frequencies) / RANGE)

    def rms_error_percent(self, readings: Array) -> float:
        return float(np.sqrt(np.mean(self.errors_percent(readings) ** 2)))


def readings_of(answers: Recognition) -> Array:
    """The network's outputs in cycles per step."""
    return np.asarray(MIDDLE + RANGE * answers.outputs[:, 0])


@dataclass(frozen=True)
class Meter:
    model: Model
    validation_error: float
    tries: int


def run(lab: Lab) -> Findings:
    training, validation, test = (
        Tones.draw(count, lab.random) for count in (TRAINING_TONES, VALIDATION_TONES, TEST_TONES)
    )
    meters = {name: _best_try(lab, name, training, validation) for name in ("sine", "tanh")}
    winner = min(meters, key=lambda name: meters[name].validation_error)
    readings = {
        name: readings_of(
            lab.on_core(meter.model, test.data) if name == winner else meter.model.run(test.data)
        )
        for name, meter in meters.items()
    }
    _plot(lab, test, readings, winner)
    metrics: dict[str, object] = {"neurons": HIDDEN + OUTPUTS, "on_core": winner}
    for name, meter in meters.items():
        metrics[name] = {
            "tries": meter.tries,
            "rms_error_percent": test.rms_error_percent(readings[name]),
            "worst_error_percent": float(np.abs(test.errors_percent(readings[name])).max()),
        }
    return Findings(test.rms_error_percent(readings[winner]) < MAX_ERROR_PERCENT, metrics)


def _best_try(lab: Lab, activation: str, training: Tones, validation: Tones) -> Meter:
    """Start afresh until the integer model reads the validation tones with room to spare."""
    models, errors = [], []
    for seed in lab.random.integers(2**31, size=TRIES).tolist():
        builder = Builder(1, steps=STEPS / 2, seed=seed)
        hidden = cells.potentiated(builder, builder.input, HIDDEN, activation=activation)
        network = builder.network(builder.dense([hidden], OUTPUTS))
        model = fit(
            network, training.signals, training.targets, RECIPE, seed=seed, progress=lab.progress
        )
        models.append(model)
        errors.append(validation.rms_error_percent(readings_of(model.run(validation.data))))
        if errors[-1] < GOOD_ENOUGH_PERCENT:
            break
    return Meter(models[np.argmin(errors)], min(errors), len(models))


def _plot(lab: Lab, test: Tones, readings: dict[str, Array], winner: str) -> None:
    lab.figure.set_size_inches(11, 4.8)
    scale, errors = lab.figure.subplots(1, 2, width_ratios=[2, 3])
    scale.plot([LOWEST, HIGHEST], [LOWEST, HIGHEST], color="lightgray", linewidth=6, label="exact")
    errors.axhspan(
        -MAX_ERROR_PERCENT, MAX_ERROR_PERCENT, color="0.92", label="the limit on the RMS error"
    )
    for (name, read), marker in zip(readings.items(), "o+", strict=True):
        where = "core" if name == winner else "integer model"
        label = f"{name}, on the {where}: {test.rms_error_percent(read):.2f}% RMS"
        scale.plot(test.frequencies, read, marker, ms=3, label=name)
        errors.plot(test.frequencies, test.errors_percent(read), marker, ms=4, label=label)
    scale.set(title=f"After {STEPS} steps", ylabel="reading (cycles per step)")
    errors.set(title="Error of each reading", ylabel="error (% of the range)")
    for axes in (scale, errors):
        axes.set_xlabel("the tone's frequency (cycles per step)")
    scale.legend()
    lab.figure.legend(*errors.get_legend_handles_labels(), loc="outside lower right", ncols=3)
    lab.figure.suptitle(
        f"{HIDDEN + OUTPUTS} neurons measure {len(test.frequencies)} unseen tones "
        f"of any phase, with amplitudes from {AMPLITUDES[0]} to {AMPLITUDES[1]}"
    )
