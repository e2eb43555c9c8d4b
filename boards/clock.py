"""The iCE40's PLL, and the reset that waits for it."""

from amaranth.build import Platform
from amaranth.hdl import (
    ClockDomain,
    ClockSignal,
    Const,
    Elaboratable,
    Instance,
    Module,
    ResetSignal,
    Signal,
)
from amaranth.lib import cdc

from potentia.golden.errors import InputError

# The limits of the phase detector and the oscillator, from Lattice FPGA-DS-02008.
PHASE_DETECTOR_HZ = (10e6, 133e6)
OSCILLATOR_HZ = (533e6, 1066e6)
# Block RAM reads as zero for a few microseconds after configuration.
RESET_CYCLES = 1024


def pll_dividers(input_hz: float, output_hz: float) -> tuple[int, int, int]:
    """DIVR, DIVF and DIVQ for exactly `output_hz`, with simple feedback."""
    for divr in range(16):
        reference = input_hz / (divr + 1)
        for divq in range(1, 7):
            oscillator = output_hz * 2**divq
            feedback, remainder = divmod(oscillator, reference)
            if (
                PHASE_DETECTOR_HZ[0] <= reference <= PHASE_DETECTOR_HZ[1]
                and OSCILLATOR_HZ[0] <= oscillator <= OSCILLATOR_HZ[1]
                and not remainder
                and feedback <= 128
            ):
                return divr, int(feedback) - 1, divq
    raise InputError(f"the PLL cannot make {output_hz / 1e6:g} MHz from {input_hz / 1e6:g} MHz")


class Ice40Clock(Elaboratable):
    """Drives the `sync` domain from the board's oscillator. It is in reset while unlocked."""

    def __init__(self, clock_hz: int) -> None:
        self._clock_hz = clock_hz

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        divr, divf, divq = pll_dividers(platform.default_clk_frequency, self._clock_hz)
        reference = platform.default_clk_frequency / (divr + 1)
        locked = Signal()
        m.submodules.pll = Instance(
            "SB_PLL40_PAD",
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(divr, 4),
            p_DIVF=Const(divf, 7),
            p_DIVQ=Const(divq, 3),
            p_FILTER_RANGE=Const(
                1 + sum(reference >= mhz * 1e6 for mhz in (17, 26, 44, 66, 101)), 3
            ),
            i_PACKAGEPIN=platform.request(platform.default_clk, dir="-").io,
            i_RESETB=Const(1, 1),
            i_BYPASS=Const(0, 1),
            o_PLLOUTGLOBAL=ClockSignal(),
            o_LOCK=locked,
        )
        m.domains.boot = ClockDomain(reset_less=True, local=True)
        m.d.comb += ClockSignal("boot").eq(ClockSignal())
        steady, timer = Signal(), Signal(range(RESET_CYCLES + 1))
        m.submodules.synchroniser = cdc.FFSynchronizer(locked, steady, o_domain="boot")
        with m.If(~steady):
            m.d.boot += timer.eq(0)
        with m.Elif(~timer[-1]):
            m.d.boot += timer.eq(timer + 1)
        reset = Signal(init=1)
        m.d.boot += reset.eq(~timer[-1])
        m.d.comb += ResetSignal().eq(reset)
        return m
