"""The activation functions, in exact arithmetic."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from potentia.golden.errors import InputError
from potentia.golden.types import Array

LINEAR = "linear"
CURVE_POINTS = 2049


@dataclass(frozen=True)
class Activation:
    """A function bounded by 1. Its table covers `-span` to `span`, and wraps if it is periodic."""

    function: Callable[[Array], Array]
    span: float
    periodic: bool = False


@dataclass(frozen=True)
class Curve:
    """A user's function, as straight pieces from `-span` to `span`, so that a file can hold it.

    Outside that range it repeats if it is periodic, and otherwise keeps its end values.
    """

    values: tuple[float, ...] = field(repr=False)
    span: float
    periodic: bool = False

    def __post_init__(self) -> None:
        if len(self.values) != CURVE_POINTS or not 2**-6 <= self.span <= 2**10:
            raise InputError("an activation's span lies between 1/64 and 1,024")
        if not (np.abs(self.values) < 2**15).all():
            raise InputError(
                f"an activation must be finite and below 32,768 within {self.span:g} of zero"
            )

    @classmethod
    def of(
        cls, function: Callable[[float], Any], span: float = 8, *, period: float | None = None
    ) -> "Curve":
        span = span if period is None else period / 2
        try:
            values = tuple(float(function(net)) for net in np.linspace(-span, span, CURVE_POINTS))
        except (ArithmeticError, TypeError, ValueError) as error:
            raise InputError(
                f"the activation fails between -{span:g} and {span:g}: {error}"
            ) from error
        return cls(values, float(span), period is not None)

    def function(self, net: Array) -> Array:
        if self.periodic:
            net = (net + self.span) % (2 * self.span) - self.span
        return np.interp(net, np.linspace(-self.span, self.span, CURVE_POINTS), self.values)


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
Function = str | Curve


def activation_of(function: Function) -> Activation | Curve | None:
    """`None` for linear neurons."""
    return function if isinstance(function, Curve) else ACTIVATIONS.get(function)
