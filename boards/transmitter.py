"""The chip's replies."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from potentia.boards import protocol
from potentia.boards.checksum import Checksum


class FrameTransmitter(wiring.Component):
    """Sends a reply on `answer`, and whenever `words` has something.

    A reply takes words for as long as they keep coming, up to a limit. Its status follows them,
    so it is never older than they are.
    """

    words: In(stream.Signature(16))
    answer: In(1)
    expected: In(8)
    gaps: In(8)
    digest: In(32)
    octets: Out(stream.Signature(8))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.checksum = checksum = Checksum()
        count, pending = Signal(16), Signal()
        trailer = Cat(count, self.expected, self.gaps, self.digest, checksum.value)
        position = Signal(range(len(trailer) // 8))

        # `octet` waits here for its escape, and until the checksum has taken it in.
        octet = Signal(8, reset_less=True)
        loaded, fresh, checked, delimiter = Signal(), Signal(), Signal(), Signal()
        m.d.sync += fresh.eq(0)
        m.d.comb += [checksum.octet.eq(octet), checksum.add.eq(fresh & checked)]
        free = Signal()
        m.d.sync += free.eq(~loaded & ~checksum.busy & ~free)

        def send(value: object, *, check: object = 1, bare: int = 0) -> None:
            m.d.sync += [octet.eq(value), checked.eq(check), delimiter.eq(bare)]
            m.d.sync += [loaded.eq(1), fresh.eq(1)]

        with m.If(free), m.FSM():
            # The opening delimiter cuts off whatever a reset left of the previous reply.
            with m.State("idle"), m.If(pending | self.words.valid):
                send(protocol.END, check=0, bare=1)
                m.d.sync += position.eq(0)
                m.next = "low"
            with m.State("low"):
                m.next = "trailer"
                with m.If(self.words.valid):
                    send(self.words.payload[:8])
                    m.next = "high"
            with m.State("high"):
                send(self.words.payload[8:])
                m.d.sync += self.words.ready.eq(1)
                m.next = "low"
                with m.If(count[: exact_log2(protocol.REPLY_WORDS)].all()):
                    m.next = "trailer"
            with m.State("trailer"):
                send(trailer.word_select(position, 8), check=position < protocol.TRAILER.size)
                m.d.sync += position.eq(position + 1)
                with m.If(position == 0):
                    m.d.sync += pending.eq(0)
                with m.If(position == len(trailer) // 8 - 1):
                    m.next = "end"
            with m.State("end"):
                send(protocol.END, check=0, bare=1)
                m.next = "idle"
        with m.If(self.words.ready):
            m.d.sync += [self.words.ready.eq(0), count.eq(count + 1)]
        with m.If(self.answer):
            m.d.sync += pending.eq(1)
        m.d.comb += checksum.clear.eq(delimiter)

        special, escaped = Signal(), Signal()
        m.d.sync += special.eq(~delimiter & octet.matches(protocol.END, protocol.ESCAPE))
        second = Mux(octet[0], protocol.ESCAPED_ESCAPE, protocol.ESCAPED_END)
        m.d.comb += self.octets.valid.eq(loaded & ~fresh)
        m.d.comb += self.octets.payload.eq(
            Mux(special, Mux(escaped, second, protocol.ESCAPE), octet)
        )
        with m.If(self.octets.valid & self.octets.ready):
            m.d.sync += [escaped.eq(special & ~escaped), loaded.eq(special & ~escaped)]
        return m
