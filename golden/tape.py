"""The values of a real-valued network over time, for many sequences side by side."""

import dataclasses
import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from potentia.golden import fixed, noise, real_rules
from potentia.golden.errors import InputError
from potentia.golden.graph import Given, Graph, Mix, Noise, Tap, rewired
from potentia.golden.network import Network
from potentia.golden.plan import plan
from potentia.golden.types import Array


@lru_cache(maxsize=8)
def _taught(graph: Graph) -> Graph:
    """`graph` with its past outputs replaced by their targets, wherever there are any."""
    if graph.output not in graph.remembered or graph.sweeps > 1:
        raise InputError("teacher forcing needs a one-way network that feeds its output back")
    target, present, forced = range(len(graph.groups), len(graph.groups) + 3)

    def moved(tap: Tap) -> Tap:
        return Tap(forced, tap.delay) if tap.group == graph.output and tap.delay else tap

    given = Given(graph.outputs)
    blend = Mix(graph.outputs, Tap(target), Tap(present), Tap(graph.output), blend=True)
    groups = (*(rewired(group, moved) for group in graph.groups), given, given, blend)
    return dataclasses.replace(graph, groups=groups)


class Workspace:
    """Zeroed arrays from memory that is kept, since fresh pages cost more than a batch's sums."""

    def __init__(self) -> None:
        self._buffers: dict[str, Array] = {}

    def zeros(self, name: str, shape: tuple[int, ...], real: np.dtype[Any]) -> Array:
        """It replaces the array that was last given that name."""
        size, buffer = math.prod(shape), self._buffers.get(name)
        if buffer is None or buffer.size < size or buffer.dtype != real:
            buffer = self._buffers[name] = np.empty(size, real)
        buffer[:size] = 0
        return buffer[:size].reshape(shape)


class Tape:
    """`values[slot, value, sequence]`, a ring that holds the latest `steps` steps and their past.

    It follows later changes to the network's parameters. `grid` gives, for each value, the spacing
    that weighted sums round it to. `seeds` gives each sequence noise of its own.
    """

    def __init__(
        self,
        network: Network,
        lanes: int,
        steps: int,
        *,
        grid: Array | None = None,
        forcing: bool = False,
        seeds: Iterable[int] | None = None,
        workspace: Workspace | None = None,
    ) -> None:
        self.graph = graph = _taught(network.graph) if forcing else network.graph
        self._parameters, real = network.parameters, network.parameters.dtype
        self._workspace, rows = workspace or Workspace(), graph.value_offsets[-1]
        self.values = self._workspace.zeros("values", (graph.history + steps, rows, lanes), real)
        self._grid = np.zeros(graph.value_offsets[-1], real)
        if grid is not None:
            self._grid[: len(grid)] = grid
        self._plans = [plan(graph, sweep) for sweep in range(graph.sweeps)]
        self._noises, self._given = graph.numbers(Noise), graph.numbers(Given)
        if self._noises:
            self._generator = noise.Generator([graph.seed] if seeds is None else seeds)
        self.time = 0

    def blank_errors(self) -> Array:
        """Zeros laid out as the tape is, in place of those that were last asked for."""
        return self._workspace.zeros("errors", self.values.shape, self.values.dtype)

    def slots(self, first: int, stop: int) -> Array:
        return np.arange(first, stop) % len(self.values)

    def advance(
        self, inputs: Array, targets: Array | None = None, wanted: Array | None = None
    ) -> Array:
        """Run the first sweep over `inputs[step, channel, sequence]`, and return its outputs."""
        graph, slots = self.graph, self.slots(self.time, self.time + len(inputs))
        self.values[slots, graph.rows(0)] = inputs
        if self._noises:
            rows = np.r_[tuple(map(graph.rows, self._noises))]
            drawn = self._generator.draw(len(inputs), len(rows))
            self.values[slots[:, None], rows] = drawn * 2.0**-fixed.UNIT_POINT
        if self._given:
            targets = np.array(np.nan) if targets is None else targets
            self.values[slots, graph.rows(self._given[0])] = np.nan_to_num(targets)
            self.values[slots, graph.rows(self._given[1])] = ~np.isnan(targets)
        self.forward(self.time, np.ones(len(inputs), bool) if wanted is None else wanted)
        self.time += len(inputs)
        return self.values[slots, graph.rows(graph.output)]

    def forward(self, first: int, wanted: Array, sweep: int = 0) -> None:
        real_rules.forward(
            *self._plans[sweep], self._parameters, self._grid, self.values, first, wanted
        )

    def backward(
        self, errors: Array, first: int, wanted: Array, sweep: int = 0, values: Array | None = None
    ) -> Array:
        """The gradient from `errors`, which is laid out as the tape is, and changes in place."""
        tape = self.values if values is None else values
        return real_rules.backward(
            *self._plans[sweep], self._parameters, self._grid, tape, first, wanted, errors
        )
