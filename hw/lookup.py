"""The activation unit as a loadable, interpolated table."""

from amaranth.hdl import Cat, Module, Mux, signed, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed
from potentia.hw.isa import Bank, Load, Segment
from potentia.hw.memory import LoadedRam
from potentia.hw.multiplier import Multiplier
from potentia.hw.staging import staged


class LookupUnit(wiring.Component):
    """`value = tables[table](net)`, or `net` itself, every cycle, `LATENCY` cycles later."""

    LATENCY = 1 + Multiplier.latency_of(fixed.POSITION_BITS, addend=True)

    def __init__(self, tables: int) -> None:
        self._tables = tables
        super().__init__(
            {
                "load": In(Load),
                "net": In(signed(fixed.VALUE_BITS)),
                "looks_up": In(1),
                "table": In(range(tables)),
                "value": Out(signed(fixed.VALUE_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.segments = segments = LoadedRam(
            Segment, self._tables * fixed.SEGMENTS, Bank.TABLES
        )
        segment = self.net[-fixed.SEGMENT_BITS :] ^ (fixed.SEGMENTS // 2)
        m.d.comb += [segments.load.eq(self.load), segments.address.eq(Cat(segment, self.table))]

        m.submodules.line = line = Multiplier(
            fixed.SLOPE_BITS, unsigned(fixed.POSITION_BITS), fixed.VALUE_BITS, fixed.POSITION_BITS
        )
        position = self.net[fixed.IGNORED_BITS : -fixed.SEGMENT_BITS]
        looks_up, net = staged(m, self.looks_up, "looks_up"), staged(m, self.net, "net")
        m.d.comb += [
            line.a.eq(segments.data.rise),
            line.b.eq(staged(m, Mux(self.looks_up, position, 0), "position")),
            line.addend.eq(Mux(looks_up, segments.data.start, net)),
            self.value.eq(line.product[fixed.POSITION_BITS :]),
        ]
        return m
