"""A neuron's net input."""

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed
from potentia.hw.arithmetic import extreme
from potentia.hw.isa import Row
from potentia.hw.multiplier import Multiplier
from potentia.hw.staging import staged


class NetInput(wiring.Component):
    """`net = shift(total + bias + gain * operand)`, every cycle, `LATENCY` cycles later.

    `total` comes `TOTAL_DELAY` cycles after the other inputs, so the multiplier does not lengthen
    the loop from the array back to the array.
    """

    TOTAL_DELAY = Multiplier.latency_of(fixed.GAIN_BITS, addend=True)
    LATENCY = TOTAL_DELAY + 3

    row: In(Row)
    operand: In(signed(fixed.VALUE_BITS))
    summed: In(1)
    wraps: In(1)
    total: In(signed(fixed.SUM_BITS))
    net: Out(signed(fixed.VALUE_BITS))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bias_shift = fixed.BIAS_SHIFT + fixed.SOURCE_SHIFT
        m.submodules.scale = scale = Multiplier(
            fixed.VALUE_BITS, signed(fixed.GAIN_BITS), fixed.BIAS_BITS, bias_shift
        )
        m.d.comb += [scale.a.eq(self.operand), scale.b.eq(self.row.gain)]
        m.d.comb += scale.addend.eq(self.row.bias)

        offset = scale.product[fixed.SOURCE_SHIFT :].as_signed()
        summed = staged(m, self.summed, "summed", self.TOTAL_DELAY)
        exact = Signal(signed(fixed.SUM_BITS), reset_less=True)
        m.d.sync += exact.eq(Mux(summed, self.total + offset, offset))

        # Shift by fours, and note whether any bit above those that remain differs from the sign.
        shift = staged(m, self.row.shift, "shift", self.TOTAL_DELAY + 1)
        lifted = exact.shift_left(fixed.NET_LIFT)
        kept = fixed.VALUE_BITS + 3
        coarse = Signal(kept, reset_less=True)
        spilled = Signal(reset_less=True)
        with m.Switch(shift[2:]):
            for fours in range(4):
                with m.Case(fours):
                    above = lifted[min(4 * fours + kept, len(lifted) - 1) :]
                    m.d.sync += coarse.eq(lifted.shift_right(4 * fours))
                    m.d.sync += spilled.eq(above.any() & ~above.all())
        negative = staged(m, exact[-1], "negative")
        fine = staged(m, shift[:2], "fine")

        top = coarse[fixed.VALUE_BITS - 1 :]
        strays = Cat((bit != negative) & (fine <= place) for place, bit in enumerate(top))
        wraps = staged(m, self.wraps, "wraps", self.TOTAL_DELAY + 2)
        overflow = (spilled | strays.any()) & ~wraps
        shifted = coarse.bit_select(fine, fixed.VALUE_BITS).as_signed()
        m.d.comb += self.net.eq(staged(m, Mux(overflow, extreme(negative), shifted), "limited"))
        return m
