"""A board's top level: clock, link, core and status LEDs."""

from amaranth.build import Platform
from amaranth.hdl import (
    ClockDomain,
    ClockSignal,
    Elaboratable,
    Instance,
    Module,
    ResetSignal,
    Signal,
    Value,
)
from amaranth.lib import io, wiring

from potentia.boards.board import Board
from potentia.boards.clock import Ice40Clock
from potentia.boards.link import Link
from potentia.hw.core import core_ports

CORE_MODULE = "potentia_core"
TOP_MODULE = "potentia_top"
FLASH_CYCLES = 2**19


def core_instance(ports: wiring.PureInterface) -> Instance:
    """The core as its own Verilog module, so that benches and bitstream share one text of it."""
    connections = [
        ("i" if member.flow == wiring.In else "o", "__".join(path), Value.cast(signal))
        for path, member, signal in ports.signature.flatten(ports)
    ]
    return Instance(CORE_MODULE, *connections, i_clk=ClockSignal(), i_rst=ResetSignal())


class Top(Elaboratable):
    """The green LED shows that a model is running, and the red one that samples are arriving."""

    def __init__(self, board: Board) -> None:
        self._board = board

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        m.domains.sync = ClockDomain()
        m.submodules.clock = Ice40Clock(self._board.clock_hz)
        m.submodules.link = link = Link(self._board.identity)
        core = core_ports(self._board.core.bits).create(path=("core",))
        m.submodules.core = core_instance(core)
        wiring.connect(m, link.core, core)

        uart = platform.request("uart", dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.submodules.red = red = io.Buffer("o", platform.request("led_r", dir="-"))
        m.submodules.green = green = io.Buffer("o", platform.request("led_g", dir="-"))

        flash = Signal(range(FLASH_CYCLES + 1), init=FLASH_CYCLES)
        with m.If(core.step):
            m.d.sync += flash.eq(0)
        with m.Elif(~flash[-1]):
            m.d.sync += flash.eq(flash + 1)
        m.d.comb += [link.rx.eq(rx.i), tx.o.eq(link.tx), red.o.eq(~flash[-1]), green.o.eq(core.run)]
        return m
