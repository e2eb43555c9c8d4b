"""Segovia's time-delay example: a word taught at one place in a window is found at all the others.

That takes shared weights. The same detectors with weights of their own learn only that place.
"""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from potentia.experiments.lab import Findings, Lab
from potentia.golden import cells
from potentia.golden.builder import Builder, window
from potentia.golden.dataset import Dataset
from potentia.golden.model import Model
from potentia.golden.network import Network
from potentia.golden.recipe import Recipe
from potentia.learning import fit

LETTERS, WORD = "ABCDE", "ACDEE"
WINDOW, ZONE, DETECTORS = 10, 2, 3
SHIFTS = range(WINDOW - len(WORD) + 1)
TAUGHT_SHIFT = 2
"""As in the thesis's BBACDEEAAA."""
TRAINING_WINDOWS, TEST_WINDOWS = 600, 100
"""Of each kind; for the test, at each shift."""
MOST_TRAININGS = 8
RECIPE = Recipe.exact(input_noise=0.05)


def near_misses() -> list[str]:
    """The word with one letter changed, or with two neighbours exchanged."""
    places = range(len(WORD))
    changed = {WORD[:at] + letter + WORD[at + 1 :] for at in places for letter in LETTERS}
    exchanged = {WORD[:at] + WORD[at : at + 2][::-1] + WORD[at + 2 :] for at in places}
    return sorted((changed | exchanged) - {WORD})


def windows(
    random: np.random.Generator, pieces: list[str], shift: int, count: int, *, avoid: set[str]
) -> list[str]:
    """Distinct windows with each piece in turn at `shift`, and the word nowhere else."""
    found: list[str] = []
    while len(found) < count:
        piece, around = pieces[len(found) % len(pieces)], random.choice(list(LETTERS), WINDOW)
        text = "".join([*around[:shift], piece, *around[shift + len(piece) :]])
        if text.count(WORD) == piece.count(WORD) and text not in avoid and text not in found:
            found.append(text)
    return found


def shared(seed: int) -> Network:
    """Pair detectors under a word detector, whose findings at all shifts count equally."""
    builder = Builder(len(LETTERS), seed=seed)
    pairs = cells.tdnn(builder, builder.input, DETECTORS, taps=ZONE)
    word = cells.tdnn(builder, pairs, 1, taps=len(WORD) - ZONE + 1, activation="logistic")
    # With a learned scale, faint partial matches would add up, and only at the taught shift.
    votes = builder.fixed_sum(window(word, len(SHIFTS)), np.outer([-1, 1], np.ones(len(SHIFTS))))
    return builder.network(builder.neurons(total=votes, bias=[1, 0], learn=False))


def unshared(seed: int) -> Network:
    """Each of the nine zones has its own detectors, and the outputs read all 27."""
    builder = Builder(len(LETTERS), seed=seed)
    zones = window(builder.input, WINDOW - ZONE + 1)
    detectors = [cells.tdnn(builder, zone, DETECTORS, taps=ZONE) for zone in zones]
    return builder.network(builder.dense(detectors, 2))


def run(lab: Lab) -> Findings:
    kinds = {"word": [WORD], "near_miss": near_misses(), "random": [""]}
    taught = [
        text
        for pieces in kinds.values()
        for text in windows(lab.random, pieces, TAUGHT_SHIFT, TRAINING_WINDOWS, avoid=set())
    ]
    tested = [
        text
        for pieces in kinds.values()
        for shift in SHIFTS
        for text in windows(lab.random, pieces, shift, TEST_WINDOWS, avoid=set(taught))
    ]
    training, test = _coded(taught), _coded(tested)
    accuracies, trainings = {}, {}
    for build in (shared, unshared):
        model, trainings[build.__name__] = _trained(lab, build, training)
        right = np.array(lab.on_core(model, test).predictions) == test.labels
        shares = right.reshape(len(kinds), len(SHIFTS), -1).mean(axis=2)
        accuracies[build.__name__] = dict(zip(kinds, shares.tolist(), strict=True))
    _plot(lab.figure, accuracies)
    exact = min(map(min, accuracies["shared"].values())) == 1
    learned = [shift for shift in SHIFTS if accuracies["unshared"]["word"][shift] > 0.5]
    return Findings(
        exact and learned == [TAUGHT_SHIFT],
        {
            "taught_shift": TAUGHT_SHIFT,
            "test_windows": len(tested),
            **{f"{name}_accuracy_by_shift": each for name, each in accuracies.items()},
            "trainings": trainings,
        },
    )


def _trained(lab: Lab, build: Callable[[int], Network], data: Dataset) -> tuple[Model, int]:
    """The first model that gets all of `data` right, or the last, and the trainings it took.

    A word detector can settle one step off the word, where it sees only four of the letters.
    """
    targets, trainings = np.eye(2)[np.array(data.labels, int)], 0
    while True:
        seed, trainings = int(lab.random.integers(2**31)), trainings + 1
        model = fit(build(seed), data.sequences, targets, RECIPE, seed=seed, progress=lab.progress)
        if model.run(data).accuracy == 1 or trainings == MOST_TRAININGS:
            return model, trainings


def _coded(texts: list[str]) -> Dataset:
    """A channel for each letter, and the label 1 for a window that holds the word."""
    numbers = [[LETTERS.index(letter) for letter in text] for text in texts]
    return Dataset(np.eye(len(LETTERS))[numbers], [int(WORD in text) for text in texts])


def _plot(figure: Figure, accuracies: dict[str, dict[str, list[float]]]) -> None:
    labels = {
        "word": f"{WORD} accepted",
        "near_miss": "near misses rejected",
        "random": "random letters rejected",
    }
    for axes, (name, by_kind) in zip(figure.subplots(1, 2), accuracies.items(), strict=True):
        for place, (kind, shares) in enumerate(by_kind.items()):
            places, heights = np.add(SHIFTS, 0.28 * (place - 1)), np.multiply(shares, 100)
            bars = axes.bar(places, heights, 0.28, label=labels[kind])
            axes.bar_label(bars, fmt="%.0f", fontsize=6)
        ticks = [f"{shift}\n{'taught' if shift == TAUGHT_SHIFT else 'unseen'}" for shift in SHIFTS]
        axes.set_xticks(SHIFTS, ticks)
        axes.set(title=f"{name.title()} weights", xlabel="Shift", ylabel="Right on the core (%)")
    figure.suptitle(f"Finding {WORD} among {WINDOW} letters, after seeing it at one shift")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
