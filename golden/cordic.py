"""The CORDIC activation unit, bit for bit.

A net input's top four bits choose one of sixteen start vectors, and rotations turn it through the
rest: circular ones for sine, hyperbolic ones for tanh. Linear steps then divide y by x, or by one
for a sine. The logistic function is tanh, halved twice and raised by a half.
"""

import enum
import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from potentia.golden import fixed
from potentia.golden.activations import Function
from potentia.golden.errors import InputError
from potentia.golden.types import Array

COARSE_BITS = 4
FINE_BITS = fixed.VALUE_BITS - COARSE_BITS
SHIFT_BITS = 3


class Geometry(enum.IntEnum):
    """What the highest net input stands for: tanh of 4, tanh of pi, or sine of pi."""

    TANH = 0
    TANH_OF_PHASE = 1
    SINE = 2


class Finish(enum.IntEnum):
    """What is made of the quotient."""

    QUOTIENT = 0
    LOGISTIC = 1
    RELEASE = 2
    STEP = 4
    SIGN = 5


@dataclass(frozen=True)
class Step:
    shift: int
    divides: bool
    angles: tuple[int, ...]
    """What z changes by, in each geometry."""


@dataclass(frozen=True)
class Design:
    """x, y and the quotient have `point` fractional bits; angles, `angle_shift` more than nets."""

    point: int
    angle_shift: int
    starts: tuple[tuple[tuple[int, int], ...], ...]
    """`[geometry][coarse bits] = (x, y)`."""
    steps: tuple[Step, ...]


@cache
def design(bits: int) -> Design:
    last, point, angle_shift = {8: (10, 13, 0), 16: (16, 19, 5)}[bits]
    # Hyperbolic rotations converge only if the 4th and the 13th are made twice.
    shifts = sorted([*range(3, last + 1), *(shift for shift in (4, 13) if shift < last)])
    spans, starts, angles = (4, math.pi, math.pi), [], []
    for geometry, span in zip(Geometry, spans, strict=True):
        middles = [
            span * (2 * coarse + 1 - 2**COARSE_BITS) / 2**COARSE_BITS
            for coarse in range(2**COARSE_BITS)
        ]
        gain = math.prod(math.hypot(1, 2**-shift) for shift in shifts)
        circular = geometry == Geometry.SINE
        vectors = [
            (math.cos(at) / gain, math.sin(at) / gain) if circular else (1, math.tanh(at))
            for at in middles
        ]
        starts.append(tuple((round(x * 2**point), round(y * 2**point)) for x, y in vectors))
        radian = -fixed.VALUE_MIN * 2**angle_shift / span
        angles.append(
            [round((math.atan if circular else math.atanh)(2**-shift) * radian) for shift in shifts]
        )
    steps = [
        Step(shift, False, each)
        for shift, each in zip(shifts, zip(*angles, strict=True), strict=True)
    ]
    steps += [
        Step(shift, True, (1 << point - shift,) * len(Geometry)) for shift in range(1, last + 1)
    ]
    return Design(point, angle_shift, tuple(starts), tuple(steps))


def describe(function: Function, unit: float, point: int) -> Array:
    """The one entry of a CORDIC "table": the geometry and finish, and the shift to `point`."""
    finishes = {"tanh": Finish.QUOTIENT, "sine": Finish.QUOTIENT}
    finishes |= {finish.name.lower(): finish for finish in Finish if finish}
    if not isinstance(function, str) or unit not in (1, math.pi):
        raise InputError("a function of your own is a table, which the CORDIC unit lacks; use lut")
    if fixed.UNIT_POINT - point >= 2**SHIFT_BITS:
        raise InputError("a sum with an activation grows too large for the CORDIC unit; use lut")
    geometry = Geometry.SINE if function == "sine" else Geometry(unit != 1)
    return np.array([[geometry | finishes[function] << 2, fixed.UNIT_POINT - point]], np.int16)


@cache
def responses(bits: int, kind: int, shift: int) -> Array:
    """The unit's value for every net input from the lowest up."""
    if kind & 3 not in list(Geometry) or kind >> 2 not in list(Finish) or shift >> SHIFT_BITS:
        raise InputError("a CORDIC function is unknown")
    plan, geometry, finish = design(bits), Geometry(kind & 3), Finish(kind >> 2)
    coarse, fine = np.divmod(np.arange(2**fixed.VALUE_BITS), 2**FINE_BITS)
    x, y = np.array(plan.starts[geometry])[coarse].T
    z, dividing, one = (fine - 2 ** (FINE_BITS - 1)) << plan.angle_shift, False, 1 << plan.point
    for step in plan.steps:
        if step.divides and not dividing:
            x, z, dividing = np.full_like(x, one) if geometry == Geometry.SINE else x, 0 * z, True
        turn = np.where(y < 0 if dividing else z >= 0, 1, -1)
        sideways = 0 if dividing else -1 if geometry == Geometry.SINE else 1
        x, y = x + sideways * turn * (y >> step.shift), y + turn * (x >> step.shift)
        z = z - turn * step.angles[geometry]
    positive = coarse >= 2 ** (COARSE_BITS - 1)
    doubled = {
        Finish.QUOTIENT: 2 * z,
        Finish.LOGISTIC: one + z,
        Finish.RELEASE: one - z,
        Finish.STEP: 2 * one * positive,
        Finish.SIGN: 2 * one * (2 * positive - 1),
    }[finish]
    halves = (doubled << fixed.UNIT_POINT >> plan.point) >> shift
    return np.asarray((halves + 1) >> 1, np.int16)
