"""Rounding and saturation, as combinational expressions."""

from amaranth.hdl import Cat, Mux, Value

from potentia.golden import fixed
from potentia.golden.fixed import Arithmetic


def extreme(negative: Value, bits: int = fixed.VALUE_BITS) -> Value:
    """The lowest value of that width if `negative`, and else the highest."""
    return Cat((~negative).replicate(bits - 1), negative).as_signed()


def saturated(value: Value, bits: int = fixed.VALUE_BITS) -> Value:
    excess = value[bits - 1 :]
    return Mux(excess.all() | ~excess.any(), value[:bits].as_signed(), extreme(value[-1], bits))


def source_code(value: Value, formats: Arithmetic) -> Value:
    """The rounded, symmetrically saturated 8-bit copy of a value; at 16 bits, the value."""
    if not formats.source_shift:
        return value
    most = fixed.limit(formats.bits)
    halves = value[formats.source_shift - 1 :]
    rounded = (halves[1:] + halves[0])[: formats.bits].as_signed()
    # Both limits show in the bits themselves, so the test does not wait for the adder.
    negative, headroom, rest = halves[-1], halves[-2], halves[:-2]
    beyond = Mux(negative, ~headroom | ~rest.any(), headroom | rest.all())
    return Mux(beyond, Mux(negative, -most, most), rounded)
