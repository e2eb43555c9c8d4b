"""The chip's replies."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from potentia.boards import protocol
from potentia.boards.checksum import Checksum
from potentia.hw.staging import staged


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
        at_last = staged(m, position == len(trailer) // 8 - 1, "at_last")
        in_status = staged(m, position < protocol.TRAILER.size, "in_status")
        has_word = staged(m, self.words.valid, "has_word", control=True)
        word_limit = staged(m, count[: exact_log2(protocol.REPLY_WORDS)].all(), "word_limit")

        # One flag for each part of a reply, since an encoded state would be the slowest path.
        idle, low, high, status, end = (
            Signal(name=name, init=name == "idle")
            for name in ("idle", "low", "high", "status", "end")
        )
        word_byte = self.words.payload.word_select(high, 8)
        upcoming = staged(m, Mux(status, trailer.word_select(position, 8), word_byte), "upcoming")

        # `octet` waits here for its escape, and until the checksum has taken it in.
        octet = Signal(8, reset_less=True)
        loaded, fresh, checked, delimiter = Signal(), Signal(), Signal(), Signal()
        rested = staged(m, ~loaded & ~checksum.busy, "rested", control=True)
        free, deciding = Signal(), Signal()
        m.d.sync += [deciding.eq(rested & ~loaded & ~deciding & ~free), free.eq(deciding)]
        m.d.sync += [fresh.eq(0), self.words.ready.eq(0)]
        with m.If(free):
            # The opening delimiter cuts off whatever a reset left of the previous reply.
            opens, takes = idle & (pending | has_word), low & has_word
            sends = opens | takes | high | status | end
            m.d.sync += [
                idle.eq((idle & ~opens) | end),
                low.eq(opens | (high & ~word_limit)),
                high.eq(takes),
                status.eq((low & ~has_word) | (high & word_limit) | (status & ~at_last)),
                end.eq(status & at_last),
                position.eq(Mux(status, position + 1, 0)),
                pending.eq(pending & ~low & ~high),
                octet.eq(Mux(idle | end, protocol.END, upcoming)),
                delimiter.eq(idle | end),
                checked.eq(low | high | (status & in_status)),
                loaded.eq(sends),
                fresh.eq(sends),
                self.words.ready.eq(high),
            ]
        with m.If(self.words.ready):
            m.d.sync += count.eq(count + 1)
        with m.If(self.answer):
            m.d.sync += pending.eq(1)
        m.d.comb += [
            checksum.octet.eq(octet),
            checksum.add.eq(fresh & checked),
            checksum.clear.eq(delimiter),
        ]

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
