"""Teaching a few plain potentiated neurons to be a finite-state machine, without a single error."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes

from potentia.experiments.lab import Lab
from potentia.golden.builder import Builder
from potentia.golden.dataset import Dataset
from potentia.golden.losses import cross_entropy, squared_error
from potentia.golden.model import Model, Recognition
from potentia.golden.network import Network
from potentia.golden.optimiser import Adam
from potentia.golden.types import Array
from potentia.golden.unfolding import Batch, Unfolding
from potentia.learning import quantize

ACTIVATIONS = ("sine", "tanh")
LABELS = {"sine": "sine, on the core", "tanh": "tanh, integer model"}
TEST_STEPS, VALIDATION_STEPS = 10_000, 50_000
LANES, LEARNING_RATE, STATE_NOISE = 32, 0.03, 0.03

Streams = Callable[[np.random.Generator, int, int], tuple[Array, Array]]
"""Draws that many steps and lanes: `inputs[step, channel, lane]` and `symbols[step, lane]`."""
Runner = Callable[[Model, Dataset], Recognition]
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Task:
    name: str
    streams: Streams
    channels: int
    symbols: int
    """Two symbols are the sign of one output, and more are the largest of that many."""
    neurons: int
    lengths: tuple[int, ...]
    """The curriculum: the steps of a training sequence at each stage."""
    updates: int
    """In each stage."""
    attempts: int = 16
    unknown_steps: int = 0
    """The first answers, which depend on inputs from before the start and so are not scored."""
    any_start: bool = False
    """The machine must work from any state, and not only from rest."""


@dataclass(frozen=True)
class Trial:
    """A model's answers to a stream, at the steps that are scored."""

    inputs: Array
    wanted: Array
    answers: Array

    @property
    def errors(self) -> int:
        return int(np.count_nonzero(self.wanted != self.answers))


@dataclass(frozen=True)
class Machine:
    task: Task
    model: Model
    disturbable: Network
    """The same neurons, with a further input channel for each that is added to its last value."""
    attempts: int = 1

    def trial(self, random: np.random.Generator, steps: int, run: Runner = Model.run) -> Trial:
        skipped = self.task.unknown_steps
        inputs, wanted = (each[..., 0] for each in self.task.streams(random, skipped + steps, 1))
        answers = _symbols(run(self.model, Dataset([inputs])).outputs[0])
        return Trial(inputs[skipped:], wanted[skipped:], answers[skipped:])

    def wrong_starts(
        self, random: np.random.Generator, steps: int, starts: int, run: Runner = Model.run
    ) -> Array:
        """The share of wrong answers at each step, when every neuron starts at a random value."""
        inputs, wanted = self.task.streams(random, steps, starts)
        sequences = _disturbed(self.task, inputs, random, noise=0).transpose(2, 0, 1)
        outputs = run(quantize(self.disturbable, sequences), Dataset(sequences)).outputs
        return np.asarray(np.mean(_symbols(np.array(outputs)) != wanted.T, axis=0))


Results = dict[str, tuple[Machine, Trial]]
"""By activation."""


def compare(lab: Lab, task: Task) -> Results:
    """Train with each activation, and test both on one new stream: sine on the core itself."""
    machines = {activation: train(lab, task, activation) for activation in ACTIVATIONS}
    stream = lab.random.integers(2**32)
    runs: dict[str, Runner] = {"sine": lab.on_core, "tanh": Model.run}
    return {
        name: (machine, machine.trial(np.random.default_rng(stream), TEST_STEPS, runs[name]))
        for name, machine in machines.items()
    }


def summary(results: Results) -> dict[str, object]:
    return {
        name: {"errors": trial.errors, "attempts": machine.attempts}
        for name, (machine, trial) in results.items()
    }


def plot_errors(axes: Axes, names: list[str], results: list[Results]) -> None:
    for offset, activation in zip((-0.2, 0.2), ACTIVATIONS, strict=True):
        errors = [result[activation][1].errors for result in results]
        bars = axes.bar(np.arange(len(names)) + offset, errors, 0.4, label=LABELS[activation])
        axes.bar_label(bars, fmt="{:,.0f}")
    axes.set_xticks(range(len(names)), names)
    axes.set_ylabel(f"wrong answers in {TEST_STEPS:,} steps")
    axes.margins(y=0.3)
    axes.legend(loc="upper center", ncols=2, fontsize=8)


def best_of(
    most: int, attempt: Callable[[], Outcome], fault: Callable[[Outcome], float], enough: float = 0
) -> tuple[Outcome, int]:
    """Restart until the fault is small `enough`. Gives the best outcome, and the attempts made."""
    outcomes: list[Outcome] = []
    faults: list[float] = []
    while len(faults) < most and all(each > enough for each in faults):
        outcomes.append(attempt())
        faults.append(fault(outcomes[-1]))
    return outcomes[int(np.argmin(faults))], len(faults)


def train(lab: Lab, task: Task, activation: str) -> Machine:
    """The first machine whose integer model passes validation, or else the nearest."""

    def attempt() -> Machine:
        network = _descend(task, activation, lab.random)
        clean = _network(task, activation, 0, disturbable=False)
        clean.parameters[clean.trainable] = network.parameters[network.trainable]
        typical = task.streams(lab.random, task.lengths[-1], LANES)[0].transpose(2, 0, 1)
        return Machine(task, quantize(clean, typical), network)

    lab.progress(work := f"Training {task.name} with {activation}", 0, None)
    machine, attempts = best_of(task.attempts, attempt, lambda each: _faults(each, lab.random))
    lab.progress(work, 1, 1)
    return dataclasses.replace(machine, attempts=attempts)


def _faults(machine: Machine, random: np.random.Generator) -> float:
    """The share of wrong answers in validation, which stops at the first part that has any."""
    for steps in (VALIDATION_STEPS // 50, VALIDATION_STEPS):
        if errors := machine.trial(random, steps).errors:
            return errors / steps
    if not machine.task.any_start:
        return 0
    longest = machine.task.lengths[-1]
    return float(machine.wrong_starts(random, 2 * longest, 1000)[longest:].mean())


def _network(task: Task, activation: str, seed: int, *, disturbable: bool) -> Network:
    size, channels = task.neurons, task.channels
    builder = Builder(channels + size * disturbable, seed=seed)
    source, state = builder.input, builder.state(size)
    previous = state
    if disturbable:
        signal, disturbance = np.split(np.eye(channels + size), [channels])
        total = builder.fixed_sum([builder.input], disturbance)
        previous = builder.neurons(total=total, operand=state, bias=None)
        source = builder.neurons(total=builder.fixed_sum([builder.input], signal), bias=None)
    net = builder.weighted_sum([source, previous], size, hollow=previous)
    bias, potentiation = builder.generator().uniform(-1, 1, (2, size))
    hidden = builder.neurons(activation, net, bias=bias, operand=previous, gain=potentiation)
    outputs = 1 if task.symbols == 2 else task.symbols
    return builder.network(builder.dense([builder.update(state, hidden)], outputs), "every")


def _descend(task: Task, activation: str, random: np.random.Generator) -> Network:
    """Gradient descent from new weights, on fresh and ever longer streams."""
    network = _network(task, activation, int(random.integers(2**32)), disturbable=True)
    optimiser = Adam(network, task.updates * len(task.lengths), LEARNING_RATE, decay=0)
    codes, loss = np.eye(task.symbols, dtype=np.float32), cross_entropy
    if task.symbols == 2:
        codes, loss = np.array([[-1], [1]], np.float32), squared_error
    for steps in task.lengths:
        # One draw serves a whole stage, because a draw costs as much as an update.
        inputs, symbols = task.streams(random, steps, task.updates * LANES)
        inputs = _disturbed(task, inputs, random, STATE_NOISE)
        targets = codes[symbols].transpose(0, 2, 1)
        targets[: task.unknown_steps] = np.nan
        for first in range(0, task.updates * LANES, LANES):
            lanes = np.s_[..., first : first + LANES]
            unfolding = Unfolding(network, Batch(inputs[lanes], np.full(LANES, steps)))
            gradient = unfolding.gradient(loss(unfolding.outputs, targets[lanes]))
            optimiser.update(gradient / (LANES * (steps - task.unknown_steps)))
    return network


def _disturbed(task: Task, inputs: Array, random: np.random.Generator, noise: float) -> Array:
    """Noise on the state makes training prefer states that attract, which survive rounding."""
    shape = (len(inputs), task.neurons, inputs.shape[2])
    disturbances = (random.random(shape, np.float32) - 0.5) * (noise * 12**0.5)
    if task.any_start:
        disturbances[0] = random.uniform(-1, 1, shape[1:])
    return np.concatenate([inputs, disturbances], axis=1, dtype=np.float32)


def _symbols(outputs: Array) -> Array:
    return np.asarray(1 * (outputs[..., 0] > 0) if outputs.shape[-1] == 1 else outputs.argmax(-1))
