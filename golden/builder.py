"""Writing a network down, one primitive at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from potentia.golden.activations import LINEAR
from potentia.golden.errors import InputError
from potentia.golden.graph import (
    MAX_GROUP_SIZE,
    Graph,
    Group,
    Input,
    Mix,
    Network,
    Neurons,
    Tap,
    WeightedSum,
    renumbered,
)
from potentia.golden.types import Array


class Builder:
    """Collects groups and their initial parameters. Each method returns a tap on a new group.

    `steps` is the typical length of a sequence, from which cells draw their time constants.
    """

    def __init__(self, inputs: int, *, steps: float = 20, seed: int = 0) -> None:
        self.input = Tap(0)
        self.steps = steps
        self._seed = np.random.SeedSequence(seed)
        self._groups: list[Group] = [Input(inputs)]
        self._parameters: list[Array] = []
        self._trainable: list[Array] = []
        self._state_sizes: dict[int, int] = {}
        self._state_groups: dict[int, int] = {}

    def generator(self) -> np.random.Generator:
        """A fresh random stream, so that one matrix's size never changes another's values."""
        return np.random.default_rng(self._seed.spawn(1)[0])

    def size(self, tap: Tap) -> int:
        return self._state_sizes[tap.group] if tap.group < 0 else self._groups[tap.group].size

    def state(self, size: int) -> Tap:
        """The previous step's values of a group that `update` will name."""
        if not 1 <= size <= MAX_GROUP_SIZE:
            raise InputError(f"a layer has 1 to {MAX_GROUP_SIZE} neurons, not {size}")
        placeholder = -1 - len(self._state_sizes)
        self._state_sizes[placeholder] = size
        return Tap(placeholder, 1)

    def update(self, state: Tap, value: Tap) -> Tap:
        """Make `value` the next value of `state`, and return it."""
        if value.delay:
            value = self.neurons(operand=value, bias=None)
        self._state_groups[state.group] = value.group
        return value

    def weighted_sum(self, sources: Sequence[Tap], size: int, *, hollow: Tap | None = None) -> Tap:
        """A learned matrix. Its diagonal on the source `hollow` stays zero."""
        blocks, masks = [], []
        for source in sources:
            width = self.size(source)
            mask = ~np.eye(size, width, dtype=bool) | (source != hollow)
            blocks.append(self.generator().uniform(-1, 1, (size, width)) * mask / np.sqrt(width))
            masks.append(mask)
        return self._add(WeightedSum(size, tuple(sources)), np.hstack(blocks), np.hstack(masks))

    def neurons(
        self,
        function: str = LINEAR,
        total: Tap | None = None,
        *,
        bias: ArrayLike | None = 0.0,
        operand: Tap | None = None,
        gain: ArrayLike | None = None,
    ) -> Tap:
        """`function(total + bias + gain * operand)`.

        `bias` and `gain` are learned from the values given; `None` fixes them at 0 and 1.
        """
        sized_by = total or operand
        size = self.size(sized_by) if sized_by else np.size(np.asarray(bias))
        parameters = np.zeros((2, size))
        parameters[0] = 0 if bias is None else bias
        if operand:
            parameters[1] = 1 if gain is None else gain
        learned = np.repeat([bias is not None, bool(operand) and gain is not None], size)
        return self._add(Neurons(size, function, total, operand), parameters, learned)

    def dense(
        self, sources: Sequence[Tap], size: int, function: str = LINEAR, *, bias: ArrayLike = 0.0
    ) -> Tap:
        """Neurons with a weighted sum of their own."""
        return self.neurons(function, self.weighted_sum(sources, size), bias=bias)

    def product(self, gate: Tap, value: Tap, *, plus: Tap | None = None) -> Tap:
        return self._mix(value, gate, plus)

    def add(self, first: Tap, second: Tap) -> Tap:
        return self._mix(second, None, first)

    def blend(self, old: Tap, new: Tap, share: Tap) -> Tap:
        """`old + share * (new - old)`."""
        return self._mix(new, share, old, blend=True)

    def network(self, output: Tap) -> Network:
        """The finished network, which answers with `output` at a sequence's last step."""
        if self._state_sizes.keys() - self._state_groups.keys():
            raise InputError("a state was declared but never updated")
        if output.delay:
            output = self.neurons(operand=output, bias=None)
        groups = tuple(renumbered(group, self._state_groups) for group in self._groups)
        graph = Graph(groups, output.group)
        parameters = np.concatenate(self._parameters).astype(np.float32)
        return Network(graph, parameters, np.concatenate(self._trainable).astype(bool))

    def _mix(self, value: Tap, gate: Tap | None, base: Tap | None, *, blend: bool = False) -> Tap:
        # A mix dictates its base's binary point, and the input's cannot move: it gets a copy.
        if base and base.group == 0:
            base = self.neurons(operand=base, bias=None)
        if value.group == 0:
            value = self.neurons(operand=value, bias=None)
        return self._add(Mix(self.size(value), value, gate, base, blend), np.zeros(0), np.zeros(0))

    def _add(self, group: Group, parameters: Array, trainable: Array) -> Tap:
        self._groups.append(group)
        self._parameters.append(parameters.ravel())
        self._trainable.append(trainable.ravel())
        return Tap(len(self._groups) - 1)
