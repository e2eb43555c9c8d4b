"""Random numbers for stochastic neurons."""

from functools import reduce
from operator import xor

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed


class NoiseSource(wiring.Component):
    """`value` is replaced after each cycle of `draw`. It means nothing until a `restart`."""

    seed: In(16)
    restart: In(1)
    draw: In(1)
    value: Out(fixed.UNIT_POINT)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        state = Signal(max(fixed.NOISE_TAPS), reset_less=True)
        fresh = reduce(xor, (state[tap - len(self.value) : tap] for tap in fixed.NOISE_TAPS))
        with m.If(self.restart):
            m.d.sync += state.eq(fixed.NOISE_START | self.seed)
        with m.Elif(self.draw):
            m.d.sync += state.eq(Cat(fresh, state))
        m.d.comb += self.value.eq(state)
        return m
