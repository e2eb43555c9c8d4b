"""The forward rule and the derivative of each primitive, compiled by Numba.

A tape holds every value as `[slot, value, sequence]`, and step `t` lives in slot `t` modulo the
tape's length. Sequences are innermost, so each rule is a loop over contiguous memory. All of it
stays in one file, because Numba renews its cache only when the caller's own file changes.
"""

from typing import Any

import numpy as np
from numba import njit

from potentia.golden.activations import FUNCTIONS
from potentia.golden.fixed import limit
from potentia.golden.plan import BLEND, NEURONS, OUTER, SUM
from potentia.golden.types import Array

TANH, LOGISTIC, RELEASE, SINE = map(FUNCTIONS.index, ("tanh", "logistic", "release", "sine"))
STEP, SIGN = map(FUNCTIONS.index, ("step", "sign"))
FIRST_CURVE = len(FUNCTIONS)
SOURCE_LIMIT = limit(8)

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


@_compiled
def _rows(tape: Array, step: int, start: int, size: int) -> Array:
    return tape[step % len(tape), start : start + size]


@_compiled
def _tapped(tape: Array, step: int, tap: Any) -> Array:
    return _rows(tape, step - tap.delay, tap.start, tap.size)


@_compiled
def _flat(tape: Array, step: int, tap: Any) -> Array:
    return _tapped(tape, step, tap).reshape(-1)


@_compiled
def _squash(values: Array, scale: float, height: float, offset: float) -> None:
    """`offset + height * tanh(scale * value)` in place, within 1e-8.

    The library's tanh does not vectorise. This is Lambert's continued fraction at half the
    argument, followed by the double-angle formula.
    """
    real = values.dtype.type
    for index in range(len(values)):
        half = min(max(values[index] * real(scale / 2), real(-5)), real(5))
        square = half * half
        odd = half * (real(135135) + square * (real(17325) + square * (real(378) + square)))
        even = real(135135) + square * (real(62370) + square * (real(3150) + square * real(28)))
        values[index] = real(offset) + real(2 * height) * odd * even / (odd * odd + even * even)


@_compiled
def _gather(tape: Array, step: int, taps: Array, grid: Array, gathered: Array) -> None:
    """Stack a sum's sources, rounded to the chip's 8 bits wherever `grid` gives a spacing."""
    stacked = gathered.reshape(-1)
    most = tape.dtype.type(SOURCE_LIMIT)
    for tap in taps:
        source, spacing = _flat(tape, step, tap), grid[tap.start]
        if spacing:
            for index in range(len(source)):
                stacked[index] = min(max(np.rint(source[index] / spacing), -most), most) * spacing
        else:
            for index in range(len(source)):
                stacked[index] = source[index]
        stacked = stacked[len(source) :]


@_compiled
def _matrix(parameters: Array, group: Any) -> Array:
    stop = group.parameters + group.size * group.columns
    return parameters[group.parameters : stop].reshape(group.size, group.columns)


@_compiled
def _accumulate(target: Array, change: Array) -> None:
    for index in range(len(change)):
        target[index] += change[index]


@_compiled
def _net(tape: Array, step: int, group: Any, taps: Array, parameters: Array, net: Array) -> None:
    total, operand = taps[0], taps[1]
    operands = _tapped(tape, step, operand)
    for row in range(group.size):
        bias = parameters[group.parameters + row]
        if operand.size:
            gain = parameters[group.parameters + group.size + row]
            for lane in range(net.shape[1]):
                net[row, lane] = bias + gain * operands[row, lane]
        else:
            for lane in range(net.shape[1]):
                net[row, lane] = bias
    _accumulate(net.reshape(-1), _flat(tape, step, total))


@_compiled
def _on_curve(curve: Array, net: float) -> tuple[float, float]:
    """The value and the slope of a user's function."""
    span, periodic, values = curve[0], curve[1], curve[2:]
    place, pieces = (net + span) / (2 * span), len(values) - 1
    if periodic:
        place %= 1
    if not 0 <= place < 1:
        return values[0 if place < 0 else pieces], 0.0
    piece = int(place * pieces)
    rise = values[piece + 1] - values[piece]
    return values[piece] + rise * (place * pieces - piece), rise * pieces / (2 * span)


@_compiled
def _activate(function: int, curves: Array, values: Array) -> None:
    if function >= FIRST_CURVE:
        for index in range(len(values)):
            values[index] = _on_curve(curves[function - FIRST_CURVE], values[index])[0]
    elif function == TANH:
        _squash(values, 1.0, 1.0, 0.0)
    elif function == SINE:
        for index in range(len(values)):
            values[index] = np.sin(values[index])
    elif function in (LOGISTIC, RELEASE):
        _squash(values, 0.5, 0.5 if function == LOGISTIC else -0.5, 0.5)
    elif function in (STEP, SIGN):
        for index in range(len(values)):
            values[index] = 1 if values[index] >= 0 else -int(function == SIGN)


@_compiled
def _through_activation(function: int, curves: Array, known: Array, errors: Array) -> None:
    """Multiply errors by the slope. `known` is the net of a sine or a curve, else the result."""
    one = known.dtype.type(1)
    if function >= FIRST_CURVE:
        for index in range(len(errors)):
            errors[index] *= _on_curve(curves[function - FIRST_CURVE], known[index])[1]
    elif function == TANH:
        for index in range(len(errors)):
            errors[index] *= one - known[index] * known[index]
    elif function == SINE:
        for index in range(len(errors)):
            errors[index] *= np.cos(known[index])
    elif function in (LOGISTIC, RELEASE):
        sign = one if function == LOGISTIC else -one
        for index in range(len(errors)):
            errors[index] *= sign * known[index] * (one - known[index])
    elif function in (STEP, SIGN):
        errors.fill(0)


@_compiled
def _through_net(
    tape: Array, errors: Array, step: int, group: Any, taps: Array, parameters: Array, slope: Array
) -> None:
    total, operand = taps[0], taps[1]
    error = _rows(errors, step, group.start, group.size)
    if total.size:
        _accumulate(_flat(errors, step, total), error.reshape(-1))
    operands = _tapped(tape, step, operand)
    operand_errors = _tapped(errors, step, operand)
    for row in range(group.size):
        bias_slope = gain_slope = tape.dtype.type(0)
        for lane in range(error.shape[1]):
            bias_slope += error[row, lane]
        slope[group.parameters + row] += bias_slope
        if operand.size:
            gain = parameters[group.parameters + group.size + row]
            for lane in range(error.shape[1]):
                gain_slope += error[row, lane] * operands[row, lane]
                operand_errors[row, lane] += gain * error[row, lane]
            slope[group.parameters + group.size + row] += gain_slope


@_compiled
def _mix(tape: Array, step: int, blend: bool, taps: Array, result: Array) -> None:
    value, gate = _flat(tape, step, taps[0]), _flat(tape, step, taps[1])
    base = _flat(tape, step, taps[2])
    if blend:
        for index in range(len(result)):
            result[index] = gate[index] * (value[index] - base[index])
    elif len(gate):
        for index in range(len(result)):
            result[index] = gate[index] * value[index]
    else:
        for index in range(len(result)):
            result[index] = value[index]
    _accumulate(result, base)


@_compiled
def _through_mix(
    tape: Array, errors: Array, step: int, blend: bool, taps: Array, error: Array
) -> None:
    value, value_error = _flat(tape, step, taps[0]), _flat(errors, step, taps[0])
    gate, gate_error = _flat(tape, step, taps[1]), _flat(errors, step, taps[1])
    base, base_error = _flat(tape, step, taps[2]), _flat(errors, step, taps[2])
    if len(base):
        _accumulate(base_error, error)
    if not len(gate):
        _accumulate(value_error, error)
    for index in range(len(gate)):
        value_error[index] += error[index] * gate[index]
        gate_error[index] += error[index] * value[index]
    if blend:
        for index in range(len(gate)):
            base_error[index] -= error[index] * gate[index]
            gate_error[index] -= error[index] * base[index]


@_compiled
def _outer(tape: Array, step: int, taps: Array, result: Array) -> None:
    values, gates = _tapped(tape, step, taps[0]), _tapped(tape, step, taps[1])
    for row in range(len(result)):
        value, gate = values[row % len(values)], gates[row // len(values)]
        for lane in range(len(value)):
            result[row, lane] = gate[lane] * value[lane]


@_compiled
def _through_outer(tape: Array, errors: Array, step: int, taps: Array, error: Array) -> None:
    values, value_errors = _tapped(tape, step, taps[0]), _tapped(errors, step, taps[0])
    gates, gate_errors = _tapped(tape, step, taps[1]), _tapped(errors, step, taps[1])
    for row in range(len(error)):
        gate, value = divmod(row, len(values))
        for lane in range(error.shape[1]):
            value_errors[value, lane] += error[row, lane] * gates[gate, lane]
        for lane in range(error.shape[1]):
            gate_errors[gate, lane] += error[row, lane] * values[value, lane]


@_compiled
def _scratch(groups: Array, tape: Array) -> Array:
    rows = 0
    for group in groups:
        rows = max(rows, group.columns, group.size)
    return np.empty((rows, tape.shape[2]), tape.dtype)


@_compiled
def forward(
    groups: Array,
    all_taps: Array,
    curves: Array,
    parameters: Array,
    grid: Array,
    tape: Array,
    first: int,
    wanted: Array,
) -> None:
    """Compute one step for each entry of `wanted`, which says whether its output is needed."""
    scratch = _scratch(groups, tape)
    for step in range(first, first + len(wanted)):
        for group in groups:
            if not (group.every_step or wanted[step - first]):
                continue
            taps = all_taps[group.tap : group.tap + group.taps]
            result = _rows(tape, step, group.start, group.size)
            if group.kind == SUM:
                _gather(tape, step, taps, grid, scratch)
                np.dot(_matrix(parameters, group), scratch[: group.columns], result)
            elif group.kind == NEURONS:
                _net(tape, step, group, taps, parameters, result)
                _activate(group.function, curves, result.reshape(-1))
            elif group.kind == OUTER:
                _outer(tape, step, taps, result)
            else:
                _mix(tape, step, group.kind == BLEND, taps, result.reshape(-1))


@_compiled
def backward(
    groups: Array,
    all_taps: Array,
    curves: Array,
    parameters: Array,
    grid: Array,
    tape: Array,
    first: int,
    wanted: Array,
    errors: Array,
) -> Array:
    """Carry `errors`, a ring like the tape, back through those steps. Returns the gradient.

    Afterwards a group of neurons holds the error of its net input.
    """
    slope, step_slope = np.zeros_like(parameters), np.empty_like(parameters)
    scratch = _scratch(groups, tape)
    for step in range(first + len(wanted) - 1, first - 1, -1):
        for group in groups[::-1]:
            if not (group.every_step or wanted[step - first]):
                continue
            taps = all_taps[group.tap : group.tap + group.taps]
            error = _rows(errors, step, group.start, group.size)
            if group.kind == SUM:
                sources, change = scratch[: group.columns], _matrix(step_slope, group)
                _gather(tape, step, taps, grid, sources)
                np.dot(error, sources.T, change)
                _accumulate(slope[group.parameters :], change.reshape(-1))
                np.dot(_matrix(parameters, group).T, error, sources)
                for tap in taps:
                    _accumulate(_flat(errors, step, tap), sources[: tap.size].reshape(-1))
                    sources = sources[tap.size :]
            elif group.kind == NEURONS:
                known = _rows(tape, step, group.start, group.size)
                if group.function == SINE or group.function >= FIRST_CURVE:
                    known = scratch[: group.size]
                    _net(tape, step, group, taps, parameters, known)
                _through_activation(group.function, curves, known.reshape(-1), error.reshape(-1))
                _through_net(tape, errors, step, group, taps, parameters, slope)
            elif group.kind == OUTER:
                _through_outer(tape, errors, step, taps, error)
            else:
                _through_mix(tape, errors, step, group.kind == BLEND, taps, error.reshape(-1))
    return slope
