"""Pairs of sequences: hear a damaged cue, then play its partner. Modules against a flat network.

The thesis has only the title, on associating binary and analog sequences with hierarchical
architectures. The task and the modules are ours.
"""

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from potentia.experiments.lab import Findings, Lab
from potentia.experiments.machines import ACTIVATIONS, Runner, best_of
from potentia.golden import cells, modules
from potentia.golden.builder import Builder
from potentia.golden.dataset import Dataset
from potentia.golden.graph import Graph, Neurons, Tap
from potentia.golden.model import Model
from potentia.golden.network import Network
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array
from potentia.learning import fit

PAIRS, CUE_STEPS, CUE_CHANNELS, REPLY_STEPS = 4, 12, 2, 24
FLIPPED_BITS, CUE_NOISE = 2, 0.25
TRAINING_CUES, VALIDATION_CUES, TEST_CUES = 200, 50, 25
"""Of each pair. Two flips in 24 bits can fall in 276 ways, and no way is used twice."""
RECOGNISER_NEURONS, PLAYER_NEURONS, BEATS = 12, 16, 4
EPOCHS, ATTEMPTS = 100, 2
RECOGNISER_NOISE, FLAT_NOISE = 0.7, 0.3
"""Added to the cues in training."""
CLAIM = "modular_sine"
LIMITS = {"binary": 0.0, "analog": 0.05}
MARGIN = 0.8
"""Training restarts until the validation error is within this share of its limit."""


@dataclass(frozen=True)
class Examples:
    cues: Array
    """`[example, step, channel]`. A last channel marks the cue's final step."""
    pairs: Array
    replies: Array
    """`[example, step]`."""


def examples(kind: str, random: np.random.Generator) -> list[Examples]:
    """New pairs, as sets for training, validation and test that share no cue."""
    counts = np.cumsum([TRAINING_CUES, VALIDATION_CUES, TEST_CUES])
    cues, replies = (_binary if kind == "binary" else _analog)(random, counts[-1])
    cues = np.pad(cues, [(0, 0), (0, 0), (0, 0), (0, 1)])
    cues[:, :, -1, -1] = 1
    sets = []
    for part in np.split(cues, counts[:-1]):
        pairs = np.tile(np.arange(PAIRS), len(part))
        sets.append(Examples(np.concatenate(part), pairs, replies[pairs]))
    return sets


def _binary(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Random bits, as -1 and 1. Cues differ in at least half of theirs."""
    bits = CUE_STEPS * CUE_CHANNELS
    cues = np.ones((PAIRS, bits))
    while np.triu(cues @ cues.T, 1).max() > 0:
        cues = random.choice([-1.0, 1.0], (PAIRS, bits))
    ways = np.array(list(itertools.combinations(range(bits), FLIPPED_BITS)))
    flips = 1 - 2 * np.eye(bits)[ways].sum(axis=1)
    damaged = np.stack([cue * random.permutation(flips)[:count] for cue in cues], axis=1)
    replies = random.choice([-1.0, 1.0], (PAIRS, REPLY_STEPS))
    return damaged.reshape(count, PAIRS, CUE_STEPS, CUE_CHANNELS), replies


def _analog(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Sums of three sinusoids. Each cue is heard with noise and at another loudness."""

    def waves(steps: int, *shape: int) -> Array:
        rates = random.uniform(0.2, 1.2, (3, *shape, 1))
        phases = random.uniform(0, 2 * np.pi, rates.shape)
        summed = np.sin(rates * np.arange(steps) + phases).sum(axis=0)
        return np.asarray(summed / np.abs(summed).max(axis=-1, keepdims=True))

    cues = waves(CUE_STEPS, PAIRS, CUE_CHANNELS).transpose(0, 2, 1)
    loudness = random.uniform(0.8, 1.2, (count, PAIRS, 1, 1))
    noise = random.normal(0, CUE_NOISE * cues.std(), (count, *cues.shape))
    return loudness * cues + noise, waves(REPLY_STEPS, PAIRS)


def error(kind: str, played: Array, replies: Array) -> float:
    """The share of wrong bits, or the RMS error as a share of the replies' own RMS."""
    if kind == "binary":
        return float(np.mean(np.sign(played) != replies))
    return float(np.linalg.norm(played - replies) / np.linalg.norm(replies))


def neurons(graph: Graph) -> int:
    """Every value that has an activation and a bias, gates and fixed modules among them."""
    return sum(graph.groups[number].size for number in graph.numbers(Neurons))


def recogniser(builder: Builder, activation: str) -> Network:
    """Names the pair at the cue's last step."""
    hidden = cells.potentiated(builder, builder.input, RECOGNISER_NEURONS, activation=activation)
    return builder.network(builder.dense([hidden], PAIRS))


def hierarchy(builder: Builder, activation: str, recognises: Network) -> Network:
    """A latch takes the frozen recogniser's verdict at the mark. A player learns to answer it."""
    verdict = modules.trained(builder, builder.input, recognises)
    mark = builder.fixed_sum([builder.input], np.eye(CUE_CHANNELS + 1)[-1])
    held = modules.latch(builder, builder.outer(builder.neurons(total=mark, bias=None), verdict))
    state = builder.state(PLAYER_NEURONS)
    sources = [held, modules.oscillator(builder, BEATS), state]
    return _replying(
        builder, builder.update(state, builder.dense(sources, PLAYER_NEURONS, activation))
    )


def flat(builder: Builder, activation: str) -> Network:
    """One layer of gated neurons. With their gates, they are as many as the hierarchy's."""
    rival = hierarchy(_builder(), activation, recogniser(_builder(), activation))
    size = neurons(rival.graph) // 2
    return _replying(
        builder, cells.potentiated(builder, builder.input, size, activation=activation)
    )


def run(lab: Lab) -> Findings:
    errors: dict[str, dict[str, float]] = {}
    metrics: dict[str, object] = {}
    lab.figure.set_size_inches(15, 6.5)
    grid = lab.figure.subplots(len(LIMITS), PAIRS + 1)
    for kind, (*panels, bars) in zip(LIMITS, grid, strict=True):
        training, validation, test = examples(kind, lab.random)
        played, errors[kind] = {}, {}
        for (design, train), activation in itertools.product(DESIGNS.items(), ACTIVATIONS):
            name = f"{design}_{activation}"
            model, attempts = best_of(
                ATTEMPTS,
                partial(train, lab, training, activation),
                partial(_validation_error, kind, validation),
                enough=MARGIN * LIMITS[kind],
            )
            played[name] = _play(model, test, lab.on_core if name == CLAIM else Model.run)
            errors[kind][name] = error(kind, played[name], test.replies)
            metrics[f"{kind}_{name}"] = {
                "error": round(errors[kind][name], 4),
                "attempts": attempts,
                "neurons": neurons(model.graph),
                "weights": model.graph.weight_count(),
            }
        _plot_replies(panels, kind, test, played)
        _plot_errors(bars, kind, errors[kind])
    lab.figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return Findings(all(errors[kind][CLAIM] <= limit for kind, limit in LIMITS.items()), metrics)


def _train_modular(lab: Lab, training: Examples, activation: str) -> Model:
    network, codes = recogniser(_builder(lab), activation), np.eye(PAIRS)[training.pairs]
    recognises = _fit(lab, network, training.cues, codes, EPOCHS, RECOGNISER_NOISE).network
    # The latch hides the damage to a cue from the player, which therefore needs no noise.
    network = hierarchy(_builder(lab), activation, recognises)
    return _fit(lab, network, training.cues, training.replies, EPOCHS, 0)


def _train_flat(lab: Lab, training: Examples, activation: str) -> Model:
    """As many updates as the two trained modules have together."""
    network = flat(_builder(lab), activation)
    return _fit(lab, network, training.cues, training.replies, 2 * EPOCHS, FLAT_NOISE)


DESIGNS = {"modular": _train_modular, "flat": _train_flat}


def _builder(lab: Lab | None = None) -> Builder:
    seed = int(lab.random.integers(2**32)) if lab else 0
    return Builder(CUE_CHANNELS + 1, steps=CUE_STEPS, seed=seed)


def _replying(builder: Builder, hidden: Tap) -> Network:
    return builder.network(builder.dense([hidden], 1), "every", settle=REPLY_STEPS)


def _fit(
    lab: Lab, network: Network, cues: Array, targets: Array, epochs: int, noise: float
) -> Model:
    recipe = Recipe.exact(epochs=epochs, learning_rate=0.01, input_noise=noise)
    return fit(network, cues, targets, recipe, seed=lab.seed, progress=lab.progress)


def _play(model: Model, heard: Examples, answer: Runner = Model.run) -> Array:
    return np.array(answer(model, Dataset(heard.cues)).outputs)[:, CUE_STEPS:, 0]


def _validation_error(kind: str, validation: Examples, model: Model) -> float:
    return error(kind, _play(model, validation), validation.replies)


def _plot_replies(panels: list[Axes], kind: str, test: Examples, played: dict[str, Array]) -> None:
    steps = np.arange(REPLY_STEPS) + 1
    for pair, axes in enumerate(panels):
        chosen = test.pairs == pair
        axes.plot(steps, test.replies[chosen][0], color="lightgray", lw=7, label="the reply")
        for name, colour, label in (
            ("flat_sine", "tab:orange", "flat, sine, integer model"),
            (CLAIM, "tab:blue", "modular, sine, on the core"),
        ):
            axes.plot(steps, played[name][chosen].T, color=colour, lw=0.7)[0].set_label(label)
        axes.set(title=f"{kind.capitalize()} pair {pair + 1}, {TEST_CUES} unseen cues")
        axes.set(xlabel="step after the cue", ylim=(-1.5, 1.5))
    panels[0].set_ylabel("output")


def _plot_errors(axes: Axes, kind: str, errors: dict[str, float]) -> None:
    names = [name.replace("_", "\n") for name in errors]
    colours = ["tab:orange" if name.startswith("flat") else "tab:blue" for name in errors]
    axes.bar_label(axes.bar(names, 100 * np.array([*errors.values()]), color=colours), fmt="%.2f")
    axes.set(title=f"{kind.capitalize()}: all test cues")
    axes.tick_params("x", labelsize=8)
    axes.set_ylabel("wrong bits (%)" if kind == "binary" else "RMS error (% of the reply's RMS)")
    axes.set_ylim(0, max(115 * max(errors.values()), 1))
