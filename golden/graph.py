"""A network as a graph of groups, each the result of one primitive.

Groups are evaluated in order, once per step. A group reads earlier groups of the same step, and
any group at a delay of one step or more. Before a sequence starts, every group is zero.
"""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from potentia.golden.activations import FUNCTIONS
from potentia.golden.errors import InputError
from potentia.golden.types import Array

MAX_GROUPS = 1024
MAX_GROUP_SIZE = 4096
MAX_DELAY = 1024
MAX_PARAMETERS = 16_000_000


@dataclass(frozen=True)
class Tap:
    """The values that group number `group` had `delay` steps ago."""

    group: int
    delay: int = 0

    def delayed(self, steps: int = 1) -> "Tap":
        return Tap(self.group, self.delay + steps)


@dataclass(frozen=True)
class Input:
    """The sample of the current step. It is always group 0."""

    size: int


@dataclass(frozen=True)
class WeightedSum:
    """`weights @ concatenate(sources)`. Only neurons read it, and several may share it."""

    size: int
    sources: tuple[Tap, ...]


@dataclass(frozen=True)
class Neurons:
    """`function(total + bias + gain * operand)`, where `total` is a weighted sum."""

    size: int
    function: str
    total: Tap | None = None
    operand: Tap | None = None


@dataclass(frozen=True)
class Mix:
    """`base + gate * value`, or `base + gate * (value - base)` for a blend.

    An absent gate is 1 and an absent base is 0, which gives the elementwise sum and product.
    """

    size: int
    value: Tap
    gate: Tap | None = None
    base: Tap | None = None
    blend: bool = False


Group = Input | WeightedSum | Neurons | Mix


def taps(group: Group) -> list[Tap]:
    """Everything that `group` reads."""
    if isinstance(group, WeightedSum):
        return list(group.sources)
    return [tap for tap in vars(group).values() if isinstance(tap, Tap)]


def renumbered(group: Group, numbers: dict[int, int]) -> Group:
    """`group` with its taps moved to the group numbers that `numbers` maps them to."""

    def moved(tap: Tap) -> Tap:
        return Tap(numbers.get(tap.group, tap.group), tap.delay)

    if isinstance(group, WeightedSum):
        return WeightedSum(group.size, tuple(map(moved, group.sources)))
    changes = {name: moved(tap) for name, tap in vars(group).items() if isinstance(tap, Tap)}
    return dataclasses.replace(group, **changes)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Graph:
    """The structure of a network. Its output is group `output` at a sequence's last step.

    Parameters live in one flat vector, group after group. A weighted sum holds a matrix with
    one row per value; neurons hold their biases, then their gains.
    """

    groups: tuple[Group, ...]
    output: int

    def __post_init__(self) -> None:
        if not 2 <= len(self.groups) <= MAX_GROUPS:
            raise InputError(f"a network has 2 to {MAX_GROUPS} groups, not {len(self.groups)}")
        for number, group in enumerate(self.groups):
            if fault := self._fault(number, group):
                raise InputError(f"group {number} ({type(group).__name__}) {fault}")
        if not 0 < self.output < len(self.groups) or self._is_sum(self.output):
            raise InputError("a network's output must be a group of neurons or a mix")
        if self.parameter_count > MAX_PARAMETERS:
            raise InputError(
                f"the network has {self.parameter_count:,} parameters; "
                f"the limit is {MAX_PARAMETERS:,}"
            )

    def _is_sum(self, number: int) -> bool:
        return isinstance(self.groups[number], WeightedSum)

    def _fault(self, number: int, group: Group) -> str | None:
        if not 1 <= group.size <= MAX_GROUP_SIZE:
            return f"has {group.size} values; a group has 1 to {MAX_GROUP_SIZE}"
        if isinstance(group, Input) != (number == 0):
            return "is out of place: the input comes first, and only once"
        if isinstance(group, WeightedSum) and not 0 < len(set(group.sources)) == len(group.sources):
            return "needs at least one source, and each only once"
        if isinstance(group, Neurons) and group.function not in FUNCTIONS:
            return f"uses the unknown activation {group.function!r}"
        if isinstance(group, Mix) and group.blend and not (group.gate and group.base):
            return "blends without a gate or a base"
        total = group.total if isinstance(group, Neurons) else None
        for tap in taps(group):
            if not 0 <= tap.group < len(self.groups):
                return "reads a group that does not exist"
            if not 0 <= tap.delay <= MAX_DELAY:
                return f"reads at a delay of {tap.delay}; delays run from 0 to {MAX_DELAY}"
            if tap.delay == 0 and tap.group >= number:
                return f"reads group {tap.group} before it is computed; a loop needs a delay"
            if not isinstance(group, WeightedSum) and self.groups[tap.group].size != group.size:
                return f"has {group.size} values but reads {self.groups[tap.group].size}"
        sums = [tap for tap in taps(group) if self._is_sum(tap.group)]
        if sums != ([total] if total else []) or (total and total.delay):
            return "misuses a weighted sum, which is read only as the undelayed total of neurons"
        return None

    @property
    def inputs(self) -> int:
        return self.groups[0].size

    @property
    def outputs(self) -> int:
        return self.groups[self.output].size

    @cached_property
    def history(self) -> int:
        """The longest delay."""
        return max((tap.delay for group in self.groups for tap in taps(group)), default=0)

    @cached_property
    def every_step(self) -> frozenset[int]:
        """The groups that later steps depend on. The others matter only at the last step."""
        needed = {tap.group for group in self.groups for tap in taps(group) if tap.delay}
        for number in reversed(range(len(self.groups))):
            if number in needed:
                needed.update(tap.group for tap in taps(self.groups[number]))
        return frozenset(needed | {0})

    @cached_property
    def value_offsets(self) -> list[int]:
        """Where each group starts in a vector of all values, and last that vector's length."""
        return [0, *np.cumsum([group.size for group in self.groups]).tolist()]

    @cached_property
    def parameter_offsets(self) -> list[int]:
        """Where each group starts in the parameter vector, and last that vector's length."""
        sizes = [rows * columns for rows, columns in map(self._parameter_shape, self.groups)]
        return [0, *np.cumsum(sizes).tolist()]

    @property
    def parameter_count(self) -> int:
        return self.parameter_offsets[-1]

    def _parameter_shape(self, group: Group) -> tuple[int, int]:
        if isinstance(group, WeightedSum):
            return group.size, sum(self.groups[tap.group].size for tap in group.sources)
        return (2 if isinstance(group, Neurons) else 0), group.size

    def parameters_of(self, number: int, parameters: Array) -> Array:
        """A view of one group's part of a parameter vector, as a matrix."""
        start, stop = self.parameter_offsets[number : number + 2]
        return parameters[start:stop].reshape(self._parameter_shape(self.groups[number]))

    def values_of(self, number: int, values: Array) -> Array:
        """A view of one group's part of an array whose last axis holds all values."""
        return values[..., self.value_offsets[number] : self.value_offsets[number + 1]]

    def weight_count(self, *, every_step: bool = False) -> int:
        """The entries of all weight matrices, or of those that every step multiplies by."""
        return sum(
            self.parameter_offsets[number + 1] - self.parameter_offsets[number]
            for number in (self.every_step if every_step else range(len(self.groups)))
            if self._is_sum(number)
        )


@dataclass(frozen=True, eq=False)
class Network:
    """A graph with real-valued parameters. Training changes only the `trainable` ones."""

    graph: Graph
    parameters: Array
    trainable: Array

    def with_parameters(self, parameters: Array) -> "Network":
        return Network(self.graph, parameters, self.trainable)
