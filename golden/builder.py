"""Writing a network down, one primitive at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from potentia.golden.activations import LINEAR, Curve, Function
from potentia.golden.decisions import Decision
from potentia.golden.errors import InputError
from potentia.golden.graph import (
    MAX_DELAY,
    MAX_GROUP_SIZE,
    MAX_PARAMETERS,
    Graph,
    Group,
    Input,
    Mix,
    Neurons,
    Noise,
    Tap,
    WeightedSum,
    rewired,
)
from potentia.golden.network import LearnedDelays, Network
from potentia.golden.types import Array

NONE = np.zeros(0)


class Builder:
    """Collects groups and their initial parameters. Each method returns a tap on a new group.

    `steps` is the typical length of a sequence, from which cells draw their time constants.
    """

    def __init__(self, inputs: int, *, steps: float = 20, seed: int = 0) -> None:
        self.input = Tap(0)
        self.steps = steps
        self._seed, self._seeds = seed, np.random.SeedSequence(seed)
        self._groups: list[Group] = [Input(inputs)]
        self._parameters: list[Array] = []
        self._trainable: list[Array] = []
        self._delays: list[LearnedDelays] = []
        self._sweep_starts = [0]
        self._state_sizes: dict[int, int] = {}
        self._state_groups: dict[int, int] = {}

    def generator(self) -> np.random.Generator:
        """A fresh random stream, so that one matrix's size never changes another's values."""
        return np.random.default_rng(self._seeds.spawn(1)[0])

    def size(self, tap: Tap) -> int:
        return self._state_sizes[tap.group] if tap.group < 0 else self._groups[tap.group].size

    def state(self, size: int) -> Tap:
        """The previous step's values of a group that `update` will name."""
        placeholder = -1 - len(self._state_sizes)
        self._state_sizes[placeholder] = _checked(size)
        return Tap(placeholder, 1)

    def update(self, state: Tap, value: Tap) -> Tap:
        """Make `value` the next value of `state`, and return it."""
        value = self._current(value)
        self._state_groups[state.group] = value.group
        return value

    def reverse(self) -> None:
        """Begin a sweep in the other direction. What is added from here on runs in it."""
        self._sweep_starts.append(len(self._groups))

    def weighted_sum(self, sources: Sequence[Tap], size: int, *, hollow: Tap | None = None) -> Tap:
        """A learned matrix. Its diagonal on the source `hollow` stays zero."""
        if _checked(size) * sum(map(self.size, sources)) > MAX_PARAMETERS:
            raise InputError(f"a matrix is too large; the limit is {MAX_PARAMETERS:,} parameters")
        blocks, masks = [], []
        for source in sources:
            width = self.size(source)
            fan_in = width * sum(other.group == source.group for other in sources)
            mask = ~np.eye(size, width, dtype=bool) | (source != hollow)
            blocks.append(self.generator().uniform(-1, 1, (size, width)) * mask / np.sqrt(fan_in))
            masks.append(mask)
        return self._add(WeightedSum(size, tuple(sources)), np.hstack(blocks), np.hstack(masks))

    def fixed_sum(self, sources: Sequence[Tap], weights: ArrayLike) -> Tap:
        """A matrix that is given, and that training leaves alone."""
        matrix = np.atleast_2d(np.asarray(weights, float))
        if matrix.shape[1:] != (sum(map(self.size, sources)),):
            raise InputError(f"weights of shape {matrix.shape} do not match their sources")
        return self._add(WeightedSum(len(matrix), tuple(sources)), matrix, np.zeros(matrix.shape))

    def delayed_sum(self, source: Tap, size: int, longest: int, *, connections: int = 2) -> Tap:
        """Each pair of neurons is joined by `connections` weights that also learn their delays."""
        if longest < 1 or connections < 1:
            raise InputError("learned delays need a connection, and a step or more to move in")
        shape, generator = (_checked(size), self.size(source), connections), self.generator()
        weights = generator.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[1:]))
        initial = np.array([weights, generator.uniform(0, longest, shape)], np.float32)
        self._delays.append(learned := LearnedDelays(len(self._groups), longest, initial))
        return self.fixed_sum(window(source, longest + 1), learned.matrix())

    def neurons(
        self,
        function: Function | Callable[[float], Any] = LINEAR,
        total: Tap | None = None,
        *,
        bias: ArrayLike | None = 0.0,
        operand: Tap | None = None,
        gain: ArrayLike | None = None,
        learn: bool = True,
    ) -> Tap:
        """`function(total + bias + gain * operand)`.

        `bias` and `gain` are learned from the values given; `None` fixes them at 0 and 1.
        """
        function = Curve.of(function) if callable(function) else function
        operand = operand and self._local(operand)
        sized_by = total or operand
        size = self.size(sized_by) if sized_by else np.size(np.asarray(bias))
        parameters = np.zeros((2, size))
        parameters[0] = 0 if bias is None else bias
        if operand:
            parameters[1] = 1 if gain is None else gain
        learned = np.repeat([bias is not None, bool(operand) and gain is not None], size) & learn
        return self._add(Neurons(size, function, total, operand), parameters, learned)

    def dense(
        self,
        sources: Sequence[Tap],
        size: int,
        function: Function | Callable[[float], Any] = LINEAR,
        *,
        bias: ArrayLike = 0.0,
    ) -> Tap:
        """Neurons with a weighted sum of their own."""
        return self.neurons(function, self.weighted_sum(sources, size), bias=bias)

    def noise(self, size: int) -> Tap:
        """Values from 0 to 1, the same on the chip as here."""
        return self._add(Noise(_checked(size)), NONE, NONE)

    def product(self, gate: Tap, value: Tap, *, plus: Tap | None = None) -> Tap:
        return self._mix(value, gate, plus)

    def add(self, first: Tap, second: Tap) -> Tap:
        return self._mix(second, None, first)

    def blend(self, old: Tap, new: Tap, share: Tap) -> Tap:
        """`old + share * (new - old)`."""
        return self._mix(new, share, old, blend=True)

    def outer(self, first: Tap, second: Tap) -> Tap:
        """The product of every pair, with the elements of `second` side by side."""
        return self._mix(second, first, None, outer=True)

    def include(self, network: Network, source: Tap, *, learn: bool = False) -> Tap:
        """A copy of `network` with `source` as its input, frozen unless it is to `learn` on."""
        graph = network.graph
        if graph.sweeps > 1:
            raise InputError("a bidirectional network cannot be a module")
        if self.size(source) != graph.inputs:
            raise InputError(f"the module takes {graph.inputs} values, not {self.size(source)}")
        source = self._local(source)
        offset = len(self._groups) - 1

        def moved(tap: Tap) -> Tap:
            return Tap(tap.group + offset, tap.delay) if tap.group else source.delayed(tap.delay)

        network = network.copy(np.float32)
        for number, group in enumerate(graph.groups[1:], start=1):
            trainable = graph.parameters_of(number, network.trainable) & learn
            self._add(
                rewired(group, moved), graph.parameters_of(number, network.parameters), trainable
            )
        for each in network.delays if learn else ():
            self._delays.append(LearnedDelays(each.group + offset, each.longest, each.connections))
        return moved(Tap(graph.output))

    def network(self, output: Tap, decision: str = "last", *, settle: int = 0) -> Network:
        """The finished network. After each sequence it runs `settle` more steps on zero input."""
        if self._state_sizes.keys() - self._state_groups.keys():
            raise InputError("a state was declared but never updated")
        output = self._current(output)

        def resolved(tap: Tap) -> Tap:
            return Tap(self._state_groups.get(tap.group, tap.group), tap.delay)

        groups = tuple(rewired(group, resolved) for group in self._groups)
        sweeps = tuple(self._sweep_starts)
        graph = Graph(groups, output.group, Decision.parse(decision), sweeps, settle, self._seed)
        parameters = np.concatenate(self._parameters).astype(np.float32)
        trainable = np.concatenate(self._trainable).astype(bool)
        return Network(graph, parameters, trainable, tuple(self._delays))

    def _local(self, tap: Tap) -> Tap:
        """Sweeps exchange only 8-bit sources, so an elementwise reader gets them through a sum."""
        if not 0 <= tap.group < self._sweep_starts[-1]:
            return tap
        return self.neurons(LINEAR, self.fixed_sum([tap], np.eye(self.size(tap))), bias=None)

    def _movable(self, tap: Tap) -> Tap:
        """A mix may dictate a group's binary point, and those of input and noise cannot move."""
        tap = self._local(tap)
        supplied = tap.group >= 0 and isinstance(self._groups[tap.group], Input | Noise)
        return self.neurons(operand=tap, bias=None) if supplied else tap

    def _current(self, tap: Tap) -> Tap:
        return self.neurons(operand=tap, bias=None) if tap.delay else self._movable(tap)

    def _mix(
        self,
        value: Tap,
        gate: Tap | None,
        base: Tap | None,
        *,
        blend: bool = False,
        outer: bool = False,
    ) -> Tap:
        base, value, gate = (
            base and self._movable(base),
            self._movable(value),
            gate and self._local(gate),
        )
        size = self.size(value) * (self.size(gate) if gate and outer else 1)
        return self._add(Mix(size, value, gate, base, blend, outer), NONE, NONE)

    def _add(self, group: Group, parameters: Array, trainable: Array) -> Tap:
        self._groups.append(group)
        self._parameters.append(parameters.ravel())
        self._trainable.append(trainable.ravel())
        return Tap(len(self._groups) - 1)


def window(source: Tap, steps: int) -> list[Tap]:
    """`source` and the steps before it, `steps` taps in all."""
    if not 1 <= steps <= MAX_DELAY:
        raise InputError(f"a window has at least one tap and at most {MAX_DELAY}, not {steps}")
    return [source.delayed(delay) for delay in range(steps)]


def _checked(size: int) -> int:
    if not 1 <= size <= MAX_GROUP_SIZE:
        raise InputError(f"a layer has 1 to {MAX_GROUP_SIZE} neurons, not {size}")
    return size
