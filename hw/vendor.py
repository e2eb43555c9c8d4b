"""Every vendor primitive in the core, each beside its portable equivalent."""

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from potentia.hw.config import Family
from potentia.hw.isa import WORD_BITS
from potentia.hw.memory import Ram
from potentia.hw.staging import staged

SPRAM_WORDS = 16384


class LanePair(wiring.Component):
    """Two signed 8-bit weights times one source. A product every cycle, two cycles later."""

    LATENCY = 2

    weights: In(data.ArrayLayout(signed(8), 2))
    source: In(signed(8))
    products: Out(data.ArrayLayout(signed(16), 2))

    def __init__(self, family: Family) -> None:
        self._family = family
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._family == Family.ICE40:
            m.submodules.dsp = self._ice40()
            return m
        weights, source = staged(m, self.weights, "weights"), staged(m, self.source, "source")
        for half in range(2):
            m.d.comb += self.products[half].eq(staged(m, weights[half] * source, f"product{half}"))
        return m

    def _ice40(self) -> Instance:
        # nextpnr does not time paths through this block, so its input and product registers are
        # on. Its own accumulators would wrap at 16 bits, and stay unused.
        enabled = "MODE_8x8 A_SIGNED B_SIGNED A_REG B_REG TOP_8x8_MULT_REG BOT_8x8_MULT_REG"
        unused = (
            "AHOLD BHOLD CHOLD DHOLD IRSTTOP IRSTBOT ORSTTOP ORSTBOT OLOADTOP OLOADBOT "
            "ADDSUBTOP ADDSUBBOT OHOLDTOP OHOLDBOT"
        )
        return Instance(
            "SB_MAC16",
            *(("p", name, Const(1, 1)) for name in enabled.split()),
            *(("i", name, Const(0, 1)) for name in unused.split()),
            p_TOPOUTPUT_SELECT=Const(2, 2),
            p_BOTOUTPUT_SELECT=Const(2, 2),
            i_CLK=ClockSignal(),
            i_CE=Const(1, 1),
            i_A=self.weights.as_value(),
            i_B=Cat(self.source, self.source),
            i_C=Const(0, 16),
            i_D=Const(0, 16),
            o_O=self.products.as_value(),
        )


class WeightColumn(wiring.Component):
    """The weights of a pair of lanes, on one port. `write` has a bit for each lane.

    Reading takes one cycle, and gives nothing useful during a write.
    """

    def __init__(self, family: Family, depth: int) -> None:
        self._family, self._depth = family, depth
        super().__init__(
            {
                "address": In(range(depth)),
                "write": In(2),
                "write_data": In(WORD_BITS),
                "data": Out(WORD_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._family == Family.ICE40 and self._depth == SPRAM_WORDS:
            m.submodules.spram = Instance(
                "SB_SPRAM256KA",
                i_CLOCK=ClockSignal(),
                i_ADDRESS=self.address,
                i_DATAIN=self.write_data,
                i_WREN=self.write.any(),
                i_MASKWREN=Cat(lane.replicate(2) for lane in self.write),  # a bit per nibble
                i_CHIPSELECT=Const(1, 1),
                i_STANDBY=Const(0, 1),
                i_SLEEP=Const(0, 1),
                i_POWEROFF=Const(1, 1),  # active low
                o_DATAOUT=self.data,
            )
            return m
        for lane in range(2):
            m.submodules[f"lane{lane}"] = ram = Ram(8, self._depth)
            m.d.comb += [
                ram.address.eq(self.address),
                ram.write_address.eq(self.address),
                ram.write.eq(self.write[lane]),
                ram.write_data.eq(self.write_data.word_select(lane, 8)),
                self.data.word_select(lane, 8).eq(ram.data),
            ]
        return m
