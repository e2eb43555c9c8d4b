"""The number formats that the integer model and the gateware share."""

import zlib

VALUE_BITS = 16
VALUE_MAX = 2 ** (VALUE_BITS - 1) - 1
VALUE_MIN = -VALUE_MAX - 1
UNIT_POINT = 14
"""The binary point of a value that stays within 1. One bit above it is headroom."""
INPUT_POINT = 12
"""Standardised inputs reach 4."""

SOURCE_BITS = 8
SOURCE_LIMIT = 2 ** (SOURCE_BITS - 1) - 1
SOURCE_SHIFT = UNIT_POINT - (SOURCE_BITS - 1)
"""Weighted sums read each value without this many low bits."""

WEIGHT_BITS = 8
WEIGHT_LIMIT = 2 ** (WEIGHT_BITS - 1) - 1
SUM_BITS = 24
SUM_LIMIT = 2 ** (SUM_BITS - 1) - 1

BIAS_BITS = 16
BIAS_LIMIT = 2 ** (BIAS_BITS - 1) - 1
BIAS_SHIFT = 2
"""A bias counts in fours of its row's unit."""
GAIN_BITS = 12
GAIN_LIMIT = 2 ** (GAIN_BITS - 1) - 1

NET_SHIFT_BITS = 4
NET_LIFT = 7
"""A net input is shifted left by this, then right by its row's shift."""
MIX_SHIFT_BITS = 3
"""A mix shifts its product right by `UNIT_POINT` and by its own shift."""

SEGMENT_BITS = 6
SEGMENTS = 2**SEGMENT_BITS
POSITION_BITS = 6
"""The bits below a segment's number that place a net input inside it."""
IGNORED_BITS = VALUE_BITS - SEGMENT_BITS - POSITION_BITS
SLOPE_BITS = 13
SLOPE_LIMIT = 2 ** (SLOPE_BITS - 1) - 1

NOISE_TAPS = (32, 30, 26, 25)
"""Each new bit of noise is the exclusive or of those this far back. The period is 2**32 - 1."""
NOISE_START = 0x9E37 << 16


def noise_seed(seed: int) -> int:
    """The low half of the generator's first state. Hashing keeps neighbouring seeds unalike."""
    return zlib.crc32(str(seed).encode()) % 2**16
