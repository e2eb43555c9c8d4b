"""From primitives to the pipeline's fused operations, without changing a bit."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from potentia.golden import fixed
from potentia.golden.graph import Mix, Neurons, Tap, WeightedSum, taps
from potentia.golden.integer import IntegerNetwork
from potentia.golden.types import Array
from potentia.hw.isa import Report

COPY = (0, 1 << fixed.SOURCE_SHIFT, fixed.NET_LIFT)
"""The bias, gain and shift that pass an operand through."""


@dataclass(frozen=True, eq=False)
class Matrix:
    weights: Array
    sources: tuple[Tap, ...]


@dataclass(frozen=True, eq=False)
class Operation:
    """One fused operation on each of `size` elements.

    Values are numbered as the graph's groups are, and the compiler's own copies follow them.
    """

    result: int
    size: int
    rows: Array
    """The bias, gain and shift of each element."""
    meaning: Tap | None
    """What the result equals in the integer model; `None` is zero."""
    matrix: Matrix | None = None
    table: int = -1
    wraps: bool = False
    reads: dict[str, Tap] = field(default_factory=dict)
    """The value taken from each of the banks `operand`, `gate` and `base`."""
    blend: bool = False
    mix_shift: int = 0
    report: Report = Report.NONE
    delay: int = 0
    """The result replaces this past step's copy of the value; only clearing uses it."""


@dataclass(frozen=True)
class Lowered:
    """`step` runs for each sample and `head` after the last. `sizes` has every value's size."""

    step: list[Operation]
    head: list[Operation]
    sizes: list[int]


def lower(network: IntegerNetwork) -> Lowered:
    graph = network.graph
    sizes = [group.size for group in graph.groups]
    operations = _fused(network)
    step = [each for each in operations if each.result in graph.every_step]
    head = [each for each in operations if each.result not in graph.every_step]
    if head and head[-1].result == graph.output:
        head[-1] = replace(head[-1], report=Report.OUTPUT)
    else:
        head.append(
            replace(_copy(Tap(graph.output), Tap(graph.output), sizes), report=Report.OUTPUT)
        )
    step, head = _with_input_copies(step, sizes), _with_input_copies(head, sizes)
    return _with_delay_lines(step, head, sizes)


def _copy(source: Tap, meaning: Tap, sizes: list[int]) -> Operation:
    size = sizes[source.group]
    sizes.append(size)
    rows = np.tile(COPY, (size, 1))
    return Operation(len(sizes) - 1, size, rows, meaning, reads={"operand": source})


def _fused(network: IntegerNetwork) -> list[Operation]:
    """An operation for each group. A mix absorbs neurons that nothing else reads."""
    graph = network.graph
    readers = Counter(tap.group for group in graph.groups for tap in taps(group))
    readers[graph.output] += 1
    matrices: dict[int, Matrix] = {}
    operations: dict[int, Operation] = {}
    for number, group in enumerate(graph.groups):
        own, shifts = network.parameters_of(number), network.shifts_of(number)
        if isinstance(group, WeightedSum):
            matrices[number] = Matrix(own, group.sources)
        elif isinstance(group, Neurons):
            operations[number] = Operation(
                number,
                group.size,
                np.column_stack([*own, shifts]),
                Tap(number),
                matrices[group.total.group] if group.total else None,
                int(network.table_numbers[number]),
                network.wraps(number),
                {"operand": group.operand} if group.operand else {},
            )
        elif isinstance(group, Mix):
            choices = [(group.value, group.gate)]
            if group.gate and not group.blend:
                choices.append((group.gate, group.value))
            absorbable = [
                (value, gate)
                for value, gate in choices
                if isinstance(graph.groups[value.group], Neurons)
                and not value.delay
                and readers[value.group] == 1
            ]
            value, gate = max(absorbable, key=lambda pair: pair[0].group, default=choices[0])
            copy = Operation(
                number, group.size, np.tile(COPY, (group.size, 1)), None, reads={"operand": value}
            )
            neurons = operations.pop(value.group) if absorbable else copy
            mixed = {bank: tap for bank, tap in (("gate", gate), ("base", group.base)) if tap}
            operations[number] = replace(
                neurons,
                result=number,
                meaning=Tap(number),
                reads=neurons.reads | mixed,
                blend=group.blend,
                mix_shift=int(shifts[0]),
            )
    return list(operations.values())


def _with_input_copies(operations: list[Operation], sizes: list[int]) -> list[Operation]:
    """Samples reach only the array, so the pipeline gets them through an identity matrix."""
    copies: dict[Tap, Tap] = {}
    rewritten = []
    for operation in operations:
        for tap in operation.reads.values():
            if tap.group == 0 and tap not in copies:
                matrix = Matrix(np.eye(sizes[0], dtype=int), (tap,))
                copy = _copy(tap, tap, sizes)
                rewritten.append(replace(copy, rows=copy.rows * 0, matrix=matrix, reads={}))
                copies[tap] = Tap(copy.result)
        reads = {bank: copies.get(tap, tap) for bank, tap in operation.reads.items()}
        rewritten.append(replace(operation, reads=reads))
    return rewritten


def _with_delay_lines(step: list[Operation], head: list[Operation], sizes: list[int]) -> Lowered:
    """A bank holds one copy of a value: the previous step's until it is overwritten.

    An operation that needs an older one, or comes too late for it, reads a chain of copies that
    shifts along at the start of each step.
    """
    lines: dict[int, list[Operation]] = {}
    written: set[int] = set()

    def available(tap: Tap) -> Tap:
        if tap.delay == 0 or (tap.delay == 1 and tap.group not in written):
            return tap
        line = lines.setdefault(tap.group, [])
        while len(line) < tap.delay:
            source = Tap(line[-1].result if line else tap.group, 1)
            line.append(_copy(source, Tap(tap.group, len(line) + 1), sizes))
        return Tap(line[tap.delay - 1].result)

    rewritten = []
    for operation in step + head:
        reads = {bank: available(tap) for bank, tap in operation.reads.items()}
        rewritten.append(replace(operation, reads=reads))
        written.add(operation.result)
    shifts = [copy for line in lines.values() for copy in reversed(line)]
    return Lowered(shifts + rewritten[: len(step)], rewritten[len(step) :], sizes)
