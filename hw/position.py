"""Where the core is in a sequence."""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.hw import isa
from potentia.hw.config import CoreConfig
from potentia.hw.isa import Move
from potentia.hw.staging import staged


class Position(wiring.Component):
    """Counts steps from 1, and the buffer's records with them. Flags follow a move by 2 cycles.

    `step` comes with a move that takes a new sample. `too_long` then lasts until the next sequence.
    """

    def __init__(self, config: CoreConfig) -> None:
        super().__init__(
            {
                "settings": In(isa.settings(config)),
                "move": In(Move),
                "step": In(1),
                "record": Out(range(config.deep_columns)),
                "length": Out(16),
                "is_first": Out(1),
                "is_last": Out(1),
                "is_chosen": Out(1),
                "too_long": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        settings, number, under_way = (
            self.settings,
            Signal.like(self.length, name="number"),
            Signal(),
        )
        back = self.move[0]
        with m.If(self.move == Move.REWIND):
            m.d.sync += [number.eq(0), self.record.eq(0), under_way.eq(0)]
        with m.Elif(self.move != Move.STAY):
            columns = settings.record ^ back.replicate(len(self.record))
            m.d.sync += [number.eq(number + Mux(back, -1, 1)), under_way.eq(1)]
            m.d.sync += self.record.eq(self.record + columns + back)
        with m.If(staged(m, self.step, "stepped", control=True)):
            m.d.sync += self.length.eq(number)

        at_limit = staged(m, number == settings.limit, "at_limit")
        with m.If(self.step):
            m.d.sync += self.too_long.eq(
                under_way & (self.too_long | (at_limit & settings.flags.limited))
            )
        m.d.sync += [self.is_first.eq(number == 1), self.is_last.eq(number == self.length)]
        at_mark = staged(m, number == settings.mark, "at_mark")
        m.d.comb += self.is_chosen.eq(Mux(settings.flags.chooses_last, self.is_last, at_mark))
        return m
