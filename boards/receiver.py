"""The chip's side of incoming frames: checked, in order, and exactly once."""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from potentia.boards import protocol
from potentia.boards.checksum import Checksum
from potentia.hw.memory import Ram
from potentia.hw.staging import staged


class FrameReceiver(wiring.Component):
    """Buffers each frame, and releases its payload only once its number and CRC are right.

    `opened` pulses for an intact OPEN frame, which empties the buffer. `answer` pulses at the end
    of every frame, good or bad. Bytes must arrive at least 12 cycles apart.
    """

    octets: In(stream.Signature(8, always_ready=True))
    payload: Out(stream.Signature(8))
    opened: Out(1)
    answer: Out(1)
    expected: Out(8)
    gaps: Out(8)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        escaped, arrived, ended = Signal(), Signal(), Signal()
        octet = Signal(8, reset_less=True)
        raw = self.octets.payload
        m.d.sync += [arrived.eq(0), ended.eq(0)]
        with m.If(self.octets.valid):
            m.d.sync += [
                escaped.eq(raw == protocol.ESCAPE),
                ended.eq(raw == protocol.END),
                arrived.eq((raw != protocol.ESCAPE) & (raw != protocol.END)),
                # The two escaped codes differ in their lowest bit.
                octet.eq(Mux(escaped, Mux(raw[0], protocol.ESCAPE, protocol.END), raw)),
            ]

        m.submodules.checksum = checksum = Checksum()
        m.submodules.buffer = buffer = Ram(8, protocol.BUFFER_BYTES)
        written, released, read = (
            Signal.like(buffer.address, name=n) for n in ("written", "released", "read")
        )
        seen = Signal(2 + protocol.CRC_BYTES)  # one bit for each of a frame's first bytes
        is_open, overflowed, in_gap = Signal(), Signal(), Signal()
        number = Signal(8)
        full = staged(m, (written + 1)[: len(read)] == read, "full")
        m.d.comb += [checksum.add.eq(arrived), checksum.octet.eq(octet), checksum.clear.eq(ended)]
        m.d.comb += [buffer.write_address.eq(written), buffer.write_data.eq(octet)]
        with m.If(arrived):
            m.d.sync += seen.eq(seen << 1 | 1)
            with m.If(~seen[0]):
                m.d.sync += is_open.eq(octet == protocol.Kind.OPEN)
            with m.Elif(~seen[1]):
                m.d.sync += number.eq(octet)
            with m.Elif(full):
                m.d.sync += overflowed.eq(1)
            with m.Else():
                m.d.comb += buffer.write.eq(1)
                m.d.sync += written.eq(written + 1)

        intact, in_turn = checksum.intact & seen[-1], staged(m, number == self.expected, "in_turn")
        accepted, dropped = Signal(), Signal()
        m.d.sync += [
            self.answer.eq(ended & seen[0]),
            self.opened.eq(ended & intact & is_open),
            accepted.eq(ended & intact & ~is_open & ~overflowed & in_turn),
            dropped.eq(ended & seen[0] & (~intact | (overflowed & in_turn & ~is_open))),
        ]
        with m.If(ended):
            m.d.sync += [seen.eq(0), overflowed.eq(0)]
        with m.If(accepted):
            m.d.sync += released.eq(written - protocol.CRC_BYTES)
        with m.If(staged(m, self.answer, "rewind", control=True)):
            m.d.sync += written.eq(released)
        with m.If(accepted | self.opened):
            m.d.sync += [self.expected.eq(number + 1), in_gap.eq(0)]
        with m.If(dropped & ~in_gap):
            m.d.sync += [self.gaps.eq(self.gaps + 1), in_gap.eq(1)]

        # Reading alternates with offering, which is far faster than the line and keeps paths short.
        fetch = Signal()
        m.d.sync += fetch.eq(~fetch & ~self.payload.valid & (read != released))
        m.d.comb += [buffer.address.eq(read), buffer.read.eq(fetch)]
        m.d.comb += self.payload.payload.eq(buffer.data)
        with m.If(fetch):
            m.d.sync += [read.eq(read + 1), self.payload.valid.eq(1)]
        with m.Elif(self.payload.ready):
            m.d.sync += self.payload.valid.eq(0)
        with m.If(self.opened):
            m.d.sync += [each.eq(0) for each in (read, released, fetch, self.payload.valid)]
        return m
