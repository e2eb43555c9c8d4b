"""The activation functions, in exact arithmetic."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from potentia.golden.types import Array

LINEAR = "linear"


@dataclass(frozen=True)
class Activation:
    """A function bounded by 1. Its table covers `-span` to `span`, and wraps if it is periodic."""

    function: Callable[[Array], Array]
    span: float
    periodic: bool = False


ACTIVATIONS = {
    "tanh": Activation(np.tanh, 4.0),
    "logistic": Activation(lambda net: 0.5 + 0.5 * np.tanh(net / 2), 8.0),
    # 1 - logistic: the share that a blend takes from its candidate, given a gate that keeps.
    "release": Activation(lambda net: 0.5 - 0.5 * np.tanh(net / 2), 8.0),
    "sine": Activation(np.sin, math.pi, periodic=True),
    "step": Activation(lambda net: 1.0 * (net >= 0), 1.0),
    "sign": Activation(lambda net: 2.0 * (net >= 0) - 1, 1.0),
}
FUNCTIONS = (LINEAR, *ACTIVATIONS)
