"""Fitting an activation function with straight segments."""

from collections.abc import Callable

import numpy as np

from potentia.golden import fixed
from potentia.golden.fixed import Arithmetic
from potentia.golden.types import Array

NETS = np.arange(fixed.VALUE_MIN, fixed.VALUE_MAX + 1)


def _sampled(
    function: Callable[[Array], Array], span: float, formats: Arithmetic
) -> tuple[Array, Array]:
    """The function's mean at each position of each segment, and each segment's rise."""
    positions = 2**formats.position_bits
    wanted = function(NETS * span / -fixed.VALUE_MIN)
    wanted = wanted.reshape(2**formats.segment_bits, positions, -1).mean(axis=2)
    return wanted, (wanted[:, -1] - wanted[:, 0]) * positions / (positions - 1)


def steepest_as_peak(function: Callable[[Array], Array], span: float, formats: Arithmetic) -> float:
    """A peak that gives a binary point at which the steepest segment's rise fits its field."""
    rise = np.abs(_sampled(function, span, formats)[1]).max()
    return float(1.02 * rise * 2**fixed.UNIT_POINT / fixed.limit(formats.slope_bits))


def fit_table(
    function: Callable[[Array], Array], span: float, point: int, formats: Arithmetic
) -> Array:
    """`(start, rise)` of each segment of `function` over `-span` to `span`.

    Each segment is its chord, moved to split the error evenly above and below. Segments are
    independent, so a jump at a segment's edge is exact.
    """
    # Fitting can move a value by half a rise, which must not take it past 16 bits.
    most = fixed.VALUE_MAX - fixed.limit(formats.slope_bits)
    wanted, rise = _sampled(
        lambda net: (function(net) * 2.0**point).clip(-most, most), span, formats
    )
    rise = np.rint(rise).astype(int)
    residue = wanted - (np.outer(rise, np.arange(wanted.shape[1])) >> formats.position_bits)
    start = np.rint((residue.max(axis=1) + residue.min(axis=1)) / 2)
    return np.column_stack([start, rise]).astype(np.int16)


def responses(table: Array, formats: Arithmetic) -> Array:
    """The lookup unit's value for every net input from the lowest up."""
    ignored = fixed.VALUE_BITS - formats.segment_bits - formats.position_bits
    segment, position = np.divmod((NETS - fixed.VALUE_MIN) >> ignored, 2**formats.position_bits)
    start, rise = table.astype(int)[segment].T
    return np.asarray(start + (rise * position >> formats.position_bits), np.int16)
