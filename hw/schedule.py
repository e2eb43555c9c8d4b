"""The static schedule: each item starts as early as every cell that it touches allows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from potentia.golden.types import Array
from potentia.hw import timing
from potentia.hw.allocation import Allocation
from potentia.hw.config import CoreConfig
from potentia.hw.tiling import Item, Run, Tile, Turn


class Access(NamedTuple):
    """Cells of a memory, each touched at its own time. A unit in use counts as a cell written."""

    memory: str
    cells: Array
    times: Array
    writes: bool


def _unit(name: str, first: float, last: float, *, writes: bool = True) -> Access:
    return Access(name, np.zeros(2, int), np.array([first, last]), writes)


class Timeline:
    """When each cell was last written and last touched. No two may share a cycle, bar two reads."""

    def __init__(self, config: CoreConfig) -> None:
        self._config = config
        self._written: dict[str, Array] = defaultdict(lambda: np.full(config.sources, -np.inf))
        self._touched: dict[str, Array] = defaultdict(lambda: np.full(config.sources, -np.inf))

    def earliest(self, accesses: list[Access], frame: int, not_before: int) -> int:
        start = not_before - 1
        for access in accesses:
            previous = (self._touched if access.writes else self._written)[access.memory]
            start = max(start, (previous[self._cells(access, frame)] - access.times).max())
        return int(np.floor(start)) + 1

    def add(self, accesses: list[Access], frame: int, start: int) -> None:
        for access in accesses:
            for record in (self._touched, self._written)[: 1 + access.writes]:
                np.maximum.at(
                    record[access.memory], self._cells(access, frame), start + access.times
                )

    def _cells(self, access: Access, frame: int) -> Array:
        if access.memory == "source":
            return np.remainder(access.cells + frame, self._config.sources)
        return np.remainder(access.cells, self._config.operands)


def cycles_of(item: Item) -> int:
    if isinstance(item, Tile):
        return sum(map(len, item.spans.values()))
    return item.cycles if isinstance(item, Turn) else len(item.elements)


@dataclass(frozen=True)
class Section:
    """Items with their start times, counted from the section's ENTER."""

    starts: dict[Item, int]
    accesses: list[Access]

    @property
    def launch(self) -> int | None:
        issues = (start for item, start in self.starts.items() if not isinstance(item, Tile))
        first = min(issues, default=None)
        return None if first is None else first - timing.FIRST_ISSUE

    @property
    def array_end(self) -> int:
        """The first cycle in which the sequencer is free to leave."""
        tiles = (
            start + cycles_of(item) for item, start in self.starts.items() if isinstance(item, Tile)
        )
        return max(timing.HEADER, (self.launch or 0) + 1, *tiles)

    @property
    def last_access(self) -> int:
        return int(max((access.times.max() for access in self.accesses), default=0))


@dataclass(frozen=True)
class Schedule:
    start: Section
    step: Section
    finish: Section
    step_cycles: int
    last_step_cycles: int
    finish_cycles: int


class Scheduler:
    """Waiting at an ENTER only moves later sections further off, so it cannot cause a hazard."""

    def __init__(self, allocation: Allocation, config: CoreConfig) -> None:
        self._allocation, self._config = allocation, config

    def schedule(
        self, start: list[Item], step: list[Item], finish: list[Item], inputs: int
    ) -> Schedule:
        stride = self._allocation.stride
        # Let the step settle against its own tail, then repeat the best shape rigidly.
        timeline, time, shapes = Timeline(self._config), 0, []
        for turn in range(4):
            shapes.append(self._place(step, timeline, turn * stride, time))
            time += shapes[-1].array_end + timing.JUMP
        period, shape = min(
            ((self._period(shape, inputs), shape) for shape in shapes), key=lambda pair: pair[0]
        )

        timeline = Timeline(self._config)
        timeline.add(shape.accesses, -stride, -period)
        timeline.add(shape.accesses, 0, 0)
        last_step = period - timing.JUMP + 1
        ending = self._place(finish, timeline, 0, last_step)
        last_report = max(ending.starts.values())
        opening = self._place(start, Timeline(self._config), 0, 0)
        return Schedule(
            opening, shape, ending, period, last_step, last_report + timing.REPORT_LEAVES
        )

    def _period(self, step: Section, inputs: int) -> int:
        stores = sum(
            len(each.cells) for each in step.accesses if each.memory == "source" and each.writes
        )
        period = max(step.array_end + timing.JUMP, inputs + stores + timing.INPUT_CLOSED)
        timeline = Timeline(self._config)
        timeline.add(step.accesses, 0, 0)
        # Launches are a pipeline's length apart, so nothing reaches further than two steps on.
        for steps in (1, 2):
            distance = timeline.earliest(step.accesses, steps * self._allocation.stride, 0)
            period = max(period, -(-distance // steps))
        return period

    def _place(self, items: list[Item], timeline: Timeline, frame: int, enter: int) -> Section:
        starts: dict[Item, int] = {}
        placed: list[Access] = []
        launched = False
        for item in items:
            accesses, lead = list(self._accesses(item)), timing.HEADER
            if not isinstance(item, Tile):
                lead += timing.FIRST_ISSUE - 1
                if not launched:
                    launch, launched = -timing.FIRST_ISSUE, True
                    accesses.append(_unit("pipeline", launch + 1, 0))
                    accesses.append(_unit("launch", launch, launch + timing.LAUNCH_SPACING - 1))
            start = timeline.earliest(accesses, frame, enter + lead)
            timeline.add(accesses, frame, start)
            starts[item] = start - enter
            placed += [each._replace(times=each.times + starts[item]) for each in accesses]
        return Section(starts, placed)

    def _accesses(self, item: Item) -> Iterator[Access]:
        allocation, cycles = self._allocation, cycles_of(item)
        times = np.arange(cycles)
        yield _unit("array" if isinstance(item, Tile) else "pipeline", 0, cycles - 1)
        if isinstance(item, Tile):
            spans = item.spans.items()
            cells = np.concatenate(
                [allocation.ring_address(tap) + np.array(span) for tap, span in spans]
            )
            yield Access("source", cells, times + timing.READS_SOURCE, writes=False)
            # The old sums can be read in the very cycle that replaces them.
            handed_over = cycles - 1 + timing.SUMS_READY - 0.5
            yield _unit("sums", handed_over, handed_over)
        elif isinstance(item, Turn) or item.operation.matrix:
            yield _unit("sums", timing.READS_TOTAL, timing.READS_TOTAL + cycles - 1, writes=False)
        if isinstance(item, Run):
            elements = np.array(item.elements)
            for bank, tap in item.operation.reads.items():
                cells = allocation.addresses[tap.group] + elements
                yield Access(bank, cells, times + timing.READS[bank], writes=False)
            address, banks = allocation.destination(item.operation)
            for bank in banks:
                yield Access(bank, address + elements, times + timing.WRITES[bank], writes=True)
