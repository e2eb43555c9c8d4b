"""What a forecasting model reads from a table, and how its output becomes a forecast."""

import math
from dataclasses import dataclass

from potentia.golden.errors import InputError
from potentia.golden.types import Array


@dataclass(frozen=True)
class Forecast:
    """The network gives the change in the first column over the next `horizon` steps.

    A change, unlike a level, stays in range when the series drifts away from its training data.
    """

    columns: tuple[str, ...]
    """A name for each input."""
    horizon: int
    unit: float
    """The change, in the column's own units, that an output of 1 stands for."""

    def __post_init__(self) -> None:
        if not (isinstance(self.horizon, int) and self.horizon >= 1 and 0 < self.unit < math.inf):
            raise InputError("a forecast needs a horizon of a step or more, and a positive unit")

    def values(self, sequence: Array, outputs: Array) -> Array:
        """The forecast made at each step of `sequence`, in the units of its first column."""
        return sequence[:, :1] + self.unit * outputs
