"""Taking in the next step's samples while the current step runs."""

from amaranth.hdl import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from potentia.hw import isa
from potentia.hw.config import CoreConfig
from potentia.hw.staging import staged


class Inlet(wiring.Component):
    """Passes one step's samples on whenever the ring is not `busy`, then waits for `step`.

    It takes more `REOPENS` cycles after that. After a sequence's end it supplies the settling
    steps' zeros itself, and if more sweeps follow it stays closed until `rewind`.
    """

    REOPENS = 2

    def __init__(self, config: CoreConfig) -> None:
        super().__init__(
            {
                "settings": In(isa.settings(config)),
                "samples": In(stream.Signature(isa.sample(config.bits))),
                "busy": In(1),
                "step": In(1),
                "rewind": In(1),
                "write": Out(1),
                "channel": Out(range(config.sources)),
                "code": Out(signed(config.bits)),
                "has_input": Out(1),
                "last_sample": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        settings, sample = self.settings, self.samples.payload
        accepting, settling, ended = Signal(), Signal(), Signal()
        m.d.comb += [
            self.samples.ready.eq(accepting & ~self.busy & ~settling),
            self.write.eq(accepting & ~self.busy & (settling | self.samples.valid)),
            self.code.eq(Mux(settling, 0, sample.code)),
        ]
        # Whether this is the step's final channel is known a cycle ahead.
        final = Signal()
        with m.If(~accepting):
            m.d.sync += [
                accepting.eq(~self.has_input),
                self.channel.eq(0),
                final.eq(settings.penultimate.all()),
            ]
        with m.Elif(self.write):
            m.d.sync += [
                self.channel.eq(self.channel + 1),
                final.eq(self.channel == settings.penultimate),
            ]
            m.d.sync += [
                self.has_input.eq(final),
                accepting.eq(~final),
                ended.eq(settling | sample.last),
            ]

        remaining = Signal.like(settings.settle, name="remaining", reset_less=True)
        settled = staged(m, remaining == 0, "settled")
        with m.If(~settling):
            m.d.sync += remaining.eq(settings.settle)
        with m.If(self.step):
            m.d.sync += [self.last_sample.eq(ended & settled), settling.eq(ended & ~settled)]
            m.d.sync += self.has_input.eq(ended & settled & settings.flags.sweeps_again)
            with m.If(ended):
                m.d.sync += remaining.eq(remaining - 1)
        with m.If(self.rewind & settings.flags.sweeps_again):
            m.d.sync += self.has_input.eq(0)
        return m
