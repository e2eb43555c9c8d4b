"""CRC-32, a bit at a time: a byte of the link lasts long enough, and this is far smaller."""

from amaranth.hdl import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out


class Checksum(wiring.Component):
    """Takes `octet` on `add`, and is `busy` for the next eight cycles. It equals `zlib.crc32`.

    `intact` says that the bytes so far ended with their own checksum.
    """

    clear: In(1)
    add: In(1)
    octet: In(8)
    busy: Out(1)
    value: Out(32)
    intact: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        crc = CRC32_ISO_HDLC(data_width=1).create()
        m.submodules.crc = ResetInserter(self.clear)(crc)
        bits, position = Signal(8, reset_less=True), Signal(3)
        m.d.sync += bits.eq(bits >> 1)
        with m.If(self.add):
            m.d.sync += [bits.eq(self.octet), self.busy.eq(1)]
        with m.If(self.busy):
            m.d.sync += [position.eq(position + 1), self.busy.eq(position != 7)]
        m.d.comb += [crc.data.eq(bits[0]), crc.valid.eq(self.busy), self.value.eq(crc.crc)]
        m.d.sync += self.intact.eq(crc.match_detected)
        return m
