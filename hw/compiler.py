"""From an integer network to a program for a core."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from potentia.golden.graph import Tap
from potentia.golden.integer import IntegerNetwork
from potentia.golden.types import Array
from potentia.hw.allocation import Allocation
from potentia.hw.assembler import Assembler, Image
from potentia.hw.capacity import Need, require
from potentia.hw.config import CoreConfig
from potentia.hw.isa import Report
from potentia.hw.lowering import Operation, lower
from potentia.hw.readout import Readout
from potentia.hw.schedule import Schedule, Scheduler, Section
from potentia.hw.tiling import Item, Run, Tile, Tiler, plain_runs

VERDICT = (Report.WINNER, Report.MARGIN)


@dataclass(frozen=True, eq=False)
class Program:
    network: IntegerNetwork
    config: CoreConfig
    image: Image
    needs: list[Need]
    schedule: Schedule
    _allocation: Allocation

    @property
    def result_words(self) -> int:
        """The words that answer one sequence."""
        return self.network.graph.outputs + len(VERDICT)

    def cycles(self, steps: float, sequences: int = 1) -> float:
        """From the start of the first step to the last word of the last result, without stalls."""
        schedule = self.schedule
        ending = schedule.last_step_cycles - schedule.step_cycles + schedule.finish_cycles
        return steps * schedule.step_cycles + sequences * ending

    def expected_trace(self, sequences: Iterable[Array]) -> Array:
        """Every value on the core's trace port from the start, according to the integer model."""
        sections = (self.schedule.start, self.schedule.step, self.schedule.finish)
        start, step, finish = map(self._traced, sections)
        history = self.network.graph.history
        parts = [np.zeros(start.shape[1], int)]
        for samples in sequences:
            # Zeros stand before the first step, and in a last column that cleared values name.
            values = np.pad(self.network.trace(samples), ((history, 0), (0, 1)))
            steps = history + np.arange(len(samples))[:, None]
            parts += [values[steps - step[0], step[1]].ravel(), values[-1 - finish[0], finish[1]]]
        return np.concatenate(parts)

    def _traced(self, section: Section) -> Array:
        """The delay and the column of each value that a section shows."""
        offsets, shown = self.network.graph.value_offsets, []
        for run in (item for item in section.starts if isinstance(item, Run)):
            operation, meaning = run.operation, run.operation.meaning
            if self._allocation.destination(operation)[1] or operation.report == Report.OUTPUT:
                shown += [
                    (meaning.delay, offsets[meaning.group] + element) if meaning else (0, -1)
                    for element in run.elements
                ]
        return np.array(shown, int).reshape(-1, 2).T


def compile_network(network: IntegerNetwork, config: CoreConfig) -> Program:
    """Raises `DoesNotFitError` with what the network needs and what the core has."""
    lowered = lower(network)
    allocation = Allocation(lowered, config)
    tiler = Tiler(lowered.sizes, config)
    step, head = tiler.section(lowered.step), tiler.section(lowered.head)
    columns = tiler.columns
    shallow_lanes = config.lanes - config.deep_lanes
    weights = columns * config.deep_lanes + min(columns, config.columns) * shallow_lanes
    needs = [
        Need("weights (with padding)", weights, config.weights),
        *allocation.needs,
        Need("activation tables", len(network.tables), config.tables),
        Need("outputs", network.graph.outputs, config.results - Readout.BACKLOG - len(VERDICT)),
    ]
    require(needs)

    clearing: list[Item] = [
        run for each in _clears(allocation, lowered.sizes) for run in plain_runs(each)
    ]
    free = max(
        (at + 1 for at, item in enumerate(head) if _reads_state(item, allocation)), default=0
    )
    verdict = [Run(_zeros(-1, 1, report=report), range(1)) for report in VERDICT]
    finish = [*head[:free], *clearing, *head[free:], *verdict]
    schedule = Scheduler(allocation, config).schedule(clearing, step, finish, network.graph.inputs)
    assembler = Assembler(schedule, allocation, config)
    require(needs := needs + assembler.needs)
    return Program(network, config, assembler.image(network), needs, schedule, allocation)


def _zeros(value: int, size: int, *, delay: int = 0, report: Report = Report.NONE) -> Operation:
    return Operation(value, size, np.zeros((size, 3), int), None, delay=delay, report=report)


def _clears(allocation: Allocation, sizes: list[int]) -> list[Operation]:
    """Zero everything that the first steps of the next sequence will read from their past."""
    return [
        _zeros(value, sizes[value], delay=delay)
        for value, use in allocation.uses.items()
        for delay in range(use.remembered)
    ]


def _reads_state(item: Item, allocation: Allocation) -> bool:
    read: Iterable[Tap] = ()
    if isinstance(item, Tile):
        read = item.blocks
    elif isinstance(item, Run):
        read = item.operation.reads.values()
    return any(allocation.uses[tap.group].remembered for tap in read)
