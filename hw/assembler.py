"""Writing a schedule out as the contents of the core's memories."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from amaranth.hdl import ShapeLike
from amaranth.lib import data

from potentia.golden.integer import IntegerNetwork
from potentia.golden.types import Array
from potentia.hw import isa, timing
from potentia.hw.allocation import Allocation
from potentia.hw.capacity import Need
from potentia.hw.config import CoreConfig
from potentia.hw.isa import ArrayOp, Bank, IssueOp
from potentia.hw.memory import columns_of
from potentia.hw.schedule import Schedule, Section, cycles_of
from potentia.hw.tiling import Run, Tile

Fields = dict[str, Any]
Image = dict[int, Array]
"""The 16-bit words of each bank, from index 0."""


def _pieces(cycles: int, cut: int | None = None) -> Iterator[range]:
    """`range(cycles)` in pieces that fit an instruction, one of them starting at `cut`."""
    starts = sorted(
        {*range(0, cycles, isa.LONGEST_RUN), *([cut] if cut and 0 < cut < cycles else [])}
    )
    yield from map(range, starts, [*starts[1:], cycles])


class Assembler:
    """The program is: clear the state; step until a sequence's last sample; finish; step again."""

    def __init__(self, schedule: Schedule, allocation: Allocation, config: CoreConfig) -> None:
        self._allocation, self._config = allocation, config
        self._array: list[Fields] = []
        self._pipeline: list[tuple[Fields, Fields, Fields]] = [({"op": IssueOp.STOP}, {}, {})]
        self._rows: list[Array] = []
        self._tiles: list[Tile] = []

        self._section(schedule.start, schedule.start.last_access + 1)
        loop = len(self._array)
        self._section(schedule.step, schedule.step_cycles - timing.JUMP, takes_input=1)
        self._array.append(
            {"op": ArrayOp.JUMP, "argument": {"jump": {"target": loop, "unless_last": 1}}}
        )
        self._section(schedule.finish, schedule.finish_cycles - timing.JUMP, reports=1)
        self._array.append({"op": ArrayOp.JUMP, "argument": {"jump": {"target": loop}}})
        self.needs = [
            Need("array instructions", len(self._array), config.instructions),
            Need("pipeline instructions", len(self._pipeline), config.instructions),
            Need("neuron rows", len(self._rows), config.rows),
        ]

    def image(self, network: IntegerNetwork) -> Image:
        config = self._config
        settings = {
            isa.Setting.LAST_CHANNEL: network.graph.inputs - 1,
            isa.Setting.STRIDE: self._allocation.stride,
        }
        issue, mix, store = map(list, zip(*self._pipeline, strict=True))
        rows = [
            dict(zip(("bias", "gain", "shift"), row.tolist(), strict=True)) for row in self._rows
        ]
        segments = [
            {"start": start, "rise": rise} for start, rise in network.tables.reshape(-1, 2).tolist()
        ]
        image = {
            Bank.SETTINGS: np.array([settings[setting] for setting in isa.Setting], np.uint16),
            **packed(Bank.ARRAY_PROGRAM, isa.array_instruction(config), self._array),
            **packed(Bank.ISSUE_PROGRAM, isa.issue_instruction(config), issue),
            **packed(Bank.MIX_PROGRAM, isa.mix_instruction(config), mix),
            **packed(Bank.STORE_PROGRAM, isa.store_instruction(config), store),
            **packed(Bank.ROWS, isa.Row, rows),
            **packed(Bank.TABLES, isa.Segment, segments),
            **self._weights(),
        }
        return {int(bank): words for bank, words in image.items() if len(words)}

    def _weights(self) -> Image:
        columns = sum(map(cycles_of, self._tiles))
        weights = np.zeros((columns, self._config.lanes), np.int8)
        ends = np.zeros(self._config.lanes, int)
        for tile in self._tiles:
            ends[: tile.rows] = end = tile.column + cycles_of(tile)
            weights[tile.column : end, : tile.rows] = tile.weights.T
        pairs = weights.view("<u2").T
        return {Bank.WEIGHTS + pair: words[: ends[2 * pair]] for pair, words in enumerate(pairs)}

    def _section(self, section: Section, cycles: int, **conditions: int) -> None:
        tiles = {item: start for item, start in section.starts.items() if isinstance(item, Tile)}
        self._tiles += tiles
        enter = {"weights": next((tile.column for tile in tiles), 0), **conditions}
        select = {"routine": len(self._pipeline), "rows": len(self._rows) % self._config.rows}
        time = timing.HEADER
        launch = section.launch
        self._array.append({"op": ArrayOp.ENTER, "argument": {"enter": enter}})
        self._array.append(
            {"op": ArrayOp.SELECT, "launch": launch == time - 1, "argument": {"select": select}}
        )

        def spend(count: int, source: int | None = None, *, latch: bool = False) -> None:
            nonlocal time
            for piece in _pieces(count, None if launch is None else launch - time):
                fields: Fields = {"extra": len(piece) - 1, "launch": time + piece.start == launch}
                if source is not None:
                    address = (source + piece.start) % self._config.sources
                    multiply = {"source": address, "latch": latch and piece.stop == count}
                    fields |= {"op": ArrayOp.MULTIPLY, "argument": {"multiply": multiply}}
                self._array.append(fields)
            time += count

        for tile, start in tiles.items():
            spend(start - time)
            spans = tile.spans
            for number, (tap, span) in enumerate(spans.items(), start=1):
                address = self._allocation.ring_address(tap) + span.start
                spend(len(span), address, latch=number == len(spans))
        spend(max(cycles - time, 0))
        if launch is not None:
            self._routine(section, launch + timing.FIRST_ISSUE)

    def _routine(self, section: Section, time: int) -> None:
        for item, start in section.starts.items():
            if isinstance(item, Tile):
                continue
            self._pipeline += [
                ({"extra": len(piece) - 1}, {}, {}) for piece in _pieces(start - time)
            ]
            time = start + cycles_of(item)
            if isinstance(item, Run):
                self._run(item)
            else:
                self._pipeline.append(({"op": IssueOp.TURN, "extra": item.cycles - 1}, {}, {}))
        self._pipeline.append(({"op": IssueOp.STOP}, {}, {}))

    def _run(self, run: Run) -> None:
        operation, first = run.operation, run.elements.start
        rows = operation.rows[first : run.elements.stop]
        one_row = bool((rows == rows[0]).all())
        self._rows += list(rows[:1] if one_row else rows)
        reads = {
            bank: (self._allocation.addresses[tap.group] + first) % self._config.operands
            for bank, tap in operation.reads.items()
        }
        address, banks = self._allocation.destination(operation)
        issue = {
            "op": IssueOp.SUMMED if operation.matrix else IssueOp.NEURON,
            "extra": len(run.elements) - 1,
            "operand": reads.pop("operand", 0),
            "one_row": one_row,
            "wraps": operation.wraps,
            "looks_up": operation.table >= 0,
            "table": max(operation.table, 0),
        }
        mix = {
            **reads,
            "gated": "gate" in reads,
            "based": "base" in reads,
            "blend": operation.blend,
            "shift": operation.mix_shift,
        }
        store = {
            "address": (address + first) % self._config.sources,
            "stores": dict.fromkeys(banks, 1),
            "report": operation.report,
        }
        self._pipeline.append((issue, mix, store))


def packed(bank: int, shape: ShapeLike, entries: Sequence[Mapping[str, Any]]) -> Image:
    """The columns of a memory whose words have the fields given."""
    layout = data.Layout.cast(shape)
    bits = np.array([layout.const(entry).as_bits() for entry in entries], "<u8")
    words = bits.view("<u2").reshape(-1, 4).T
    return {bank + column: words[column] for column in range(columns_of(shape))}
