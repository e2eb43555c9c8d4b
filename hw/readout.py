"""The arg-max, and the queue of words that leave the core."""

import numpy as np
from amaranth.hdl import Module, Mux, Signal, signed
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import ArrayLike

from potentia.golden import fixed
from potentia.golden.types import Array
from potentia.hw.isa import WORD_BITS, Report
from potentia.hw.staging import staged


class Readout(wiring.Component):
    """Queues a word for each `report`; it can leave `LATENCY` cycles later.

    `has_room` says that at most `BACKLOG` words wait, so that a section can start and never stall.
    An output must not directly follow a margin.
    """

    LATENCY = 4
    BACKLOG = 7

    value: In(signed(fixed.VALUE_BITS))
    report: In(Report)
    has_room: Out(1)
    results: Out(stream.Signature(WORD_BITS))

    def __init__(self, depth: int) -> None:
        self._depth = depth
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        best = Signal.like(self.value, name="best", init=fixed.VALUE_MIN)
        second = Signal.like(best, name="second")
        index, winner = Signal(range(self._depth)), Signal(range(self._depth))
        value = staged(m, self.value, "previous")
        report = Signal(Report)
        m.d.sync += report.eq(self.report)

        # A value is ranked one cycle before it is entered, while its predecessor is being entered.
        over_best, over_second, over_previous = (
            staged(m, (rival - self.value)[-1], f"over_{rival.name}")
            for rival in (best, second, value)
        )
        entering = staged(m, self.report == Report.OUTPUT, "entering", control=True)
        was_best, was_second = Signal(), Signal()
        is_best = entering & Mux(was_best, over_previous, over_best)
        is_second = entering & Mux(was_best, over_best, Mux(was_second, over_previous, over_second))
        m.d.sync += [was_best.eq(is_best), was_second.eq(is_second)]
        with m.If(is_best):
            m.d.sync += [best.eq(value), winner.eq(index)]
        with m.If(is_second):
            m.d.sync += second.eq(Mux(is_best, best, value))

        word = Signal(WORD_BITS, reset_less=True)
        m.d.sync += word.eq(value)
        with m.Switch(report):
            with m.Case(Report.OUTPUT):
                m.d.sync += index.eq(index + 1)
            with m.Case(Report.WINNER):
                m.d.sync += word.eq(winner)
            with m.Case(Report.MARGIN):
                m.d.sync += word.eq(best - second)
                m.d.sync += [each.eq(each.init) for each in (best, second, index, winner)]

        m.submodules.queue = queue = fifo.SyncFIFOBuffered(width=WORD_BITS, depth=self._depth + 1)
        reporting = staged(m, report != Report.NONE, "reporting", control=True)
        m.d.comb += [queue.w_data.eq(word), queue.w_en.eq(reporting)]
        m.d.sync += self.has_room.eq(queue.level <= self.BACKLOG)
        wiring.connect(m, queue.r_stream, wiring.flipped(self.results))
        return m


def signed_results(words: ArrayLike, per_sequence: int) -> Array:
    """The words that left the core, a row per sequence. Winner and margin are unsigned."""
    results = np.array(words, np.uint16).reshape(-1, per_sequence)
    return np.hstack([results[:, :-2].astype(np.int16), results[:, -2:]]).astype(int)
