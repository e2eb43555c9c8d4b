"""From a user's units to the network's input."""

from dataclasses import dataclass

import numpy as np

from potentia.golden import fixed
from potentia.golden.dataset import Dataset
from potentia.golden.errors import InputError
from potentia.golden.types import Array

CODES_PER_DEVIATION = 2 ** (fixed.INPUT_POINT - fixed.SOURCE_SHIFT)
INPUT_LIMIT = fixed.SOURCE_LIMIT / CODES_PER_DEVIATION


@dataclass(frozen=True, eq=False)
class Scaling:
    """Standardises each channel, and clips it just short of four deviations."""

    mean: Array
    deviation: Array

    @classmethod
    def fit(cls, data: Dataset) -> "Scaling":
        with np.errstate(over="ignore", invalid="ignore"):
            mean = sum(sequence.sum(axis=0) for sequence in data.sequences) / data.steps
            squares = sum(((sequence - mean) ** 2).sum(axis=0) for sequence in data.sequences)
        deviation = np.sqrt(squares / data.steps)
        if not np.isfinite(deviation).all():
            channel = np.isfinite(deviation).argmin() + 1
            raise InputError(f"{data.name}: the values of channel {channel} are too large to scale")
        # A constant channel teaches nothing, so whatever it holds later must count for nothing.
        constant = deviation <= 1e-12 * np.abs(mean)
        return cls(np.asarray(mean), np.where(constant, np.inf, deviation))

    def standardise(self, data: Dataset) -> list[Array]:
        data.require_channels(len(self.mean))
        with np.errstate(over="ignore"):
            scaled = ((sequence - self.mean) / self.deviation for sequence in data.sequences)
            return [values.clip(-INPUT_LIMIT, INPUT_LIMIT).astype(np.float32) for values in scaled]

    def samples(self, data: Dataset) -> list[Array]:
        """The 8-bit codes that the chip takes."""
        scaled = self.standardise(data)
        return [np.rint(values * CODES_PER_DEVIATION).astype(np.int8) for values in scaled]
