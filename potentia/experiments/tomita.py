"""Second-order networks learn Tomita's seven regular languages from short strings."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from potentia.experiments.lab import Findings, Lab
from potentia.golden.builder import Builder
from potentia.golden.cells import second_order
from potentia.golden.dataset import Dataset
from potentia.golden.model import Model, Recognition
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array
from potentia.learning import fit

TRAINING_LENGTH = 16
TEST_LENGTH = 10 * TRAINING_LENGTH
SHORT_STRINGS = 512
CORE_STRINGS = 32
MODEL_STRINGS = 1000
"""The integer model is quick enough for these. The simulated core takes the first of them."""
NEURONS = 8
MAX_ATTEMPTS = 8
# Noise on the inputs drives the states into attractors, which hold however long a string is.
RECIPE = Recipe(epochs=80, weight_decay=0, label_smoothing=0, input_noise=0.2, gain_jitter=0)


@dataclass(frozen=True)
class Grammar:
    """An automaton over 0 and 1 that starts in state 0 and goes to `moves[state][symbol]`."""

    name: str
    moves: tuple[tuple[int, int], ...]
    accepting: tuple[int, ...]

    def verdicts(self, string: Array) -> Array:
        """1 for each prefix that is accepted, and 0 for each that is not."""
        state = 0
        visited = [state := self.moves[state][symbol] for symbol in string]
        return np.isin(visited, self.accepting).astype(int)

    def accepted(self, length: int, random: np.random.Generator) -> Array:
        """One of the accepted strings of that length, which must have some, all equally likely."""
        moves = np.array(self.moves)
        endings = [np.isin(range(len(moves)), self.accepting).astype(float)]
        for _ in range(length - 1):
            endings.append(endings[-1][moves].sum(axis=1))
        state, string = 0, []
        for counts in reversed(endings):
            after_zero, after_one = counts[moves[state]]
            string.append(int(random.random() * (after_zero + after_one) >= after_zero))
            state = moves[state, string[-1]]
        return np.array(string)

    def near_miss(self, length: int, random: np.random.Generator) -> Array:
        """A rejected string that differs from an accepted one in a single symbol."""
        while True:
            string = self.accepted(length, random)
            string[random.integers(length)] ^= 1
            if not self.verdicts(string)[-1]:
                return string

    def strings(self, count: int, length: int, random: np.random.Generator) -> list[Array]:
        """Accepted strings and near misses in turn."""
        kinds = (self.accepted, self.near_miss)
        return [kinds[number % 2](length, random) for number in range(count)]


GRAMMARS = (
    Grammar("1*", ((1, 0), (1, 1)), (0,)),
    Grammar("(10)*", ((2, 1), (0, 2), (2, 2)), (0,)),
    Grammar("no odd 0s\nafter odd 1s", ((0, 1), (2, 0), (3, 4), (2, 3), (4, 4)), (0, 1, 3)),
    Grammar("no 000", ((1, 0), (2, 0), (3, 0), (3, 3)), (0, 1, 2)),
    Grammar("even 0s,\neven 1s", ((1, 2), (0, 3), (3, 0), (2, 1)), (0,)),
    Grammar("0s = 1s\nmodulo 3", ((2, 1), (0, 2), (1, 0)), (0,)),
    Grammar("0*1*0*1*", ((0, 1), (2, 1), (2, 3), (4, 3), (4, 4)), (0, 1, 2, 3)),
)
ONE_HOT = np.eye(2)


def run(lab: Lab) -> Findings:
    attempts, on_core, on_model = [], [], []
    for number, grammar in enumerate(GRAMMARS, start=1):
        model, tried = _learn(grammar, lab.random)
        lab.progress("Learning grammars", number, len(GRAMMARS))
        strings = grammar.strings(MODEL_STRINGS, TEST_LENGTH, lab.random)
        attempts.append(tried)
        on_core.append(lab.on_core(model, _labelled(grammar, strings[:CORE_STRINGS])))
        on_model.append(model.run(_labelled(grammar, strings)))
    _plot(lab.figure, on_core)
    return Findings(
        all(answers.accuracy == 1 for answers in on_core + on_model),
        {
            "training_length": TRAINING_LENGTH,
            "test_length": TEST_LENGTH,
            "attempts": attempts,
            "core_strings": CORE_STRINGS,
            "core_accuracy": [answers.accuracy for answers in on_core],
            "integer_model_strings": MODEL_STRINGS,
            "integer_model_accuracy": [answers.accuracy for answers in on_model],
        },
    )


def _learn(grammar: Grammar, random: np.random.Generator) -> tuple[Model, int]:
    """The first network that is exact on fresh short strings, or the last, and how many it took."""
    strings, fresh = _short_strings(grammar, random), _short_strings(grammar, random)
    inputs = [ONE_HOT[string] for string in strings]
    targets = [ONE_HOT[grammar.verdicts(string)] for string in strings]
    attempts = 0
    while True:
        attempts += 1
        builder = Builder(2, seed=(seed := int(random.integers(2**16))))
        network = builder.network(builder.dense([second_order(builder, builder.input, NEURONS)], 2))
        model = fit(network, inputs, targets, RECIPE, seed=seed)
        if model.run(_labelled(grammar, fresh)).accuracy == 1 or attempts == MAX_ATTEMPTS:
            return model, attempts


def _short_strings(grammar: Grammar, random: np.random.Generator) -> list[Array]:
    """A quarter are coin tosses, which stray further from the language than a near miss does."""
    tossed = random.integers(2, size=(SHORT_STRINGS // 4, TRAINING_LENGTH))
    return [*tossed, *grammar.strings(SHORT_STRINGS - len(tossed), TRAINING_LENGTH, random)]


def _labelled(grammar: Grammar, strings: list[Array]) -> Dataset:
    labels = [grammar.verdicts(string)[-1] for string in strings]
    return Dataset([ONE_HOT[string] for string in strings], labels)


def _plot(figure: Figure, on_core: list[Recognition]) -> None:
    axes = figure.subplots()
    scores = np.array([answers.outputs[:, 1] - answers.outputs[:, 0] for answers in on_core])
    places = np.arange(len(GRAMMARS))[:, None] + np.linspace(-0.3, 0.3, CORE_STRINGS)
    for first, (marker, kind) in enumerate([("o", "in the language"), ("x", "one symbol off")]):
        axes.scatter(places[:, first::2], scores[:, first::2], s=16, marker=marker, label=kind)
    axes.axhline(0, color="black", linewidth=0.8)
    names = [f"{number}\n{grammar.name}" for number, grammar in enumerate(GRAMMARS, start=1)]
    axes.set_xticks(range(len(GRAMMARS)), names)
    axes.set(
        title=f"Trained on {TRAINING_LENGTH} symbols, tested on the core on {TEST_LENGTH}",
        xlabel="Tomita grammar",
        ylabel="accept output minus reject output",
    )
    figure.legend(loc="outside lower center", ncols=2)
