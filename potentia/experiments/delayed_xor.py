"""XOR across a delay: of two inputs, and of one input with its own past.

The thesis has only the titles "XOR Desplazado I" and "II", and "Transitorios". The tasks are ours.
"""

import numpy as np

from potentia.experiments import machines
from potentia.experiments.lab import Findings, Lab
from potentia.experiments.machines import Results, Task
from potentia.golden.types import Array

DELAYS = (1, 2, 3, 4)
KINDS = {"two_inputs": "a(t - d) XOR b(t - d)", "own_past": "a(t) XOR a(t - d)"}
WRONG_STARTS, TRANSIENT_STEPS = 100, 16


def task(kind: str, delay: int) -> Task:
    """With the linear neuron that gives the answer, the network has `delay + 2` neurons."""
    channels = 2 if kind == "two_inputs" else 1

    def streams(random: np.random.Generator, steps: int, lanes: int) -> tuple[Array, Array]:
        bits = random.integers(0, 2, (delay + steps, channels, lanes), np.int8)
        present, past = bits[delay:], bits[:-delay]
        return 2.0 * present - 1, past[:, 0] ^ (past[:, 1] if channels == 2 else present[:, 0])

    return Task(
        f"{KINDS[kind]}, d = {delay},",
        streams,
        channels,
        symbols=2,
        neurons=delay + 1,
        lengths=(delay + 1, delay + 3, delay + 8),
        updates=400,
        unknown_steps=delay,
        any_start=True,
    )


def transient(wrong: Array) -> int:
    """The steps up to the last at which any answer is wrong."""
    return len(np.trim_zeros(wrong, "b"))


def run(lab: Lab) -> Findings:
    met, metrics = True, {}
    lab.figure.set_size_inches(12, 7)
    for kind, (bars, curves) in zip(KINDS, lab.figure.subplots(2, 2), strict=True):
        results: list[Results] = []
        for delay in DELAYS:
            results.append(result := machines.compare(lab, task(kind, delay)))
            machine, trial = result["sine"]
            wrong = machine.wrong_starts(lab.random, TRANSIENT_STEPS, WRONG_STARTS, lab.on_core)
            met &= not trial.errors and transient(wrong) <= TRANSIENT_STEPS // 2
            metrics[f"{kind}_delay_{delay}"] = {
                "neurons": machine.task.neurons + 1,
                **machines.summary(result),
                "transient_steps": transient(wrong),
            }
            curves.plot(np.arange(TRANSIENT_STEPS) + 1, 100 * wrong, "o-", label=f"d = {delay}")
        machines.plot_errors(bars, [f"d = {d}\n{d + 2} neurons" for d in DELAYS], results)
        bars.set_title(KINDS[kind])
        curves.set(
            title=f"{KINDS[kind]}: sine, on the core, from {WRONG_STARTS} wrong states",
            xlabel="step",
            ylabel="wrong answers (%)",
        )
        curves.legend()
    return Findings(met, dict(metrics))
