"""Bonet's bidirectional network predicts whether an HIV protease resists each of eight drugs."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from potentia.experiments.lab import Findings, Lab
from potentia.experiments.logistic import fit_logistic, log_loss
from potentia.experiments.protease import (
    CONSENSUS,
    DRUGS,
    ENERGIES,
    FILE_NAME,
    Isolates,
    read_isolates,
)
from potentia.golden.builder import Builder
from potentia.golden.dataset import Dataset
from potentia.golden.decisions import Decision
from potentia.golden.errors import InputError
from potentia.golden.layers import stack
from potentia.golden.model import Model
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array
from potentia.learning import fit

RESISTANT_FOLD = 3.5
RECORDED_BASELINE = 0.907
"""Logistic regression on the plain energies and yes-or-no labels."""
FOLDS, PARTS, HIDDEN = 5, 3, 16
DECISIONS = ("mean", "max", "mode", "step:2")
BASELINES = ("logistic, graded", "logistic, yes or no")
RECIPE = Recipe(epochs=60, batch_size=64, weight_decay=0.1, input_noise=0.1, gain_jitter=0.3)
LEARNING_RATES = (0.007, 0.02)
PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)

Logits = Callable[[Array], Array]
Learner = Callable[[Array, Array, float], Logits]
"""Learns from features and targets, with one setting."""


def run(lab: Lab) -> Findings:
    if lab.data is None:
        raise InputError(
            f"this experiment needs --data with the path of {FILE_NAME}, the protease table of the "
            "Stanford HIV Drug Resistance Database's genotype-phenotype set (hivdb.stanford.edu)"
        )
    isolates = read_isolates(lab.data)
    folds = lab.random.permutation(len(isolates.energies)) % FOLDS
    measured = dict(zip(DRUGS, ~np.isnan(isolates.resistances.T), strict=True))
    for drug, rows in measured.items():
        if len(set(folds[rows])) < FOLDS:
            raise InputError(
                f"{isolates.path}: {rows.sum()} distinct isolates were measured for {drug}, "
                f"too few to fill {FOLDS} folds"
            )
    by_drug = {drug: _cross_validate(lab, isolates, drug, folds) for drug in DRUGS}
    means = {
        method: float(np.mean([by_drug[drug][method] for drug in DRUGS]))
        for method in (*DECISIONS, *BASELINES)
    }
    _plot(lab.figure, {**by_drug, "all eight": means})
    return Findings(
        means["mean"] > max(RECORDED_BASELINE, *(means[each] for each in BASELINES)),
        {
            "isolates": {drug: int(rows.sum()) for drug, rows in measured.items()},
            "accuracy_by_drug": {drug: _rounded(each) for drug, each in by_drug.items()},
            "accuracy": _rounded(means),
            "recorded_baseline": RECORDED_BASELINE,
        },
    )


def mutations(energies: Array, training: Array) -> Array:
    """Changes from the consensus, in units of each position's mean change in the `training` rows.

    Some decisive mutations, such as D30N, barely move the energy.
    """
    changes = energies - [ENERGIES[residue] for residue in CONSENSUS]
    sizes = np.abs(changes[training])
    totals = sizes.sum(axis=0)
    scales = np.count_nonzero(sizes, axis=0) / np.where(totals, totals, np.inf)
    return np.asarray((changes * scales).clip(-2, 2))


def graded(resistances: Array) -> Array:
    """Targets that pass one half at the threshold, so that a borderline assay teaches little."""
    return np.asarray((resistances / np.hypot(resistances, RESISTANT_FOLD)) ** 2)


def deciding(model: Model, decision: str) -> Model:
    """The same weights under another decision."""
    graph = dataclasses.replace(model.graph, decision=Decision.parse(decision))
    return dataclasses.replace(
        model,
        network=dataclasses.replace(model.network, graph=graph),
        integer=dataclasses.replace(model.integer, graph=graph),
    )


def _cross_validate(lab: Lab, isolates: Isolates, drug: str, folds: Array) -> dict[str, float]:
    """Each method's accuracy. A test fold has no part in scaling, settings or weights."""
    resistances = isolates.resistances[:, DRUGS.index(drug)]
    rows = ~np.isnan(resistances)
    energies, resistances, folds = isolates.energies[rows], resistances[rows], folds[rows]
    resistant, targets = resistances >= RESISTANT_FOLD, graded(resistances)
    correct: dict[str, int] = defaultdict(int)
    for fold in range(FOLDS):
        test, known = folds == fold, folds != fold
        features = mutations(energies, known)
        inner = [folds[known] == other for other in range(FOLDS) if other != fold]
        taught = features[known], targets[known]
        rate = _best(partial(_network, seed=lab.seed), LEARNING_RATES, *taught, inner[:1])
        model = _trained(*taught, rate, lab.seed)
        answers = {}
        for decision in DECISIONS:
            answer = lab.on_core(deciding(model, decision), _in_parts(features[test]))
            answers[decision] = np.array(answer.predictions) == model.classes[1]
        for baseline, wanted in zip(BASELINES, (targets, resistant), strict=True):
            taught = features[known], wanted[known]
            penalty = _best(_regression, PENALTIES, *taught, inner)
            answers[baseline] = _regression(*taught, penalty)(features[test]) > 0
        for method, predicted in answers.items():
            correct[method] += int((predicted == resistant[test]).sum())
        lab.progress("Cross-validating", DRUGS.index(drug) * FOLDS + fold + 1, len(DRUGS) * FOLDS)
    return {method: count / len(resistant) for method, count in correct.items()}


def _best(
    learn: Learner, settings: Sequence[float], features: Array, targets: Array, splits: list[Array]
) -> float:
    """The setting with the least loss on the rows that each of `splits` holds out."""

    def loss(setting: float, held: Array) -> float:
        logits = learn(features[~held], targets[~held], setting)
        return log_loss(logits(features[held]), targets[held])

    return min(settings, key=lambda setting: sum(loss(setting, held) for held in splits))


def _in_parts(features: Array) -> Dataset:
    return Dataset(features.reshape(len(features), PARTS, -1))


def _trained(features: Array, targets: Array, rate: float, seed: int) -> Model:
    data = _in_parts(features)
    builder = Builder(data.channels, steps=PARTS, seed=seed)
    network = stack(builder, "potentiated", [HIDDEN], 2, both_ways=True, decision="mean")
    wanted = [np.tile([1 - target, target], (PARTS, 1)) for target in targets]
    recipe = dataclasses.replace(RECIPE, learning_rate=rate)
    return fit(network, data.sequences, wanted, recipe, seed=seed)


def _network(features: Array, targets: Array, rate: float, seed: int) -> Logits:
    model = _trained(features, targets, rate, seed)
    return lambda others: np.diff(model.run(_in_parts(others)).outputs).ravel()


def _regression(features: Array, targets: Array, penalty: float) -> Logits:
    weights, bias = fit_logistic(features, targets, penalty)
    return lambda others: others @ weights + bias


def _rounded(accuracies: dict[str, float]) -> dict[str, float]:
    return {method: round(accuracy, 4) for method, accuracy in accuracies.items()}


def _plot(figure: Figure, accuracies: dict[str, dict[str, float]]) -> None:
    axes, places = figure.subplots(), np.arange(len(accuracies))
    for place, (method, marker) in enumerate(zip((*DECISIONS, *BASELINES), "o^svx+", strict=True)):
        axes.plot(
            places + 0.11 * (place - 2.5),
            [100 * each[method] for each in accuracies.values()],
            marker,
            color="black" if method in BASELINES else None,
            label=method if method in BASELINES else f"network, {method}",
        )
    recorded = places[-1] - 0.5, places[-1] + 0.5
    axes.hlines(100 * RECORDED_BASELINE, *recorded, "grey", "dashed", label="recorded baseline")
    axes.set_xticks(places, list(accuracies))
    axes.set_xticks(places + 0.5, minor=True)
    axes.grid(axis="x", which="minor")
    axes.set(
        title=f"HIV protease resistance on the core, {FOLDS}-fold cross-validation",
        xlabel="Drug",
        ylabel="Accuracy (%)",
        xlim=(-0.5, recorded[1]),
    )
    figure.legend(loc="outside right center")
