"""The exact mean of each output over time."""

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from potentia.golden import fixed
from potentia.hw.memory import Ram
from potentia.hw.staging import staged

BITS = fixed.VALUE_BITS
OFFSET = -fixed.VALUE_MIN


class Pool(wiring.Component):
    """`add` takes the next class's value, and `next_step` goes back to the first class.

    Every `DIVIDE_CYCLES` cycles of `divide`, the last has the next class's mean, rounded down.
    Values are offset to be unsigned, so that the division can be.
    """

    DIVIDE_CYCLES = BITS + 2

    value: In(signed(BITS))
    add: In(1)
    next_step: In(1)
    divide: In(1)
    clear: In(1)
    length: In(BITS)
    has_mean: Out(1)
    mean: Out(signed(BITS))

    def __init__(self, classes: int) -> None:
        self._classes = classes
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sums = sums = Ram(2 * BITS, self._classes)
        index, has_sums = Signal.like(sums.address, name="index"), Signal()
        phase, loading = Signal(range(self.DIVIDE_CYCLES)), Signal(init=1)
        with m.If(self.next_step | self.clear):
            m.d.sync += [index.eq(0), has_sums.eq(self.next_step)]
        with m.Elif(self.add | (self.divide & loading)):
            m.d.sync += index.eq(index + 1)

        value = (staged(m, self.value, "value") ^ OFFSET)[:BITS]
        total = Mux(staged(m, has_sums, "had_sums"), sums.data + value, value)
        m.d.comb += [
            sums.address.eq(index),
            sums.write.eq(staged(m, self.add, "adding", 2, control=True)),
            sums.write_address.eq(staged(m, index, "added", 2)),
            sums.write_data.eq(staged(m, total, "total")),
        ]

        # Non-restoring division: the quotient's bits push the dividend's out of `low`.
        low, remainder = Signal(BITS, reset_less=True), Signal(BITS + 1, reset_less=True)
        fits = ~remainder[-1]
        divisor = self.length ^ fits.replicate(BITS + 1)
        m.d.sync += [remainder.eq(Cat(low[-1], remainder) + divisor + fits), low.eq(Cat(fits, low))]
        with m.If(loading):
            m.d.sync += Cat(low, remainder).eq(sums.data)
        with m.If(self.divide):
            m.d.sync += [phase.eq(Mux(self.has_mean, 0, phase + 1)), loading.eq(self.has_mean)]
            m.d.sync += self.has_mean.eq(phase == self.DIVIDE_CYCLES - 2)
        m.d.comb += self.mean.eq(Cat(fits, low) ^ OFFSET)
        return m
