"""What the pipeline does, before it has addresses or times."""

from dataclasses import dataclass, field

import numpy as np

from potentia.golden.fixed import Arithmetic
from potentia.golden.graph import Tap
from potentia.golden.types import Array
from potentia.hw.isa import Action, Base

ZERO = (0, 0, 0)
NOWHERE = -1


@dataclass(frozen=True, eq=False)
class Matrix:
    weights: Array
    sources: tuple[Tap, ...]


@dataclass(frozen=True, eq=False)
class Operation:
    """One fused operation on each element of a value.

    Values are numbered as the graph's groups are, and the compiler's own follow them.
    """

    result: int
    rows: Array
    """The bias, gain and shift of each element."""
    meaning: Tap | None = None
    """What the result equals in the integer model; `None` is zero, or never traced."""
    matrix: Matrix | None = None
    table: int = -1
    wraps: bool = False
    reads: dict[str, Tap] = field(default_factory=dict)
    """The value taken from each of the banks `operand`, `gate` and `base`."""
    blend: bool = False
    mix_shift: int = 0
    inner: int = 0
    """For an outer product, the size of the operand that each gate multiplies."""
    noise: Base = Base.NONE
    action: Action = Action.NONE
    delay: int = 0
    """The result replaces this past step's copy of the value; only clearing uses it."""

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def sources(self) -> tuple[Tap, ...]:
        return self.matrix.sources if self.matrix else ()

    def read_elements(self, bank: str, elements: range) -> Array:
        """The elements of a bank's value that those of the result are made from."""
        made = np.array(elements)
        if not self.inner:
            return made
        return np.asarray(made // self.inner if bank == "gate" else made % self.inner)


def alike(row: tuple[int, int, int], size: int) -> Array:
    return np.tile(row, (size, 1))


def bare(action: Action, cycles: int = 1) -> Operation:
    """An operation that computes nothing."""
    return Operation(NOWHERE, alike(ZERO, cycles), action=action)


def copying(formats: Arithmetic, size: int) -> Array:
    """The rows that pass an operand through."""
    return alike((0, 1 << formats.source_shift, formats.source_shift), size)


def counting(formats: Arithmetic, size: int) -> Array:
    """The rows that add one to an operand."""
    shift = formats.source_shift + formats.bias_shift
    return alike((1, 1 << shift, shift), size)
