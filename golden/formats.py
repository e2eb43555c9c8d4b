"""Choosing each group's binary point, and the range of each table."""

import math

import numpy as np

from potentia.golden import fixed
from potentia.golden.activations import Curve, Function, activation_of
from potentia.golden.errors import InputError
from potentia.golden.graph import Graph, Mix, Neurons, Noise, WeightedSum
from potentia.golden.types import Array

LOWEST_POINT = -fixed.UNIT_POINT


def binary_points(graph: Graph, peaks: Array) -> Array:
    """The finest points that hold each group's peak and that every mix can work with."""
    # A value that rounding took just past 1 should not cost its group a bit.
    headroom = np.ceil(np.log2(np.maximum(peaks / 1.01, 1))).astype(int)
    points: Array = fixed.UNIT_POINT - headroom
    points[0] = fixed.INPUT_POINT
    for number, group in enumerate(graph.groups):
        if isinstance(group, WeightedSum):
            points[number] = 0
    supplied = [0, *graph.numbers(Noise)]
    mixes = [(number, group) for number, group in enumerate(graph.groups) if isinstance(group, Mix)]
    while True:
        before = points.copy()
        for number, mix in mixes:
            _reconcile(points, number, mix)
        if points.min() < LOWEST_POINT or (points != before)[supplied].any():
            raise InputError(f"group {points.argmin()} grows beyond what 16 bits can hold")
        if (points == before).all():
            return points


def mix_shift(points: Array, number: int, mix: Mix) -> int:
    gate_point = points[mix.gate.group] if mix.gate else fixed.UNIT_POINT
    return int(gate_point + points[mix.value.group] - points[number] - fixed.UNIT_POINT)


def _reconcile(points: Array, number: int, mix: Mix) -> None:
    if mix.blend and mix.gate and points[mix.gate.group] != fixed.UNIT_POINT:
        raise InputError(f"the share of the blend in group {number} must stay within 1")
    shift = mix_shift(points, number, mix)
    points[number] += min(shift, 0)
    points[mix.value.group] -= max(shift - (2**fixed.MIX_SHIFT_BITS - 1), 0)
    added = [tap.group for tap in (mix.base, mix.value if mix.blend else None) if tap]
    points[[number, *added]] = points[[number, *added]].min()


def net_unit(number: int, readers: list[Neurons]) -> float:
    """What the net inputs of neurons that share one sum count in: 1, or half a period.

    A phase must wrap at a power of two, and readers of one sum differ only by a shift.
    """
    activations = [activation_of(reader.function) for reader in readers]
    spans = {activation.span for activation in activations if activation and activation.periodic}
    if len(spans) + (None in activations) > 1 and spans:
        raise InputError(
            f"periodic neurons cannot share the weighted sum of group {number} with linear ones, "
            "or with another period"
        )
    return spans.pop() if spans else 1.0


def span_exponent(function: Function, unit: float) -> int:
    """A table covers `unit * 2**exponent` either side of zero: all of a curve, or about enough."""
    activation = activation_of(function)
    exponent = math.log2(activation.span / unit) if activation else 0
    return math.ceil(exponent) if isinstance(function, Curve) else round(exponent)
