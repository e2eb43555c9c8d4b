"""The Boltzmann machine's learning rule, with correlations measured on the running network."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from potentia.golden import settling
from potentia.golden.errors import InputError
from potentia.golden.settling import BoltzmannMachine, binary_patterns
from potentia.golden.types import Array, Progress, no_progress
from potentia.golden.unfolding import Batch, Unfolding


def correlations(
    machine: BoltzmannMachine,
    starts: Array,
    clamped: Iterable[int],
    sweeps: int,
    seeds: Iterable[int] | None,
) -> Array:
    """The mean product of each pair of units, after settling from each row of `starts`.

    A unit that is always 1 comes last, and gives the units' means. Each start has a seed for its
    noise; without `seeds` this is the mean-field estimate.
    """
    held, states = set(clamped), starts.T
    if held != set(range(machine.units)):
        kind = settling.mean_field if seeds is None else settling.boltzmann
        network = kind(machine, sweeps=sweeps, clamped=held)
        batch = Batch.of(list(starts[:, None]), settle=network.graph.settle)
        states = Unfolding(network, batch, seeds=seeds).outputs[-1]
    states = np.vstack([states, np.ones(len(starts))])
    return np.asarray(states @ states.T / len(starts))


def train_boltzmann(
    patterns: ArrayLike,
    *,
    hidden: int = 0,
    inputs: Iterable[int] = (),
    mean_field: bool = False,
    temperature: float = 1.0,
    epochs: int = 200,
    learning_rate: float = 0.2,
    sweeps: int = 10,
    chains: int = 16,
    seed: int = 0,
    progress: Progress = no_progress,
) -> BoltzmannMachine:
    """`dw = rate / T * (<s s> clamped - <s s> free)`, at a rate that falls to zero.

    Both phases run `chains` chains from each pattern. If there are `inputs`, they stay clamped in
    the free phase, and the other units start it unknown, as they will in use.
    """
    stored, inputs = binary_patterns(patterns), list(inputs)
    if min(epochs, chains) < 1 or min(hidden, seed) < 0:
        raise InputError("epochs and chains are at least 1, and hidden and seed at least 0")
    if set(inputs) >= set(visible := range(stored.shape[1])):
        raise InputError("every visible unit is an input, so there is nothing left to learn")
    generator, units = np.random.default_rng(seed), len(visible) + hidden
    shown = stored if mean_field else np.repeat(stored, chains, axis=0)
    asked = shown * np.isin(visible, inputs) if inputs else shown
    # Hidden units with equal weights would stay equal. The last row and column hold the biases.
    couplings = np.triu(generator.standard_normal((units + 1, units + 1)), 1)
    couplings = (couplings + couplings.T) * temperature / units**0.5

    def machine() -> BoltzmannMachine:
        return BoltzmannMachine(couplings[:-1, :-1], couplings[-1, :-1], hidden, temperature)

    def phase(start: Array, clamped: Iterable[int]) -> Array:
        seeds = None if mean_field else generator.integers(2**32, size=len(start))
        return correlations(machine(), start, clamped, sweeps, seeds)

    for epoch in range(epochs):
        difference = phase(shown, visible) - phase(asked, inputs)
        np.fill_diagonal(difference, 0)
        couplings += learning_rate * (1 - epoch / epochs) / temperature * difference
        progress("Training", epoch + 1, epochs)
    return machine()
