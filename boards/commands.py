"""Carrying out the host's commands."""

from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from potentia.boards.checksum import Checksum
from potentia.boards.protocol import Command, Identity
from potentia.hw.core import core_ports
from potentia.hw.staging import staged


class CommandDecoder(wiring.Component):
    """Reads `[command, length, body]` records, and acts on each byte of a body.

    `abort` stops the core and forgets the current record. What was loaded stays, with its digest.
    """

    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        super().__init__(
            {
                "payload": In(stream.Signature(8)),
                "abort": In(1),
                "words": Out(stream.Signature(16)),
                "digest": Out(32),
                "core": In(core_ports(identity.core.bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core, wide = self.core, self._identity.core.bits == 16
        m.submodules.checksum = checksum = Checksum()
        command = Signal(Command)
        remaining = Signal(8, reset_less=True)
        has_command, in_body = Signal(), Signal()

        # One byte is in hand at a time: `acting` for a cycle, then whatever it must wait for.
        octet = Signal(8, reset_less=True)
        acting, final, identifying = Signal(), Signal(), Signal()
        waiting = acting | checksum.busy | core.samples.valid | identifying
        m.d.sync += [self.payload.ready.eq(self.payload.valid & ~self.payload.ready & ~waiting)]
        m.d.sync += acting.eq(0)
        with m.If(self.payload.ready):
            m.d.sync += [octet.eq(self.payload.payload), has_command.eq(1)]
            with m.If(~has_command):
                m.d.sync += command.eq(self.payload.payload)
            with m.Elif(~in_body):
                m.d.sync += [remaining.eq(self.payload.payload), in_body.eq(1)]
            with m.Else():
                m.d.sync += [remaining.eq(remaining - 1), acting.eq(1), final.eq(remaining == 1)]
        with m.If(acting & final):
            m.d.sync += [has_command.eq(0), in_body.eq(0)]

        load = Signal.like(core.load, name="load", reset_less=True)
        matching, clear = Signal(), Signal()
        m.d.comb += [core.load.eq(load), checksum.octet.eq(octet), checksum.clear.eq(clear)]
        m.d.sync += [load.valid.eq(0), clear.eq(0)]
        with m.If(load.valid):
            m.d.sync += load.index.eq(load.index + 1)
        with m.If(~in_body):
            m.d.sync += matching.eq(1)
        with m.If(core.samples.ready | ~core.run):
            m.d.sync += core.samples.valid.eq(0)
        with m.If(self.words.ready):
            m.d.sync += identifying.eq(0)
        with m.If(acting):
            with m.If(
                command.matches(Command.CLEAR, Command.ADDRESS, Command.WRITE, Command.START)
            ):
                m.d.sync += core.run.eq(0)
            with m.Switch(command):
                with m.Case(Command.IDENTIFY):
                    m.d.sync += identifying.eq(1)
                with m.Case(Command.CLEAR):
                    m.d.sync += clear.eq(1)
                with m.Case(Command.ADDRESS):
                    address = Cat(load.index, load.bank)
                    m.d.sync += address.eq(Cat(address[8:], octet))
                    m.d.comb += checksum.add.eq(1)
                with m.Case(Command.WRITE):
                    m.d.sync += [
                        load.word.eq(Cat(load.word[8:], octet)),
                        load.valid.eq(~remaining[0]),
                    ]
                    m.d.comb += checksum.add.eq(1)
                with m.Case(Command.SAMPLES, Command.LAST_SAMPLES):
                    m.d.sync += [core.samples.valid.eq(~remaining[0] if wide else 1)]
                    m.d.sync += load.word.eq(Cat(load.word[8:], octet))
        m.d.comb += core.samples.payload.code.eq(load.word if wide else octet)
        m.d.comb += core.samples.payload.last.eq(final & (command == Command.LAST_SAMPLES))

        # START names the digest, highest byte first. The core runs only if that is what it holds.
        checking, starting, same = Signal(), Signal(), Signal()
        m.d.sync += [
            checking.eq(acting & (command == Command.START)),
            starting.eq(checking & final),
        ]
        m.d.sync += same.eq(octet == checksum.value.word_select(remaining[:2], 8))
        with m.If(checking):
            m.d.sync += matching.eq(matching & same)
        with m.If(starting):
            m.d.sync += core.run.eq(matching)

        identity = staged(m, Value.cast(Array(self._identity.words())[octet[:4]]), "identity")
        m.d.comb += [
            self.digest.eq(checksum.value),
            self.words.valid.eq(identifying | core.results.valid),
            self.words.payload.eq(Mux(identifying, identity, core.results.payload)),
            core.results.ready.eq(self.words.ready & ~identifying),
        ]
        with m.If(self.abort):
            stopped = (core.run, self.payload.ready, has_command, in_body, acting, identifying)
            m.d.sync += [each.eq(0) for each in (*stopped, checking, starting)]
        return m
