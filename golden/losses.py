"""Losses, as their derivatives by `outputs[step, output, sequence]`. NaN masks a target."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from potentia.golden.errors import InputError
from potentia.golden.types import Array

Loss = Callable[[Array, Array], Array]


def squared_error(outputs: Array, targets: Array) -> Array:
    """Half the sum of squared differences."""
    return np.where(np.isnan(targets), 0, outputs - targets)


def cross_entropy(outputs: Array, targets: Array) -> Array:
    """Softmax cross-entropy among the outputs that have a target at each step."""
    absent = np.isnan(targets)
    logits, wanted = np.where(absent, -1e30, outputs), np.where(absent, 0, targets)
    shares = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares *= wanted.sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
    return np.asarray(shares - wanted)


LOSSES: dict[str, Loss] = {"squared": squared_error, "cross-entropy": cross_entropy}


def gaussian_targets(events: ArrayLike, width: float) -> Array:
    """Spread each event in `events[step, output]` into a bell of its height, `width` steps wide.

    Where bells overlap, the higher one counts. A NaN stays masked.
    """
    marks = np.asarray(events, float)
    if not marks.ndim or (marks < 0).any() or not 0 < width < np.inf:
        raise InputError("Gaussian targets need steps of events from 0 up, and a positive width")
    targets, reach = np.where(np.isnan(marks), np.nan, 0), int(8 * width)
    for step, *output in np.argwhere(marks > 0):
        near = np.arange(max(step - reach, 0), min(step + reach + 1, len(marks)))
        bell = marks[step, *output] * np.exp(-0.5 * ((near - step) / width) ** 2)
        targets[near, *output] = np.maximum(targets[near, *output], bell)
    return targets
