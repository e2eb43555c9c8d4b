"""The ring of values that the array reads, and the three writers that share it."""

from amaranth.hdl import Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed
from potentia.golden.fixed import Arithmetic
from potentia.hw.arithmetic import source_code
from potentia.hw.memory import Ram
from potentia.hw.staging import staged


class SourceRing(wiring.Component):
    """Addresses count from `frame`, which moves on by a stride each step; so a delay is an offset.

    One writer at a time is served, `WRITE_DELAY` cycles after it asks: the pipeline's `store`, a
    `restore` to `address`, or a `sample` for the start of the next frame.
    """

    WRITE_DELAY = 1

    def __init__(self, depth: int, formats: Arithmetic) -> None:
        self._depth, self._formats = depth, formats
        address, code = range(depth), signed(formats.bits)
        super().__init__(
            {
                "frame": In(address),
                "stride": In(address),
                "next_frame": Out(address),
                "sample": In(1),
                "channel": In(address),
                "code": In(code),
                "store": In(1),
                "store_address": In(address),
                "result": In(signed(fixed.VALUE_BITS)),
                "restore": In(1),
                "restored": In(code),
                "address": In(address),
                "source": Out(code),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(self.source.shape(), self._depth)
        address = Mux(self.restore, self.address, self.next_frame + self.channel)
        address = Mux(self.store, self.store_address, address)
        code = Mux(
            self.store,
            source_code(self.result, self._formats),
            Mux(self.restore, self.restored, self.code),
        )
        m.d.comb += [
            self.next_frame.eq(staged(m, self.frame + self.stride, "advanced")),
            ram.write.eq(staged(m, self.store | self.restore | self.sample, "write", control=True)),
            ram.write_address.eq(staged(m, address, "write_address")),
            ram.write_data.eq(staged(m, code, "written")),
            ram.address.eq(self.address),
            self.source.eq(ram.data),
        ]
        return m
