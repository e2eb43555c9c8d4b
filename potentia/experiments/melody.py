"""The three tasks on sequences, on a few tunes: recognition, production and association."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from numpy.lib.stride_tricks import sliding_window_view

from potentia.experiments.lab import Findings, Lab
from potentia.golden import cells
from potentia.golden.builder import Builder
from potentia.golden.dataset import Dataset
from potentia.golden.recipe import Recipe
from potentia.golden.types import Array
from potentia.learning import fit

NOTES = "-CDEFGA"
"""A dash holds the note before it."""
TUNES = {
    "Twinkle, Twinkle": "CCGG AAG- FFEE DDC-",
    "Ode to Joy": "EEFG GFED CCDE EDD-",
    "Frère Jacques": "CDEC CDEC EFG- EFG-",
    "Mary Had a Little Lamb": "EDCD EEE- DDD- EGG-",
    "Au clair de la lune": "CCCD E-D- CEDD C---",
}
"""The first four bars in C major, with dotted rhythms evened out to one symbol for each beat."""
SCORES = np.array([[NOTES.index(note) for note in bars if note != " "] for bars in TUNES.values()])
BEATS, FRAGMENT, OPENING = SCORES.shape[1], 8, 4
ONE_HOT, CODES = np.eye(len(NOTES)), np.eye(len(TUNES))
CONTEXT_DECAY = 0.8


def fragments() -> tuple[Array, Array]:
    """Every run of `FRAGMENT` beats, and the number of the tune that it comes from."""
    runs = sliding_window_view(SCORES, FRAGMENT, axis=1)
    return runs.reshape(-1, FRAGMENT), np.repeat(np.arange(len(TUNES)), runs.shape[1])


def run(lab: Lab) -> Findings:
    named, played, continued = _name(lab), _play(lab), _continue(lab)
    tasks = {
        "fragments_named": named == fragments()[1],
        "beats_played": played == SCORES,
        "beats_continued": continued == SCORES[:, OPENING:],
    }
    _plot(lab, named, played, continued)
    return Findings(
        all(right.all() for right in tasks.values()),
        {task: {"right": int(right.sum()), "of": right.size} for task, right in tasks.items()},
    )


def _name(lab: Lab) -> Array:
    """An Elman network hears a fragment, and answers with the tune's code."""
    builder = Builder(len(NOTES), steps=FRAGMENT, seed=lab.seed)
    network = builder.network(builder.dense([cells.elman(builder, builder.input, 16)], len(TUNES)))
    heard, tunes = fragments()
    recipe = Recipe.exact(loss="cross-entropy", learning_rate=0.01)
    model = fit(network, ONE_HOT[heard], CODES[tunes], recipe, seed=lab.seed, progress=lab.progress)
    return np.array(lab.on_core(model, Dataset(ONE_HOT[heard])).predictions, int)


def _play(lab: Lab) -> Array:
    """A Jordan network is held at a tune's code, and keeps its place by the notes it has played."""
    builder = Builder(len(TUNES), steps=BEATS, seed=lab.seed)
    previous = builder.state(len(NOTES))
    # Teacher forcing shows the context only clean notes. Fed back as they are, the outputs' small
    # errors would grow from beat to beat, so a threshold cleans them too.
    sounded = builder.neurons("step", operand=previous, bias=-0.5, learn=False)
    fading = cells.trace(builder, sounded, CONTEXT_DECAY)
    context = builder.neurons(operand=fading, gain=1 / (1 - CONTEXT_DECAY), learn=False)
    hidden = builder.dense([builder.input, context], 48, "tanh")
    output = builder.update(previous, builder.dense([hidden], len(NOTES)))
    network, plans = builder.network(output, "every"), CODES[:, None].repeat(BEATS, axis=1)
    recipe = Recipe.exact(forcing=True, epochs=4000, learning_rate=0.01)
    model = fit(network, plans, ONE_HOT[SCORES], recipe, seed=lab.seed, progress=lab.progress)
    return np.array(lab.on_core(model, Dataset(plans)).predictions, int)


def _continue(lab: Lab) -> Array:
    """An Elman network hears the first bar, and plays the rest with no more input."""
    builder = Builder(len(NOTES), steps=BEATS, seed=lab.seed)
    output = builder.dense([cells.elman(builder, builder.input, 32)], len(NOTES))
    network = builder.network(output, "every", settle=BEATS - OPENING)
    openings, rests = np.split(ONE_HOT[SCORES], [OPENING], axis=1)
    recipe = Recipe.exact(loss="cross-entropy", learning_rate=0.01, input_noise=0.05)
    model = fit(network, openings, rests, recipe, seed=lab.seed, progress=lab.progress)
    return np.array(lab.on_core(model, Dataset(openings)).predictions, int)[:, OPENING:]


def _plot(lab: Lab, named: Array, played: Array, continued: Array) -> None:
    lab.figure.set_size_inches(11, 8)
    grid = lab.figure.subplots(len(TUNES), 3, sharex="col", width_ratios=[2, 3, 3])
    for number, (name, (naming, playing, continuing)) in enumerate(zip(TUNES, grid, strict=True)):
        answers = named[fragments()[1] == number]
        _compare(naming, np.full(len(answers), number), answers, list(TUNES))
        _compare(playing, SCORES[number], played[number], ["hold", *NOTES[1:]])
        _compare(continuing, SCORES[number], continued[number], ["hold", *NOTES[1:]])
        continuing.axvspan(0.5, OPENING + 0.5, color="tab:orange", alpha=0.15, label="heard")
        naming.set_ylabel(textwrap.fill(name, 14), fontsize=9, fontweight="bold")
    titles = (f"Named from {FRAGMENT} beats", "Played from its code", "Continued from its opening")
    for top, bottom, title, label in zip(
        grid[0], grid[-1], titles, ("first beat of the fragment", "beat", "beat"), strict=True
    ):
        top.set_title(title)
        bottom.set_xlabel(label)
    lab.figure.legend(*grid[0, -1].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _compare(axes: Axes, wanted: Array, answers: Array, names: list[str]) -> None:
    """`answers` may start later than `wanted`, and ends with it."""
    beats = np.arange(1, len(wanted) + 1)
    axes.scatter(beats, wanted, s=90, marker="s", color="lightgray", label="the tune")
    axes.scatter(beats[-len(answers) :], answers, s=18, label="the core's answer")
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set(ylim=(-0.7, len(names) - 0.3), xticks=beats[::2])
