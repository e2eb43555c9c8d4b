"""Experiments that train from scratch, end on the simulated core, and draw a plot."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from potentia.golden.errors import InputError
from potentia.golden.types import FilePath, Progress, no_progress

EXPERIMENTS = {
    "hiv": "Bonet's bidirectional network predicts drug resistance (needs --data)",
    "tomita": "second-order networks learn the seven Tomita grammars",
    "shift-invariance": "a time-delay network finds a word at shifts that it never saw",
    "learned-delays": "learned against fixed delays on the Mackey-Glass series",
    "parentheses": "RTRL learns a Turing machine's controller online",
    "melody": "name a tune, play it from its code, and continue it from its opening",
    "associative-memory": "Hopfield, Boltzmann and fixed-point networks mend damaged patterns",
    "oscillator": "one neuron learns the periods 2 to 5",
    "latch": "one potentiated neuron holds a bit through noise",
    "parity": "one neuron computes running parity",
    "delayed-xor": "a few neurons compute XOR across delays of 1 to 4",
    "counter": "small networks count modulo 4 and 8",
    "frequency-meter": "four neurons measure a tone's frequency",
    "figure-eight": "a free-running network traces a figure of eight",
    "association": "modules map sequences to sequences, beside a flat network",
    "kariba": "rainfall and river flow above Lake Kariba, a month ahead (needs --data)",
    "compression": "a recurrent predictor compresses speech, beside DPCM (needs --data)",
}


@dataclass(frozen=True)
class Experiment:
    passed: bool
    """The target was met, and the core matched the integer model."""
    metrics: dict[str, object]
    mismatches: int
    values_compared: int
    plot: str


def run_experiment(
    name: str,
    folder: FilePath = "experiments",
    *,
    data: FilePath | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Experiment:
    from potentia.experiments.lab import Findings, Lab

    if name not in EXPERIMENTS:
        raise InputError(f"unknown experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    if seed < 0:
        raise InputError(f"the seed must not be negative, and it is {seed}")
    run: Callable[[Lab], Findings] = importlib.import_module(
        f"{__name__}.{name.replace('-', '_')}"
    ).run
    lab = Lab(seed, None if data is None else Path(data), progress)
    findings = run(lab)
    plot = lab.save_plot(Path(folder, f"{name}.png"))
    passed = bool(findings.met and lab.values_compared and not lab.mismatches)
    return Experiment(passed, findings.metrics, lab.mismatches, lab.values_compared, str(plot))
