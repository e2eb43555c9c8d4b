"""The neuron array: one matrix row per lane, one source per cycle."""

from amaranth.hdl import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed
from potentia.hw.config import CoreConfig
from potentia.hw.staging import staged
from potentia.hw.vendor import LanePair


class NeuronArray(wiring.Component):
    """Multiplies and accumulates with no idle cycle between tiles.

    `multiply` and `latch` come together, `weights` and `source` one cycle later. `LATENCY`
    cycles after `latch`, lane 0's sum shows on `total`; each `turn` then brings the next lane's,
    round and round, while the array works on the following tile.
    """

    LATENCY = 1 + LanePair.LATENCY + 2

    def __init__(self, config: CoreConfig) -> None:
        self._config = config
        super().__init__(
            {
                "multiply": In(1),
                "latch": In(1),
                "weights": In(config.lanes * fixed.WEIGHT_BITS),
                "source": In(signed(fixed.SOURCE_BITS)),
                "turn": In(1),
                "total": Out(signed(fixed.SUM_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        products = []
        for pair in range(config.lanes // 2):
            m.submodules[f"lanes{pair}"] = lanes = LanePair(config.family)
            m.d.comb += lanes.weights.eq(self.weights.word_select(pair, 2 * fixed.WEIGHT_BITS))
            m.d.comb += lanes.source.eq(self.source)
            products += [lanes.products[0], lanes.products[1]]

        accumulate = staged(m, self.multiply, "accumulate", 1 + LanePair.LATENCY, control=True)
        closing = staged(m, self.latch, "closing", 1 + LanePair.LATENCY, control=True)
        hand_over = staged(m, closing, "hand_over", control=True)
        first = Signal(init=1)
        with m.If(accumulate):
            m.d.sync += first.eq(closing)

        shape = signed(fixed.SUM_BITS)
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
