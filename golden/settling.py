"""Networks that settle. A pattern is a one-step sequence, and the steps after it are relaxation.

Binary units are -1 or 1. A pattern may leave a unit at 0, which means that it is unknown.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from potentia.golden.activations import LINEAR
from potentia.golden.builder import Builder
from potentia.golden.errors import InputError
from potentia.golden.graph import Tap
from potentia.golden.network import Network
from potentia.golden.types import Array

THRESHOLD_REACH = 1 - 2**-10
"""The chip's tanh stops just short of 1. Thresholds stop sooner, so a saturated unit is certain."""


@dataclass(frozen=True, eq=False)
class BoltzmannMachine:
    """Units `s` with the energy `-s @ weights @ s / 2 - biases @ s`. `hidden` ones come last."""

    weights: Array
    biases: Array
    hidden: int = 0
    temperature: float = 1.0

    def __post_init__(self) -> None:
        for name in ("weights", "biases"):
            object.__setattr__(self, name, np.array(getattr(self, name), float))
        weights, biases = self.weights, self.biases
        if weights.shape != (biases.size,) * 2 or biases.ndim != 1:
            raise InputError("a Boltzmann machine has a row, a column and a bias for each unit")
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise InputError("a Boltzmann machine's weights and biases must be finite")
        if not np.allclose(weights, weights.T) or weights.diagonal().any():
            raise InputError("a Boltzmann machine's weights are symmetric, with a zero diagonal")
        if not 0 <= self.hidden < self.units or not self.temperature > 0:
            raise InputError("a Boltzmann machine needs a visible unit and a positive temperature")

    @property
    def units(self) -> int:
        return len(self.biases)

    @property
    def visible(self) -> int:
        return self.units - self.hidden


def binary_patterns(patterns: ArrayLike) -> Array:
    """`patterns[pattern, unit]`, after checking that it is a table of -1 and 1."""
    try:
        table = np.asarray(patterns, float)
    except (TypeError, ValueError):
        table = np.zeros(0)
    if table.ndim != 2 or not table.size or (np.abs(table) != 1).any():
        raise InputError("patterns are the rows of a table that holds only -1 and 1")
    return table


def hopfield(
    patterns: ArrayLike,
    *,
    rule: str = "hebb",
    sweeps: int = 3,
    clamped: Iterable[int] = (),
    decision: str = "last",
) -> Network:
    """A memory of `patterns`, in which each unit in turn takes the sign of its net input."""
    stored = binary_patterns(patterns)
    if rule not in ("hebb", "projection"):
        raise InputError(f"unknown rule {rule!r}; choose from hebb, projection")
    size = stored.shape[1]
    # Dividing by a power of two keeps Hebb's weights exact in 8 bits, and with them every tie.
    hebb = stored.T @ stored / 2 ** math.ceil(math.log2(size))
    weights = (hebb if rule == "hebb" else np.linalg.pinv(stored) @ stored) * (1 - np.eye(size))
    builder = Builder(size)

    def threshold(units: Tap) -> Tap:
        return builder.neurons("sign", builder.fixed_sum([units], weights), bias=None)

    return _one_at_a_time(builder, size, threshold, sweeps, clamped, decision)


def boltzmann(
    machine: BoltzmannMachine,
    *,
    sweeps: int = 3,
    clamped: Iterable[int] = (),
    decision: str = "last",
    seed: int = 0,
) -> Network:
    """Gibbs sampling: each unit in turn is 1 if its mean exceeds a random threshold."""
    builder, size = Builder(machine.visible, seed=seed), machine.units

    def sample(units: Tap) -> Tap:
        mean, reach = _mean(builder, machine, units), THRESHOLD_REACH
        shift = builder.neurons(
            operand=builder.noise(size), gain=-2 * reach, bias=reach, learn=False
        )
        return builder.neurons("sign", operand=builder.add(mean, shift), bias=None)

    return _one_at_a_time(builder, size, sample, sweeps, clamped, decision)


def mean_field(
    machine: BoltzmannMachine,
    *,
    sweeps: int = 3,
    clamped: Iterable[int] = (),
    decision: str = "last",
) -> Network:
    """The machine without its noise: each unit in turn takes its mean, given the others'."""
    builder = Builder(machine.visible)
    return _one_at_a_time(
        builder,
        machine.units,
        lambda units: _mean(builder, machine, units),
        sweeps,
        clamped,
        decision,
    )


def fixed_point_network(
    inputs: int,
    hidden: int,
    outputs: int,
    *,
    settle: int = 60,
    time_constant: float = 2.0,
    seed: int = 0,
) -> Network:
    """Euler steps of `tau * dx/dt = -x + tanh(net)`, fully connected, with the input held."""
    if not 1 <= time_constant < np.inf:
        raise InputError(f"a time constant is at least one step, not {time_constant}")
    builder = Builder(inputs, seed=seed)
    held = builder.state(inputs)
    pattern = builder.update(held, builder.add(held, builder.input))
    # The outputs are a group of their own, so that teacher forcing replaces them alone.
    states = [builder.state(size) for size in ([hidden, outputs] if hidden else [outputs])]
    for state in states:
        size = builder.size(state)
        share = builder.neurons(bias=np.full(size, 1 / time_constant), learn=False)
        aim = builder.dense([pattern, *states], size, "tanh")
        latest = builder.update(state, builder.blend(state, aim, share))
    return builder.network(latest, settle=settle)


def _mean(builder: Builder, machine: BoltzmannMachine, units: Tap) -> Tap:
    net = builder.fixed_sum([units], machine.weights / machine.temperature)
    return builder.neurons("tanh", net, bias=machine.biases / machine.temperature, learn=False)


def _one_at_a_time(
    builder: Builder,
    size: int,
    respond: Callable[[Tap], Tap],
    sweeps: int,
    clamped: Iterable[int],
    decision: str,
) -> Network:
    """Units that start from the input. At each step, the next free one takes its response."""
    visible, held = builder.size(builder.input), set(clamped)
    # Hidden units go first, to take in the pattern before any of it changes.
    free = [unit for unit in (*range(visible, size), *range(visible)) if unit not in held]
    if not held <= set(range(visible)):
        raise InputError(f"only the visible units, 0 to {visible - 1}, can be clamped")
    if not free or sweeps < 1:
        raise InputError("settling needs a unit that is not clamped, and at least one sweep")
    start = builder.input
    if size > visible:
        start = builder.neurons(
            LINEAR, builder.fixed_sum([start], np.eye(size, visible)), bias=None
        )
    state = builder.state(size)
    units = builder.add(state, start)
    updated = builder.blend(units, respond(units), _token(builder, size, free))
    return builder.network(builder.update(state, updated), decision, settle=sweeps * len(free) - 1)


def _token(builder: Builder, size: int, order: list[int]) -> Tap:
    """A single 1 that goes round `order`. The first place has it whenever no other is due."""
    shift, bias = np.zeros((size, size)), np.full(size, -0.5)
    shift[order[1:], order[:-1]] = 1
    shift[order[0], order[:-1]], bias[order[0]] = -1, 0.5
    token = builder.state(size)
    moved = builder.neurons("step", builder.fixed_sum([token], shift), bias=bias, learn=False)
    return builder.update(token, moved)
