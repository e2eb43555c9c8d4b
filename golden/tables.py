"""Fitting an activation function with straight segments."""

from collections.abc import Callable

import numpy as np

from potentia.golden import fixed
from potentia.golden.types import Array


def fit_table(function: Callable[[Array], Array], span: float, point: int) -> Array:
    """`(start, rise)` of each segment of `function` over `-span` to `span`.

    Each segment is its chord, moved to split the error evenly above and below. Segments are
    independent, so a jump at a segment's edge is exact.
    """
    positions = np.arange(2**fixed.POSITION_BITS)
    codes = np.arange(fixed.VALUE_MIN, fixed.VALUE_MAX + 1)
    wanted = function(codes * span / -fixed.VALUE_MIN) * 2.0**point
    wanted = wanted.reshape(fixed.SEGMENTS, len(positions), -1).mean(axis=2)
    rise = np.rint((wanted[:, -1] - wanted[:, 0]) * len(positions) / positions[-1])
    rise = rise.clip(-fixed.SLOPE_LIMIT, fixed.SLOPE_LIMIT).astype(int)
    residue = wanted - (np.outer(rise, positions) >> fixed.POSITION_BITS)
    start = np.rint((residue.max(axis=1) + residue.min(axis=1)) / 2)
    return np.column_stack([start, rise]).astype(np.int16)
