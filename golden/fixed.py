"""The number formats that the integer model and the gateware share."""

import zlib
from typing import NamedTuple

from potentia.golden.errors import InputError

VALUE_BITS = 16
VALUE_MAX = (1 << VALUE_BITS - 1) - 1
VALUE_MIN = -VALUE_MAX - 1
UNIT_POINT = 14
"""The binary point of a value that stays within 1. One bit above it is headroom."""
INPUT_POINT = 12
"""Standardised inputs reach 4."""
MIX_SHIFT_BITS = 3
"""A mix shifts its product right by `UNIT_POINT` and by its own shift."""
UNITS = ("lut", "cordic")

NOISE_TAPS = (32, 30, 26, 25)
"""Each new bit of noise is the exclusive or of those this far back."""
NOISE_START = 0x9E37 << 16


def noise_seed(seed: int) -> int:
    """The low half of the generator's first state. Hashing keeps neighbouring seeds unalike."""
    return zlib.crc32(str(seed).encode()) % 2**16


def limit(bits: int) -> int:
    """The largest magnitude of a signed field."""
    return (1 << bits - 1) - 1


class Arithmetic(NamedTuple):
    """What depends on the word width and the activation unit. Make one with `arithmetic`."""

    bits: int
    """Of a weight, and of a source: the copy of a value that weighted sums read."""
    source_shift: int
    """The low bits that a source lacks. A net input is first shifted left by as many."""
    sum_bits: int
    bias_bits: int
    bias_shift: int
    """A bias counts in units this many bits above its row's."""
    gain_bits: int
    net_shift_bits: int
    segment_bits: int
    position_bits: int
    """The bits below a segment's number that place a net input inside it."""
    slope_bits: int
    cordic: int = 0

    @property
    def unit(self) -> str:
        return UNITS[self.cordic]

    @property
    def segments(self) -> int:
        """The entries of a table. For CORDIC, a single one names the function."""
        return 1 if self.cordic else 1 << self.segment_bits

    def __str__(self) -> str:
        return f"--bits {self.bits} --unit {self.unit}"


_WIDTHS = {
    8: Arithmetic(8, 7, 24, 16, 2, 12, 4, 6, 6, 13),
    16: Arithmetic(16, 0, 40, 19, 13, 16, 5, 8, 8, 12),
}


def arithmetic(bits: int = 8, unit: str = "lut") -> Arithmetic:
    if bits not in _WIDTHS or unit not in UNITS:
        raise InputError(
            f"the width is 8 or 16 bits and the unit lut or cordic, not {bits} and {unit}"
        )
    return _WIDTHS[bits]._replace(cordic=UNITS.index(unit))


DEFAULT = arithmetic()
