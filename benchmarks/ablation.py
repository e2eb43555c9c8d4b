"""What `p`, the gate and sine are each worth in classification, as Markdown.

Give it a folder that holds:

    japanese-vowels/JapaneseVowels_{TRAIN,TEST}.ts    UEA archive
    basic-motions/BasicMotions_{TRAIN,TEST}.ts        UEA archive
    pen-digits/{train,test}.csv                       UEA archive; rows of sequence,x,y,label
    epilepsy/{train,test}.npz                         UEA archive; x[sequence, step, channel], y
    spoken-digits/{train,test}/DIGIT/*.wav            Free Spoken Digit Dataset
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from scipy.io import wavfile  # type: ignore[import-untyped]

import potentia
from potentia import Builder, Dataset
from potentia.golden.cells import keep_biases
from potentia.golden.graph import Tap
from potentia.golden.types import Array

SEEDS = 3
WINDOW, HOP, BANDS = 256, 128, 16


def without_p(builder: Builder, source: Tap, size: int, *, diagonal: bool = False) -> Tap:
    """The gated neuron with no self-weight, or else with one on the matrix's own diagonal."""
    state = builder.state(size)
    net = builder.weighted_sum([source, state], size, hollow=None if diagonal else state)
    # Skipping the stream that would have drawn p starts every other parameter as in the default.
    builder.generator()
    share = builder.neurons("release", net, bias=keep_biases(builder, size))
    return builder.update(state, builder.blend(state, builder.neurons("tanh", net), share))


VARIANTS: dict[str, dict[str, Any]] = {
    "Default: `p`, gate, tanh": {},
    "No `p`": {"cell": without_p},
    "Free diagonal for `p`": {"cell": without_p, "diagonal": True},
    "No gate: leaky": {"form": "leaky"},
    "No gate: plain": {"form": "plain"},
    "Sine for tanh": {"activation": "sine"},
}


def archive(folder: Path, part: str) -> Dataset:
    return potentia.read(folder / f"{folder.name.title().replace('-', '')}_{part.upper()}.ts")


def pen_strokes(folder: Path, part: str) -> Dataset:
    rows = np.loadtxt(folder / f"{part}.csv", int, delimiter=",", skiprows=1)
    strokes = np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1)
    return Dataset([stroke[:, 1:3] for stroke in strokes], [stroke[0, 3] for stroke in strokes])


def arrays(folder: Path, part: str) -> Dataset:
    with np.load(folder / f"{part}.npz") as stored:
        return Dataset(stored["x"], stored["y"])


def recordings(folder: Path, part: str) -> Dataset:
    files = sorted(folder.glob(f"{part}/*/*.wav"))
    spectra = [log_mel(*wavfile.read(file)) for file in files]
    return Dataset(spectra, [file.parent.name for file in files], name=str(folder / part))


def log_mel(rate: int, sound: Array) -> Array:
    """The log energy in triangular bands, evenly spaced in mels, of sound at a common loudness."""
    frames = np.lib.stride_tricks.sliding_window_view(sound / sound.std(), WINDOW)[::HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW))) ** 2
    mels = np.log1p(np.fft.rfftfreq(WINDOW, 1 / rate) / 700)
    places = mels / mels[-1] * (BANDS + 1)
    triangles = (1 - np.abs(places[:, None] - np.arange(1, BANDS + 1))).clip(0)
    return np.asarray(np.log(power @ triangles + 1e-3))


SETS: dict[str, Callable[[Path, str], Dataset]] = {
    "japanese-vowels": archive,
    "basic-motions": archive,
    "pen-digits": pen_strokes,
    "epilepsy": arrays,
    "spoken-digits": recordings,
}


def main(root: Path) -> None:
    splits = [
        (load(root / name, "train"), load(root / name, "test")) for name, load in SETS.items()
    ]
    print(f"Integer test accuracy (%): mean ± standard deviation of {SEEDS} seeds.\n")
    print_row("Neuron", *(name.replace("-", " ").capitalize() for name in SETS), "Mean")
    print_row(*["---"] * (len(SETS) + 2))
    print_row("Test sequences", *(f"{len(test):,}" for _, test in splits), "")
    for name, options in VARIANTS.items():
        scores = np.array([accuracies(*split, options) for split in splits])
        columns = [*scores, scores.mean(axis=0)]
        print_row(name, *(f"{each.mean():.1f} ± {each.std(ddof=1):.1f}" for each in columns))


def accuracies(training: Dataset, test: Dataset, options: dict[str, Any]) -> Array:
    models = (potentia.train(training, seed=seed, **options) for seed in range(SEEDS))
    return np.asarray(100 * np.array([model.run(test).accuracy for model in models]))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
