"""The ring of 8-bit values that the array reads, and the two writers that share it."""

from amaranth.hdl import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed
from potentia.hw.arithmetic import source_code
from potentia.hw.config import CoreConfig
from potentia.hw.isa import Bank, Load, Sample, Setting
from potentia.hw.memory import Ram, loading
from potentia.hw.staging import staged


class SourceRing(wiring.Component):
    """Addresses count from `frame`, which moves on by a stride each step; so a delay is an offset.

    A result is written `WRITE_DELAY` cycles after `store`. In the other cycles, the next step's
    samples go to the start of the next frame, beginning `REOPENS` cycles after `step`.
    """

    WRITE_DELAY = 1
    REOPENS = 2

    def __init__(self, config: CoreConfig) -> None:
        self._depth = config.sources
        address = range(config.sources)
        super().__init__(
            {
                "load": In(Load),
                "samples": In(stream.Signature(Sample)),
                "frame": In(address),
                "step": In(1),
                "next_frame": Out(address),
                "has_input": Out(1),
                "input_is_last": Out(1),
                "store": In(1),
                "store_address": In(address),
                "result": In(signed(fixed.VALUE_BITS)),
                "address": In(address),
                "source": Out(signed(fixed.SOURCE_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        settings = {
            each: Signal.like(self.frame, name=each.name.lower(), reset_less=True)
            for each in Setting
        }
        changing = loading(m, self.load, Bank.SETTINGS)
        for setting, register in settings.items():
            with m.If(changing & (self.load.index[0] == setting)):
                m.d.sync += register.eq(self.load.word)
        next_frame = staged(m, self.frame + settings[Setting.STRIDE], "advanced")
        m.d.comb += self.next_frame.eq(next_frame)

        channel = Signal.like(self.frame, name="channel")
        accepting = Signal()
        m.d.comb += self.samples.ready.eq(accepting & ~self.store)
        taken = self.samples.valid & self.samples.ready
        with m.If(self.step):
            m.d.sync += [self.has_input.eq(0), channel.eq(0)]
        with m.If(~self.has_input):
            m.d.sync += accepting.eq(1)
        with m.If(taken):
            m.d.sync += [channel.eq(channel + 1), self.input_is_last.eq(self.samples.payload.last)]
            with m.If(channel == settings[Setting.LAST_CHANNEL]):
                m.d.sync += [self.has_input.eq(1), accepting.eq(0)]

        m.submodules.ram = ram = Ram(self.source.shape(), self._depth)
        address = Mux(self.store, self.store_address, self.next_frame + channel)
        code = Mux(self.store, source_code(self.result), self.samples.payload.code)
        m.d.comb += [
            ram.write.eq(staged(m, self.store | taken, "write", control=True)),
            ram.write_address.eq(staged(m, address, "write_address")),
            ram.write_data.eq(staged(m, code, "code")),
            ram.address.eq(self.address),
            self.source.eq(ram.data),
        ]
        return m
