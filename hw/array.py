"""The neuron array: one matrix row per lane, one source per cycle."""

from amaranth.hdl import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.hw.config import CoreConfig
from potentia.hw.isa import WORD_BITS
from potentia.hw.staging import staged
from potentia.hw.vendor import Dsp


class NeuronArray(wiring.Component):
    """Multiplies and accumulates with no idle cycle between tiles.

    `multiply` and `latch` come together, `weights` and `source` one cycle later. `LATENCY`
    cycles after `latch`, lane 0's sum shows on `total`; each `turn` then brings the next lane's,
    round and round, while the array works on the following tile.
    """

    LATENCY = 1 + Dsp.LATENCY + 2

    def __init__(self, config: CoreConfig) -> None:
        self._config = config
        super().__init__(
            {
                "multiply": In(1),
                "latch": In(1),
                "weights": In(config.lanes * config.bits),
                "source": In(signed(config.bits)),
                "turn": In(1),
                "total": Out(signed(config.formats.sum_bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        products = []
        for column in range(len(self.weights) // WORD_BITS):
            m.submodules[f"lanes{column}"] = lanes = Dsp(config.family, config.bits)
            m.d.comb += lanes.weights.eq(self.weights.word_select(column, WORD_BITS))
            m.d.comb += lanes.source.eq(self.source)
            products += list(lanes.products)

        accumulate = staged(m, self.multiply, "accumulate", 1 + Dsp.LATENCY, control=True)
        closing = staged(m, self.latch, "closing", 1 + Dsp.LATENCY, control=True)
        hand_over = staged(m, closing, "hand_over", control=True)
        first = Signal(init=1)
        with m.If(accumulate):
            m.d.sync += first.eq(closing)

        shape = signed(config.formats.sum_bits)
        finished = [
            Signal(shape, name=f"finished{n}", reset_less=True) for n in range(config.lanes)
        ]
        for lane, product in enumerate(products):
            running = Signal(shape, name=f"running{lane}", reset_less=True)
            with m.If(accumulate):
                m.d.sync += running.eq(Mux(first, product, running + product))
            with m.If(hand_over):
                m.d.sync += finished[lane].eq(running)
            with m.Elif(self.turn):
                m.d.sync += finished[lane].eq(finished[(lane + 1) % config.lanes])
        m.d.comb += self.total.eq(finished[0])
        return m
