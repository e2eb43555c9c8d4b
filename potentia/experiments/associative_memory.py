"""Three networks store the same random patterns, and mend copies with a tenth of the bits wrong."""

import dataclasses

import numpy as np

from potentia.experiments.lab import Findings, Lab
from potentia.golden.boltzmann_learning import train_boltzmann
from potentia.golden.dataset import Dataset
from potentia.golden.model import Model, Recognition
from potentia.golden.recipe import Recipe
from potentia.golden.settling import boltzmann, fixed_point_network, hopfield
from potentia.golden.types import Array
from potentia.learning import fit, quantize

BITS, PATTERNS, FLIPS = 40, 8, 4
"""A load of 0.2 patterns per unit, beyond the 0.138 that Hebb's rule holds in a large network."""
TRAINING_CUES, TEST_CUES = 100, 15
"""For each pattern."""
SWEEPS = 2
RECALL_TEMPERATURE = 0.25
"""The machine learns at 1, where its noise alone would keep some bits wrong."""
TARGET = 0.95
PLOTTED_FLIPS = range(0, 15, 2)
HEBB = "Hopfield, Hebb's rule"


def run(lab: Lab) -> Findings:
    patterns = lab.random.choice([-1.0, 1.0], (PATTERNS, BITS))
    cues = _distinct_cues(patterns, TRAINING_CUES + TEST_CUES, lab.random)
    training, test = np.split(cues, [TRAINING_CUES * PATTERNS])
    models = _memories(lab, patterns, training)
    recall = {
        name: _recall(lab.on_core(model, Dataset(test[:, None])), patterns)
        for name, model in models.items()
    }
    hebb = quantize(hopfield(patterns, sweeps=SWEEPS), patterns[:, None])
    _plot(lab, patterns, test[:PATTERNS], {**models, HEBB: hebb}, recall)
    metrics: dict[str, object] = {
        "patterns": PATTERNS,
        "bits": BITS,
        "flipped": FLIPS,
        "cues": len(test),
        "recall": recall,
        "recall_with_hebbs_rule": _recall(hebb.run(Dataset(test[:, None])), patterns),
    }
    return Findings(min(recall.values()) >= TARGET, metrics)


def _memories(lab: Lab, patterns: Array, cues: Array) -> dict[str, Model]:
    machine = train_boltzmann(patterns, seed=lab.seed, progress=lab.progress)
    cooled = dataclasses.replace(machine, temperature=RECALL_TEMPERATURE)
    binary = {
        "Hopfield": hopfield(patterns, rule="projection", sweeps=SWEEPS),
        "Boltzmann": boltzmann(cooled, sweeps=SWEEPS, seed=lab.seed),
    }
    relaxing = fit(
        fixed_point_network(BITS, 8, BITS, settle=20, seed=lab.seed),
        cues[:, None],
        0.9 * np.resize(patterns, cues.shape),  # tanh never reaches 1
        Recipe.exact(rule="fixed-point", epochs=16, learning_rate=0.01),
        seed=lab.seed,
        progress=lab.progress,
    )
    rounded = {name: quantize(network, patterns[:, None]) for name, network in binary.items()}
    return {**rounded, "recurrent backpropagation": relaxing}


def _damaged(patterns: Array, flips: int, random: np.random.Generator) -> Array:
    signs = np.broadcast_to(np.where(np.arange(BITS) < flips, -1, 1), patterns.shape)
    return np.asarray(patterns * random.permuted(signs, axis=1))


def _distinct_cues(patterns: Array, rounds: int, random: np.random.Generator) -> Array:
    """Damaged copies of each pattern in turn. No two are alike, so no test cue is ever taught."""
    cues: dict[bytes, Array] = {}
    while len(cues) < rounds * PATTERNS:
        (cue,) = _damaged(patterns[[len(cues) % PATTERNS]], FLIPS, random)
        cues[cue.tobytes()] = cue
    return np.array(list(cues.values()))


def _recall(answers: Recognition, patterns: Array) -> float:
    """The share of answers with every bit right, where the cues took each pattern in turn."""
    wanted = np.resize(patterns, answers.outputs.shape)
    return float((np.sign(answers.outputs) == wanted).all(axis=1).mean())


def _plot(
    lab: Lab, patterns: Array, cues: Array, models: dict[str, Model], recall: dict[str, float]
) -> None:
    stored, curves = lab.figure.subplots(1, 2, width_ratios=(2, 3))
    stored.imshow(patterns.T, cmap="Greys", vmin=-1, vmax=2, aspect="auto")
    stored.scatter(*np.nonzero(cues != patterns), marker="x", color="red", s=24)
    stored.set(title="The patterns, and the flips of one cue each", xlabel="pattern", ylabel="bit")
    repeated = np.tile(patterns, (TEST_CUES, 1))
    damaged = [Dataset(_damaged(repeated, flips, lab.random)[:, None]) for flips in PLOTTED_FLIPS]
    for name, model in models.items():
        shares = [100 * _recall(model.run(data), patterns) for data in damaged]
        label = f"{name}: {recall[name]:.1%} on the core" if name in recall else name
        curves.plot(100 * np.array(PLOTTED_FLIPS) / BITS, shares, ".-", label=label)
    curves.plot(100 * FLIPS / BITS, 100 * TARGET, "k^", label="target")
    curves.set(
        title="Recall of further cues, by the integer models",
        xlabel="bits flipped (%)",
        ylabel="patterns exactly right (%)",
    )
    lab.figure.legend(loc="outside lower center", ncols=3, fontsize="small")
