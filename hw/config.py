"""The dimensions of a core. Only its word width and activation unit bear on what it computes."""

import enum
from dataclasses import dataclass

from potentia.golden.errors import InputError
from potentia.golden.fixed import UNITS, Arithmetic, arithmetic


class Family(enum.IntEnum):
    """Whose primitives the core instantiates."""

    PORTABLE = 0
    ICE40 = 1


@dataclass(frozen=True)
class CoreConfig:
    """Sizes are in words of each memory, and are powers of two."""

    lanes: int = 16
    deep_lanes: int = 16
    """The first lanes hold `deep_columns` weights each, and the rest `columns`."""
    deep_columns: int = 2048
    columns: int = 2048
    instructions: int = 256
    """The length of each of the two instruction streams."""
    rows: int = 512
    """Bias, gain and shift, one word for each neuron."""
    sources: int = 1024
    """The ring of values that the array reads."""
    operands: int = 256
    """Each of the three banks of 16-bit values that the pipeline reads."""
    tables: int = 4
    results: int = 256
    family: int = Family.PORTABLE
    bits: int = 8
    cordic: int = False

    def __post_init__(self) -> None:
        most = 128 * 16 // self.formats.bits
        if self.lanes % 2 or self.deep_lanes % 2 or not 0 < self.deep_lanes <= self.lanes <= most:
            raise InputError(f"a core has an even number of lanes, from 2 to {most}")
        memories = "deep_columns columns instructions rows sources operands tables results"
        for name in memories.split():
            size = getattr(self, name)
            if size & (size - 1) or not 2 <= size <= 2**15:
                raise InputError(f"a core's {name} must be a power of two up to 32768, not {size}")
        if self.operands > self.sources or self.columns > self.deep_columns:
            raise InputError(
                "a core's operands and columns cannot exceed its sources and deep ones"
            )

    @property
    def formats(self) -> Arithmetic:
        return arithmetic(self.bits, UNITS[self.cordic])

    @property
    def spare_dsps(self) -> bool:
        """Whether the array leaves two DSP blocks for the pipeline. An UltraPlus has eight."""
        return self.family == Family.ICE40 and self.lanes * self.bits <= 6 * 16

    @property
    def folded(self) -> bool:
        """Whether CORDIC iterates on one stage, because the device is too small to unroll it."""
        return self.family == Family.ICE40 and self.bits == 16

    @property
    def buffer_lanes(self) -> int:
        """The lanes whose spare weight memory is the sequence buffer."""
        return 1 << (self.deep_lanes.bit_length() - 1)

    @property
    def weights(self) -> int:
        shallow_lanes = self.lanes - self.deep_lanes
        return self.deep_lanes * self.deep_columns + shallow_lanes * self.columns
