"""The integer network: what the chip computes, on any board and with any number of lanes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from potentia.golden import fixed
from potentia.golden.activations import ACTIVATIONS, LINEAR
from potentia.golden.errors import InputError
from potentia.golden.graph import Graph, Mix, Neurons, WeightedSum
from potentia.golden.plan import plan
from potentia.golden.types import Array


def sum_bound(weights: Array | None, bias: Array, gain: Array) -> Array:
    """The largest magnitude that each row's sum can reach, whatever the inputs."""
    bound = np.abs(bias) * 2**fixed.BIAS_SHIFT
    bound = bound + np.abs(gain) * (-fixed.VALUE_MIN >> fixed.SOURCE_SHIFT)
    if weights is not None:
        bound = bound + np.abs(weights).sum(axis=1) * 2 ** (fixed.SOURCE_BITS - 1)
    return np.asarray(bound)


def decide(outputs: Array) -> Array:
    """Each row's winner and its margin over the runner-up. Ties go to the lowest class."""
    floor = np.full((len(outputs), 1), fixed.VALUE_MIN)
    ranked = np.sort(np.hstack([floor, outputs]), axis=1)
    return np.column_stack([outputs.argmax(axis=1), ranked[:, -1] - ranked[:, -2]])


@dataclass(frozen=True, eq=False)
class IntegerNetwork:
    """A graph with integer parameters. Construction proves that nothing in it can overflow."""

    graph: Graph
    parameters: Array
    """Weights, biases and gains, in the graph's order."""
    shifts: Array
    """The right shift of each value of a group of neurons or a mix."""
    points: Array
    """The binary point of each group."""
    tables: Array
    """`[table, segment] = (start, rise)`."""
    table_numbers: Array
    """The table of each group, or -1."""

    def __post_init__(self) -> None:
        graph = self.graph
        shapes = {
            "parameters": (graph.parameter_count,),
            "shifts": (graph.value_offsets[-1],),
            "points": (len(graph.groups),),
            "tables": (*self.tables.shape[:1], fixed.SEGMENTS, 2),
            "table_numbers": (len(graph.groups),),
        }
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape or getattr(self, name).dtype != np.int16:
                raise InputError(f"the integer {name} do not match the network")
        start, rise = self.tables.astype(int).T
        _within("a table's slope", rise, fixed.SLOPE_LIMIT)
        _within("a table's value", start + rise, fixed.VALUE_MAX)
        _within("a binary point", self.points, fixed.UNIT_POINT)
        for number in range(len(graph.groups)):
            self._check(number)

    def _check(self, number: int) -> None:
        group, own = self.graph.groups[number], self.parameters_of(number)
        shifts = self.shifts_of(number)
        looks_up = isinstance(group, Neurons) and group.function != LINEAR
        if self.table_numbers[number] not in (range(len(self.tables)) if looks_up else [-1]):
            raise InputError(f"group {number} names the wrong table")
        shift_bits = fixed.MIX_SHIFT_BITS if isinstance(group, Mix) else fixed.NET_SHIFT_BITS
        if (shifts >> shift_bits).any() or (isinstance(group, Mix) and np.ptp(shifts)):
            raise InputError(f"group {number} has an impossible shift")
        if isinstance(group, WeightedSum):
            _within(f"a weight of group {number}", own, fixed.WEIGHT_LIMIT)
        elif isinstance(group, Neurons):
            weights = self.parameters_of(group.total.group) if group.total else None
            _within(f"a gain of group {number}", own[1], fixed.GAIN_LIMIT if group.operand else 0)
            _within(f"a sum of group {number}", sum_bound(weights, *own), fixed.SUM_LIMIT)

    def parameters_of(self, number: int) -> Array:
        return self.graph.parameters_of(number, self.parameters).astype(int)

    def shifts_of(self, number: int) -> Array:
        return self.graph.values_of(number, self.shifts)

    def wraps(self, number: int) -> bool:
        """Whether a group's net input is a phase, which wraps instead of saturating."""
        group = self.graph.groups[number]
        activation = ACTIVATIONS.get(group.function) if isinstance(group, Neurons) else None
        return bool(activation and activation.periodic)

    def outputs(self, sequences: Sequence[Array]) -> Array:
        """The output codes for each sequence of 8-bit samples."""
        slots = self.graph.history + 1
        outputs = np.empty((len(sequences), self.graph.outputs), int)
        for index, samples in enumerate(sequences):
            final = self._run(samples, slots)[(len(samples) - 1) % slots]
            outputs[index] = self.graph.values_of(self.graph.output, final)
        return outputs

    def results(self, sequences: Sequence[Array]) -> Array:
        """What the chip reports for each sequence: the outputs, the winner and its margin."""
        outputs = self.outputs(sequences)
        return np.hstack([outputs, decide(outputs)])

    def trace(self, samples: Array) -> Array:
        """Every value at every step. Groups that only the output needs fill just the last."""
        return self._run(samples, len(samples) + self.graph.history)[: len(samples)]

    def _run(self, samples: Array, slots: int) -> Array:
        # Numba takes a while to import, and describing a model does not need it.
        from potentia.golden import integer_rules

        if samples.dtype != np.int8 or samples.shape[1:] != (self.graph.inputs,):
            raise InputError(f"the network takes 8-bit samples of {self.graph.inputs} channels")
        ring = np.zeros((slots, self.graph.value_offsets[-1]), np.int32)
        integer_rules.run(*self._rules, np.ascontiguousarray(samples), ring)
        return ring

    @cached_property
    def _rules(self) -> Any:
        numbers = range(len(self.graph.groups))
        by_column = [
            self.parameters_of(number).ravel("F" if isinstance(group, WeightedSum) else "C")
            for number, group in enumerate(self.graph.groups)
        ]
        arrays = (np.concatenate(by_column), self.shifts, self.tables, self.table_numbers)
        wraps = np.array([self.wraps(number) for number in numbers])
        return (*plan(self.graph), *(array.astype(np.int32) for array in arrays), wraps)


def _within(what: str, values: Array, limit: int) -> None:
    if np.abs(values.astype(int)).max(initial=0) > limit:
        raise InputError(f"{what} exceeds {limit}")
