"""Everything between the UART pins and the core."""

from amaranth.hdl import Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.boards.commands import CommandDecoder
from potentia.boards.protocol import BAUD, Identity
from potentia.boards.receiver import FrameReceiver
from potentia.boards.transmitter import FrameTransmitter
from potentia.boards.uart import UartReceiver, UartTransmitter
from potentia.hw.core import core_ports
from potentia.hw.staging import staged


class Link(wiring.Component):
    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        core = core_ports(identity.core.bits)
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "core": In(core)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        divisor = round(self._identity.clock_hz / BAUD)
        m.submodules.uart_in = uart_in = UartReceiver(divisor)
        m.submodules.receiver = receiver = FrameReceiver()
        m.submodules.decoder = decoder = CommandDecoder(self._identity)
        m.submodules.uart_out = uart_out = UartTransmitter(divisor)
        # The reset outlasts the core's own, so that no word from before an OPEN follows it.
        reopened = staged(m, receiver.opened, "reopened", 3, control=True)
        transmitter = FrameTransmitter()
        m.submodules.transmitter = ResetInserter(reopened)(transmitter)
        wiring.connect(m, uart_in.octets, receiver.octets)
        wiring.connect(m, receiver.payload, decoder.payload)
        wiring.connect(m, decoder.core, wiring.flipped(self.core))
        wiring.connect(m, decoder.words, transmitter.words)
        wiring.connect(m, transmitter.octets, uart_out.octets)
        m.d.comb += [
            uart_in.pin.eq(self.rx),
            decoder.abort.eq(receiver.opened),
            transmitter.answer.eq(staged(m, receiver.answer, "answer", 4, control=True)),
            transmitter.expected.eq(receiver.expected),
            transmitter.gaps.eq(receiver.gaps),
            transmitter.digest.eq(decoder.digest),
            self.tx.eq(uart_out.pin),
        ]
        return m
