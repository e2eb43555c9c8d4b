"""A graph flattened into the record arrays that the compiled loops walk."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from potentia.golden.activations import CURVE_POINTS, FUNCTIONS, Curve
from potentia.golden.graph import Graph, Mix, Neurons, Tap, WeightedSum
from potentia.golden.types import Array

SUM, NEURONS, MIX, BLEND, OUTER = range(5)

# `tap` indexes a group's first tap: the sources of a sum, (total, operand) of neurons, or
# (value, gate, base) of a mix. An absent tap has size 0.
_FIELDS = "number kind function every_step start size parameters columns tap taps"
_GROUP = np.dtype([(name, np.int64) for name in _FIELDS.split()])
_TAP = np.dtype([(name, np.int64) for name in ("start", "size", "delay")])


class Plan(NamedTuple):
    groups: Array
    taps: Array
    curves: Array
    """Span, periodicity and values of the functions that are numbered after the built-in ones."""


@lru_cache(maxsize=64)
def plan(graph: Graph, sweep: int) -> Plan:
    """The groups that one sweep computes."""
    groups: list[tuple[int, ...]] = []
    taps: list[tuple[int, int, int]] = []
    curves: list[tuple[float, ...]] = []
    for number, group in enumerate(graph.groups):
        function = 0
        read: tuple[Tap | None, ...]
        if graph.sweep_of(number) != sweep:
            continue
        if isinstance(group, WeightedSum):
            kind, read = SUM, group.sources
        elif isinstance(group, Neurons):
            kind, read = NEURONS, (group.total, group.operand)
            if isinstance(curve := group.function, Curve):
                function = len(FUNCTIONS) + len(curves)
                curves.append((curve.span, curve.periodic, *curve.values))
            else:
                function = FUNCTIONS.index(curve)
        elif isinstance(group, Mix):
            kind = OUTER if group.outer else BLEND if group.blend else MIX
            read = (group.value, group.gate, group.base)
        else:
            continue
        first, stop = graph.parameter_offsets[number : number + 2]
        values = (graph.value_offsets[number], group.size)
        parameters = (first, (stop - first) // group.size)
        every_step = number in graph.every_step
        groups.append(
            (number, kind, function, every_step, *values, *parameters, len(taps), len(read))
        )
        taps += [
            (graph.value_offsets[tap.group], graph.size(tap), tap.delay) if tap else (0, 0, 0)
            for tap in read
        ]
    return Plan(
        np.array(groups, _GROUP), np.array(taps, _TAP), np.reshape(curves, (-1, 2 + CURVE_POINTS))
    )
