"""Giving each value an address in the banks and in the source ring."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from potentia.golden.graph import Tap
from potentia.golden.types import Array
from potentia.hw.capacity import Need
from potentia.hw.config import CoreConfig
from potentia.hw.isa import Action
from potentia.hw.lowering import Lowered
from potentia.hw.operations import NOWHERE, Operation

OPERAND_BANKS = ("operand", "gate", "base")


@dataclass
class Use:
    """Where a value is read from, and how long it must last."""

    banks: set[str] = field(default_factory=set)
    history: int = 0
    """The longest delay at which the array reads it."""
    carried: bool = False
    """Its words in the banks outlast the step."""
    first: int = 0
    last: int = 0


def bundles(operations: list[Operation]) -> list[list[Operation]]:
    """Neighbours that read one matrix, and so take turns on each of its tiles."""
    return [list(run) for _, run in groupby(operations, key=lambda each: each.matrix or each)]


class Allocation:
    """A value has one address. The ring adds its turn to it; the banks take its low bits.

    `addresses` is complete only if all `needs` are met.
    """

    def __init__(self, lowered: Lowered, config: CoreConfig) -> None:
        self._config, self._sizes = config, lowered.sizes
        ordered = [each for section in (*lowered.sweeps, lowered.head) for each in bundles(section)]
        self.uses = _uses(ordered)
        self.addresses: dict[int, int] = {}
        ring = [value for value, use in self.uses.items() if "source" in use.banks]
        sources = sum(len(self._delays(value)) * self._sizes[value] for value in ring)
        live = {bank: np.zeros(len(ordered), int) for bank in OPERAND_BANKS}
        for value, use in self.uses.items():
            for bank in use.banks & live.keys():
                live[bank][use.first : use.last + 1] += self._sizes[value]
        operands = max(int(each.max()) for each in live.values())

        widths = [self._sizes[value] for value in ring if len(self._delays(value)) > 1]
        self.stride = sum(widths)
        if sources <= config.sources and operands <= config.operands:
            stuck = self._place_with_any_stride(widths)
            # There may be words enough, but not in one piece.
            if stuck is not None and "source" in self.uses[stuck].banks:
                sources = max(sources + self._sizes[stuck], config.sources + 1)
            elif stuck is not None:
                operands = max(operands + self._sizes[stuck], config.operands + 1)
        self.needs = [
            Need("words of the source ring", sources, config.sources),
            Need("words of state", operands, config.operands),
        ]

    def ring_address(self, tap: Tap) -> int:
        return (self.addresses[tap.group] - tap.delay * self.stride) % self._config.sources

    def destination(self, operation: Operation) -> tuple[int, set[str]]:
        """The address of an operation's result, and the banks that receive it."""
        if operation.result not in self.uses:
            return 0, set()
        banks = {"source"} if operation.delay else self.uses[operation.result].banks
        return self.ring_address(Tap(operation.result, operation.delay)), banks

    def _delays(self, value: int) -> range:
        """The frames that a value occupies. The next sample arrives a step early."""
        return range(-(value == 0), self.uses[value].history + 1)

    def _place_with_any_stride(self, widths: list[int]) -> int | None:
        for stride in (sum(widths), max(widths), 1 << (max(widths) - 1).bit_length()):
            self.stride = stride
            if (stuck := self._place_all()) is None:
                break
        return stuck

    def _place_all(self) -> int | None:
        """First fit, the most awkward first. Returns the value that found no room, if any."""
        config = self._config
        self.addresses.clear()
        ring, arriving = np.zeros((2, config.sources), bool)
        # The pipeline may finish a step late, and nothing schedules that against arriving samples.
        arriving[(2 * self.stride + np.arange(self._sizes[0])) % config.sources] = True
        for value in sorted(
            self.uses,
            key=lambda value: (value != 0, not self.uses[value].history, -self._sizes[value]),
        ):
            use, span = self.uses[value], np.arange(self._sizes[value])
            cells = np.zeros(0, int)
            if "source" in use.banks:
                cells = np.concatenate(
                    [span - delay * self.stride for delay in self._delays(value)]
                )
                cells %= config.sources
            banks = np.zeros(config.operands, bool)
            for other, address in self.addresses.items():
                rival = self.uses[other]
                shares = use.banks & rival.banks - {"source"}
                if shares and use.first <= rival.last and rival.first <= use.last:
                    banks[(address + np.arange(self._sizes[other])) % config.operands] = True
            blocked = _blocked(ring, cells) | np.resize(_blocked(banks, span), config.sources)
            if value and len(cells):
                blocked |= _blocked(arriving, span)
            if blocked.all() or len(np.unique(cells)) < len(cells):
                return value
            self.addresses[value] = int(blocked.argmin())
            ring[(self.addresses[value] + cells) % config.sources] = True
        return None


def _blocked(taken: Array, cells: Array) -> Array:
    """For each address, whether `cells` counted from it would land on something taken."""
    return np.asarray(taken[(np.arange(len(taken))[:, None] + cells) % len(taken)].any(axis=1))


def _uses(ordered: list[list[Operation]]) -> dict[int, Use]:
    uses: dict[int, Use] = defaultdict(Use, {0: Use({"source"})})
    for position, bundle in enumerate(ordered):
        for operation in bundle:
            if operation.result == NOWHERE:
                continue
            uses[operation.result].first = uses[operation.result].last = position
            uses[operation.result].carried |= operation.action >= Action.IF_WINNER
            for tap in operation.sources:
                uses[tap.group].banks.add("source")
                uses[tap.group].history = max(uses[tap.group].history, tap.delay)
            for bank, tap in operation.reads.items():
                uses[tap.group].banks.add(bank)
                uses[tap.group].carried |= bool(tap.delay)
                uses[tap.group].last = position
    for use in uses.values():
        if use.carried:
            use.first, use.last = 0, len(ordered) - 1
    return dict(uses)
